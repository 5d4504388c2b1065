//! Which of the constants that a method names can also be named from outside it.
//!
//! Naming one that cannot would break the author's build, so any doubt leaves it out.

use std::collections::HashSet;

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::{ParseStream, Parser};
use syn::visit_mut::{self, VisitMut};
use syn::{
    Attribute, Expr, ExprPath, Generics, Ident, ImplItem, Item, ItemImpl, Macro, Pat, PatIdent,
    StmtMacro, Token, UseGlob, parse_quote,
};

use crate::syntax::find_ident;

const STANDARD_MACROS: &str = "assert assert_eq assert_ne debug_assert debug_assert_eq \
    debug_assert_ne eprintln format matches panic println todo unreachable vec write writeln";
/// These neither remove code nor rewrite it.
const INERT_ATTRIBUTES: &str = "allow cold doc expect inline must_use track_caller";

/// The default one names nothing.
#[derive(Default)]
pub(super) struct Scope {
    is_plain: bool,
    is_generic: bool,
    /// What the method itself may define.
    local: HashSet<String>,
}

impl Scope {
    pub(super) fn of(block: &ItemImpl, item: &ImplItem) -> Self {
        // A mutable static needs `unsafe`, and a lint that is allowed here is not allowed there.
        let is_risky =
            |word: &Ident| ["unsafe", "deprecated", "warnings"].iter().any(|risky| word == risky);
        let attributes = &block.attrs;
        let mut scope = Self {
            is_plain: find_ident(quote!(#(#attributes)* #item), &is_risky).is_none(),
            is_generic: !block.generics.params.is_empty(),
            local: HashSet::new(),
        };
        scope.visit_impl_item_mut(&mut item.clone());
        scope
    }

    /// The `Literal` of a path such as `LIMIT`, `limits::GAP` or `Self::GAP`.
    pub(super) fn value_of(&self, written: &ExprPath) -> Option<TokenStream> {
        let mut path = written.path.clone();
        let names: Vec<String> = path.segments.iter().map(|part| part.ident.to_string()).collect();
        let (last, owners) = names.split_last()?;
        // Another type's generic arguments may be inferred from where it stands. A generic
        // constant may fail to evaluate for arguments with which its method is never called.
        let is_reachable = owners.iter().all(|owner| owner.starts_with(char::is_lowercase))
            || (owners == ["Self"] && !self.is_generic);
        let is_safe = self.is_plain
            && is_reachable
            && is_shouted(last)
            && written.qself.is_none()
            && path.segments.iter().all(|part| part.arguments.is_none())
            && !self.local.contains(&names[0]);
        path.segments.iter_mut().for_each(|part| part.ident.set_span(Span::call_site()));
        is_safe.then(|| quote!(_udaf::__private::Named(&#path).literal()))
    }

    /// A name in a pattern is a constant or a new variable. The module's constant, if there is
    /// one, hides a stand-in.
    pub(super) fn value_in_pattern(&self, name: &Ident) -> Option<TokenStream> {
        let mut name = name.clone();
        name.set_span(Span::call_site());
        (self.is_plain && is_shouted(&name.to_string())).then(|| {
            quote!(_udaf::__private::Named(&{ const #name: () = (); { use self::*; #name } }).literal())
        })
    }

    fn define_all(&mut self, tokens: TokenStream) {
        for token in tokens {
            match token {
                TokenTree::Ident(name) => drop(self.local.insert(name.to_string())),
                TokenTree::Group(group) => self.define_all(group.stream()),
                _ => {}
            }
        }
    }
}

fn is_shouted(name: &str) -> bool {
    name.starts_with(char::is_uppercase) && !name.contains(char::is_lowercase)
}

fn is_among(path: &syn::Path, names: &str) -> bool {
    names.split_whitespace().any(|name| path.is_ident(name))
}

pub(super) fn is_standard(call: &Macro) -> bool {
    is_among(&call.path, STANDARD_MACROS)
}

/// A macro's arguments as one expression, if they read as those of `matches!`, `vec!` or a function.
pub(super) fn macro_arguments(call: &Macro) -> Option<Expr> {
    let tokens = &call.tokens;
    let as_match = |input: ParseStream<'_>| {
        let (tested, _): (Expr, Token![,]) = (input.parse()?, input.parse()?);
        let pattern = Pat::parse_multi_with_leading_vert(input)?;
        let guard: Option<Expr> =
            input.parse::<Option<Token![if]>>()?.map(|_| input.parse()).transpose()?;
        input.parse::<Option<Token![,]>>()?;
        let guard = guard.iter();
        Ok(parse_quote!(match (#tested) { #pattern => (#(#guard)*) }))
    };
    if call.path.segments.last()?.ident == "matches" {
        as_match.parse2(tokens.clone()).ok()
    } else {
        syn::parse2(quote!([#tokens])).ok()
    }
}

impl VisitMut for Scope {
    fn visit_attribute_mut(&mut self, attribute: &mut Attribute) {
        self.is_plain &= is_among(attribute.path(), INERT_ATTRIBUTES);
    }

    fn visit_generics_mut(&mut self, generics: &mut Generics) {
        self.is_plain &= generics.where_clause.is_none();
        self.define_all(generics.to_token_stream());
    }

    fn visit_item_mut(&mut self, item: &mut Item) {
        self.is_plain &= !matches!(item, Item::Macro(_));
        self.define_all(item.to_token_stream());
        visit_mut::visit_item_mut(self, item);
    }

    fn visit_use_glob_mut(&mut self, _: &mut UseGlob) {
        self.is_plain = false;
    }

    fn visit_pat_ident_mut(&mut self, pattern: &mut PatIdent) {
        self.local.insert(pattern.ident.to_string());
        visit_mut::visit_pat_ident_mut(self, pattern);
    }

    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        // The address of a mutable static is taken without `unsafe`.
        self.is_plain &= !matches!(expression, Expr::RawAddr(_));
        visit_mut::visit_expr_mut(self, expression);
    }

    fn visit_stmt_macro_mut(&mut self, statement: &mut StmtMacro) {
        self.is_plain &= is_standard(&statement.mac);
        visit_mut::visit_stmt_macro_mut(self, statement);
    }

    fn visit_macro_mut(&mut self, call: &mut Macro) {
        match macro_arguments(call) {
            Some(mut arguments) if is_standard(call) => self.visit_expr_mut(&mut arguments),
            _ => self.define_all(call.tokens.clone()),
        }
    }
}
