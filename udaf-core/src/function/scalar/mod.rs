//! Scalar functions: one result for each row.

mod body;
pub(crate) mod bound;
mod companion;

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use arrow_schema::{Field, Fields};

use self::body::{ScalarBody, ScalarOverload, overload};
use self::bound::{BoundScalar, in_function};
use self::companion::OnStates;
use super::AggregateFunction;
use super::companion::Companion;
use crate::Result;
use crate::convert::zone_of;
use crate::overload::operand::{Operand, cheapest, match_arguments};
use crate::types::{Variables, has_variables, type_name};
use crate::value::collation::Collation;

/// A Rust function or closure over column types.
///
/// A null in a plain argument gives a null result; an `Option` argument sees it.
///
/// ```
/// # use udaf_core::ScalarFunction;
/// let words = ScalarFunction::new("words", |text: &str| text.split(' ').count());
/// let call = words.of(["title"]);
/// ```
#[derive(Clone)]
pub struct ScalarFunction {
    name: String,
    doc: String,
    volatile: bool,
    overloads: Vec<Arc<ScalarOverload>>,
    stated_identity: Option<String>,
    zone: Option<Arc<str>>,
    on_states: Option<Arc<OnStates>>,
    state_collation: Option<Collation>,
    /// Whether it is from the standard registry, where a user's function of its name replaces it.
    pub(super) is_standard: bool,
}

impl ScalarFunction {
    /// A function with this name, which ignores case.
    pub fn new<Types>(name: &str, body: impl ScalarBody<Types>) -> Self {
        Self {
            name: name.to_lowercase(),
            doc: String::new(),
            volatile: false,
            overloads: vec![overload(body)],
            stated_identity: None,
            zone: None,
            on_states: None,
            state_collation: None,
            is_standard: false,
        }
    }

    /// A scalar companion, from an `f_merge` or `f_merge_state` that has its name.
    pub(super) fn on_states(kind: Companion, merge: AggregateFunction) -> Self {
        let on_states = OnStates::new(kind, merge);
        let (overloads, merge) = (on_states.overloads(), on_states.calls.function());
        Self {
            name: merge.name().to_owned(),
            doc: merge.doc().to_owned(),
            volatile: merge.is_volatile(),
            overloads,
            stated_identity: None,
            zone: None,
            on_states: Some(Arc::clone(&on_states)),
            state_collation: None,
            is_standard: false,
        }
    }

    /// Adds a body for other argument types.
    #[must_use]
    pub fn or<Types>(mut self, body: impl ScalarBody<Types>) -> Self {
        self.overloads.push(overload(body));
        self
    }

    /// The same function under another name.
    #[must_use]
    pub fn renamed(mut self, name: &str) -> Self {
        self.name = name.to_lowercase();
        self
    }

    /// Sets the description that engines show.
    #[must_use]
    pub fn documented(mut self, doc: &str) -> Self {
        doc.clone_into(&mut self.doc);
        self
    }

    /// Says which values a closure has captured, in any words, such as `least=5`.
    ///
    /// Stored states merge only if these agree. A capturing closure without them matches only
    /// itself and its clones.
    #[must_use]
    pub fn identified(mut self, identity: &str) -> Self {
        self.stated_identity = Some(identity.to_owned());
        self
    }

    /// Shows the instants of its result in this zone, in place of that of its argument.
    #[must_use]
    pub fn shown_in(self, zone: &str) -> Self {
        Self { zone: Some(zone.into()), ..self }
    }

    /// Tells engines that the same arguments can give different results.
    #[must_use]
    pub fn volatile(mut self) -> Self {
        self.volatile = true;
        self
    }

    /// The name, in lower case.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The description.
    pub fn doc(&self) -> &str {
        &self.doc
    }

    /// Whether it was made [`volatile`](Self::volatile).
    pub fn is_volatile(&self) -> bool {
        self.volatile
    }

    /// The arguments of each overload. A nullable one sees nulls.
    pub fn argument_lists(&self) -> impl Iterator<Item = &Fields> {
        self.overloads.iter().map(|overload| &overload.arguments)
    }

    /// The result of each overload.
    pub fn results(&self) -> impl Iterator<Item = &Field> {
        self.overloads.iter().map(|overload| &overload.output)
    }

    /// If this is an `f_finish`, the `f_merge` whose operands it takes.
    pub fn finishes(&self) -> Option<&AggregateFunction> {
        let finisher = self.on_states.as_ref().filter(|own| own.kind == Companion::Finish);
        finisher.map(|own| own.calls.function())
    }

    /// For an adapter: gives the engine's default collation to `f_combine` and `f_describe`, which have no
    /// operand that could show one. Other functions ignore it.
    #[must_use]
    pub fn with_default_collation(self, collation: Option<Collation>) -> Self {
        Self { state_collation: collation, ..self }
    }

    /// Chooses the overload for a call.
    pub fn bind(&self, operands: &[Operand]) -> Result<BoundScalar> {
        if let Some(on_states) = &self.on_states {
            let overload = on_states.for_operands(operands)?;
            let (arguments, output) =
                (overload.arguments.clone(), overload.output.data_type().clone());
            let name = self.name.clone();
            let restored = output.clone();
            let collation = match on_states.kind {
                Companion::Finish => {
                    operands.iter().filter_map(|own| own.collation).max_by_key(|own| own.key())
                }
                _ => self.state_collation,
            };
            return Ok(BoundScalar {
                name,
                identity: None,
                volatile: self.volatile,
                arguments,
                output,
                restored,
                collation,
                overload,
            });
        }
        let candidates = self
            .overloads
            .iter()
            .filter(|overload| overload.arguments.len() == operands.len())
            .map(|overload| {
                let mut variables = Variables::narrowing();
                let cost = match_arguments(&overload.arguments, operands, &mut variables)?;
                let arguments =
                    overload.arguments.iter().map(|field| variables.resolve(field)).collect();
                let output = variables.resolve(&overload.output).data_type().clone();
                let zone =
                    self.zone.as_ref().or(operands.iter().find_map(|own| zone_of(&own.data_type)));
                let restored = variables.restored(&overload.output, zone).data_type().clone();
                let open = operands
                    .iter()
                    .zip(&overload.arguments)
                    .filter(|(_, to)| has_variables(to.data_type()));
                let collation =
                    open.filter_map(|(own, _)| own.collation).max_by_key(|own| own.key());
                Ok((
                    cost,
                    BoundScalar {
                        name: self.name.clone(),
                        identity: self.stated_identity.clone().or(overload.identity.clone()),
                        volatile: self.volatile,
                        arguments,
                        output,
                        restored,
                        collation,
                        overload: Arc::clone(overload),
                    },
                ))
            });
        cheapest(candidates, operands, || self.summaries())
            .map_err(|error| in_function(&self.name, error))
    }

    fn summaries(&self) -> Vec<String> {
        let types = |arguments: &Fields| {
            arguments.iter().map(|field| type_name(field.data_type())).collect::<Vec<_>>()
        };
        self.argument_lists()
            .map(|arguments| format!("{}({})", self.name, types(arguments).join(", ")))
            .collect()
    }
}

/// Equal functions are the very same bodies, under the same name.
impl PartialEq for ScalarFunction {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
            && self.overloads.iter().map(Arc::as_ptr).eq(other.overloads.iter().map(Arc::as_ptr))
    }
}

impl Eq for ScalarFunction {}

impl Hash for ScalarFunction {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl fmt::Debug for ScalarFunction {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("ScalarFunction").field(&self.summaries()).finish()
    }
}
