//! The constant expressions in an `impl` block, which seed the law checker's rows.

use proc_macro2::{Literal, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, BinOp, Expr, ItemImpl, Lit, Macro, Pat, PatIdent, UnOp};

use super::scope::{Scope, is_standard, macro_arguments};

/// More than this is a table, which would only slow the build.
const MOST_LITERALS: usize = 128;

/// An expression of type `Literal`.
pub(super) fn gather(block: &ItemImpl) -> TokenStream {
    let mut found = Vec::new();
    for item in &block.items {
        let mut gatherer = Gatherer { scope: Scope::of(block, item), found: &mut found };
        gatherer.visit_impl_item_mut(&mut item.clone());
    }
    let found = found.iter().map(|(_, literal)| literal);
    quote!(_udaf::__private::Literal::several([#(#found),*]))
}

struct Gatherer<'a> {
    scope: Scope,
    /// Each with its text, to tell a repeated one.
    found: &'a mut Vec<(String, TokenStream)>,
}

impl Gatherer<'_> {
    fn keep(&mut self, literal: Option<TokenStream>) {
        let Some(literal) = literal else { return };
        let text = literal.to_string();
        if self.found.len() < MOST_LITERALS && self.found.iter().all(|(known, _)| *known != text) {
            self.found.push((text, literal));
        }
    }

    /// `None` unless the whole expression is constant.
    fn constant(&self, expression: &Expr) -> Option<TokenStream> {
        let applied = |name: &str, operands: Vec<&Expr>| {
            let operands: Option<Vec<_>> =
                operands.into_iter().map(|operand| self.constant(operand)).collect();
            let operands = operands.filter(|operands| !operands.is_empty())?;
            Some(quote!(_udaf::__private::Literal::applied(#name, [#(#operands),*])))
        };
        match expression {
            Expr::Lit(literal) => plain(&literal.lit),
            Expr::Path(path) => self.scope.value_of(path),
            Expr::Paren(inner) => self.constant(&inner.expr),
            Expr::Group(inner) => self.constant(&inner.expr),
            Expr::Cast(inner) => self.constant(&inner.expr),
            Expr::Unary(unary) if matches!(unary.op, UnOp::Neg(_)) => {
                applied("-", vec![&unary.expr])
            }
            Expr::Binary(binary) => {
                use BinOp::{Add, Div, Mul, Shl, Sub};
                matches!(binary.op, Add(_) | Sub(_) | Mul(_) | Div(_) | Shl(_)).then_some(())?;
                applied(&binary.op.to_token_stream().to_string(), vec![&binary.left, &binary.right])
            }
            Expr::Call(call) => {
                let Expr::Path(function) = &*call.func else { return None };
                let name = function.path.segments.last()?.ident.to_string();
                applied(&name, call.args.iter().collect())
            }
            Expr::MethodCall(call) => {
                let operands = [&*call.receiver].into_iter().chain(&call.args);
                applied(&call.method.to_string(), operands.collect())
            }
            _ => None,
        }
    }

    fn scan(&mut self, tokens: TokenStream) {
        for token in tokens {
            match token {
                TokenTree::Literal(literal) => self.keep(plain(&Lit::new(literal))),
                TokenTree::Group(group) => self.scan(group.stream()),
                _ => {}
            }
        }
    }
}

fn plain(literal: &Lit) -> Option<TokenStream> {
    let number = |digits: &str| {
        let number = digits.parse().ok().filter(|number: &f64| number.is_finite())?;
        let number = Literal::f64_suffixed(number);
        Some(quote!(_udaf::__private::Literal::Number(#number)))
    };
    let text = |text: String| Some(quote!(_udaf::__private::Literal::text(#text)));
    match literal {
        Lit::Int(integer) => number(integer.base10_digits()),
        Lit::Float(float) => number(float.base10_digits()),
        Lit::Str(string) => text(string.value()),
        Lit::Char(letter) => text(letter.value().into()),
        Lit::Byte(byte) => text(char::from(byte.value()).into()),
        Lit::ByteStr(bytes) => text(String::from_utf8(bytes.value()).ok()?),
        _ => None,
    }
}

impl VisitMut for Gatherer<'_> {
    fn visit_attribute_mut(&mut self, _: &mut Attribute) {}

    fn visit_lit_mut(&mut self, literal: &mut Lit) {
        self.keep(plain(literal));
    }

    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        if let Some(constant) = self.constant(expression) {
            return self.keep(Some(constant));
        }
        match expression {
            // What is called is no constant, however it is spelled.
            Expr::Call(call) if matches!(*call.func, Expr::Path(_)) => {
                call.args.iter_mut().for_each(|argument| self.visit_expr_mut(argument));
            }
            Expr::MethodCall(call) if call.method == "with_ymd_and_hms" => {
                let operands: Option<Vec<_>> =
                    call.args.iter().map(|argument| self.constant(argument)).collect();
                self.keep(operands.map(|operands| {
                    quote!(_udaf::__private::Literal::applied("with_ymd_and_hms", [#(#operands),*]))
                }));
            }
            _ => visit_mut::visit_expr_mut(self, expression),
        }
    }

    fn visit_pat_mut(&mut self, pattern: &mut Pat) {
        match pattern {
            Pat::Ident(PatIdent { ident, subpat: None, .. }) => {
                self.keep(self.scope.value_in_pattern(ident));
            }
            Pat::Path(path) => self.keep(self.scope.value_of(path)),
            _ => visit_mut::visit_pat_mut(self, pattern),
        }
    }

    fn visit_macro_mut(&mut self, call: &mut Macro) {
        let Some(mut arguments) = macro_arguments(call) else {
            return self.scan(call.tokens.clone());
        };
        // Only a standard macro is known to take its arguments as expressions.
        let outer = (!is_standard(call)).then(|| std::mem::take(&mut self.scope));
        self.visit_expr_mut(&mut arguments);
        if let Some(outer) = outer {
            self.scope = outer;
        }
    }
}
