//! Functions by name, and the choice of an overload for a call.

pub(crate) mod cache;
pub(crate) mod call;
mod choose;
mod clauses;
mod companion;
mod each;
mod finishes;
#[cfg(feature = "laws")]
mod for_laws;
pub(crate) mod operand_list;
pub(crate) mod registry;
mod resolve;
mod retyping;
pub(crate) mod scalar;
mod sorted;
mod specialization;
pub(crate) mod state_of;
mod state_reader;
pub(crate) mod typed_call;

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use arrow_schema::DataType;

use crate::author::aggregate::Methods;
#[cfg(feature = "laws")]
use crate::author::literal::Literal;
use crate::bound::named;
use crate::column::Heap;
use crate::kernel::shape::BufferShape;
use crate::kernel::untyped;
use crate::overload::derived::Definition;
use crate::overload::history::History;
use crate::overload::operand::Operand;
use crate::overload::{Form, Overload};
use crate::state_value::origins::StateOrigins;
use crate::types::{NUMERIC, has_variables, list_element, type_name};
use crate::{Aggregate, Error, Record, Result, Signature, UntypedAggregate, error};

/// An aggregate with its types erased: a name, and one or more overloads.
///
/// A [`Registry`](crate::Registry) holds these, and engines run them.
#[derive(Clone)]
pub struct AggregateFunction {
    name: String,
    doc: Option<String>,
    overloads: Vec<Arc<Overload>>,
    /// Those that take a `Numeric`, which only one engine has.
    numeric_overloads: Vec<Arc<Overload>>,
    specializations: Vec<Arc<Overload>>,
    other_finishes: Vec<Self>,
    over_distinct: Option<Arc<Self>>,
    in_windows: Option<Arc<Self>>,
    form: Form,
    is_exact: bool,
    /// Whether its state values go on to another stage of the same query.
    is_partial: bool,
    /// Whether state values have the last word on the types of a call that merges them.
    is_typed_by_states: bool,
    /// Whether it is from the standard registry, where a user's function of its name replaces it.
    is_standard: bool,
}

impl AggregateFunction {
    /// The function of a derived aggregate.
    pub fn new<A: Aggregate>() -> Self {
        Self::derived(&const { Definition::of::<A>() })
    }

    fn derived(definition: &Definition) -> Self {
        let other_finishes = definition.other_finishes().iter().map(Self::derived).collect();
        Self { other_finishes, ..Self::declared(definition.overloads()) }
    }

    /// The function of an aggregate whose types are known only at run time.
    pub fn untyped(name: &str, aggregate: impl UntypedAggregate) -> Self {
        let aggregate = crate::panic::CatchOnDrop::new(Arc::new(aggregate));
        Self::declared(vec![Overload {
            signature: untyped::signature(name, aggregate.as_ref()),
            methods: Methods {
                zero: "initialize",
                reduce: "update",
                batch: "",
                retract: "",
                merge: "merge",
                finish: "evaluate",
            },
            family: None,
            author: None,
            slot_bytes: BufferShape::of::<Record>(Heap::Deep).slot_bytes(),
            #[cfg(feature = "laws")]
            literals: || Literal::several([]),
            finish_only: &[],
            first_finish_only: &[],
            omitted: Vec::new(),
            history: History::default(),
            unsorted: None,
            kernel: Arc::new(move |signature, _| Ok(untyped::kernel(aggregate.clone(), signature))),
        }])
    }

    fn declared(overloads: Vec<Overload>) -> Self {
        let overloads = overloads
            .into_iter()
            .flat_map(Overload::for_each_arity)
            .flat_map(Overload::for_each_number);
        Self::of_overloads(overloads.map(Overload::sorting).map(Arc::new).collect())
    }

    fn of_overloads(overloads: Vec<Arc<Overload>>) -> Self {
        Self {
            name: overloads[0].signature.function_name().to_owned(),
            doc: None,
            overloads,
            numeric_overloads: Vec::new(),
            is_typed_by_states: false,
            specializations: Vec::new(),
            other_finishes: Vec::new(),
            over_distinct: None,
            in_windows: None,
            form: Form::Plain,
            is_exact: false,
            is_partial: false,
            is_standard: false,
        }
        .with_numerics_apart()
    }

    fn with_numerics_apart(mut self) -> Self {
        let takes_numeric = |own: &mut Arc<Overload>| {
            own.signature.input.iter().any(|field| *field.data_type() == *NUMERIC)
        };
        // A function has at least one signature.
        self.numeric_overloads.extend(self.overloads.extract_if(1.., takes_numeric));
        self
    }

    /// Adds an aggregate for other argument types under this function's name.
    ///
    /// A call takes the exact overload first, then the one that needs the least widening.
    #[must_use]
    pub fn or<A: Aggregate>(self) -> Self {
        self.or_derived(&const { Definition::of::<A>() })
    }

    fn or_derived(self, definition: &Definition) -> Self {
        self.joined(Self::derived(definition))
    }

    /// For an engine that does not store buffers: a typed NULL of `f_merge` then gives only the type
    /// of the result. The states may have other scales or units than it, or be of enums for its labels.
    #[must_use]
    pub fn typed_by_states(mut self) -> Self {
        self.is_typed_by_states = true;
        self
    }

    /// Makes it an error if an integer or a decimal has too many digits for the `f64` that takes it.
    ///
    /// It suits an aggregate that picks among its values, and so must not round them.
    #[must_use]
    pub fn exact(mut self) -> Self {
        self.is_exact = true;
        self.other_finishes.iter_mut().for_each(|other| other.is_exact = true);
        self
    }

    /// The same function under another name. An additional finish named `old_x` becomes `new_x`.
    #[must_use]
    pub fn renamed(mut self, name: &str) -> Self {
        self.rename_finishes(&name.to_lowercase());
        self.name = name.to_lowercase();
        self
    }

    /// Sets the description that engines show, in place of the author's doc comment.
    #[must_use]
    pub fn documented(mut self, doc: &str) -> Self {
        self.doc = Some(doc.to_owned());
        self
    }

    /// The name, in lower case.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The description: by default, the author's doc comment.
    pub fn doc(&self) -> &str {
        let comments = self.signatures().map(|signature| &signature.doc);
        self.doc.iter().chain(comments).find(|doc| !doc.is_empty()).map_or("", String::as_str)
    }

    /// The schemas of each overload.
    pub fn signatures(&self) -> impl ExactSizeIterator<Item = &Signature> {
        self.overloads.iter().map(|overload| &overload.signature)
    }

    /// The [summary](Signature::summary) of each overload, without repeats.
    pub fn summaries(&self) -> Vec<String> {
        let mut summaries: Vec<String> = self.signatures().map(Signature::summary).collect();
        summaries.dedup();
        summaries
    }

    /// Whether it is the aggregate itself, or which of its companions.
    pub fn form(&self) -> Form {
        self.form
    }

    /// Whether it was made [`exact`](Self::exact).
    pub fn is_exact(&self) -> bool {
        self.is_exact
    }

    /// Whether the result of any overload depends on the order of rows.
    pub fn is_ordered(&self) -> bool {
        self.signatures().any(|signature| signature.ordered)
    }

    /// Whether any overload can give different results for the same rows.
    pub fn is_volatile(&self) -> bool {
        self.signatures().any(|signature| signature.volatile)
    }

    /// Names this aggregate in an error, unless a function is named there already.
    pub fn blame(&self, error: Error) -> Error {
        named(&self.name, error)
    }

    /// Whether it takes more than one list of types, so that `f_merge` has to be told which.
    pub fn is_overloaded(&self) -> bool {
        let first = &self.overloads[0].signature.input;
        self.signatures().any(|signature| signature.input != *first && !signature.shares_state)
            || first.iter().any(|field| has_variables(field.data_type()))
    }

    /// Every overload whose buffers a call may have.
    pub(crate) fn all_overloads(&self) -> impl Iterator<Item = &Arc<Overload>> {
        self.overloads.iter().chain(&self.numeric_overloads).chain(&self.specializations)
    }

    /// What finds the call that made a state value. `arguments` are the types to try first.
    fn state_origins(&self, arguments: Vec<DataType>, constants: &[Operand]) -> StateOrigins {
        StateOrigins::new(
            self.overloads.iter().chain(&self.numeric_overloads),
            arguments,
            constants,
        )
    }

    /// Whether both are instances of one generic aggregate, which may share a name.
    pub(crate) fn is_sibling_of(&self, other: &Self) -> bool {
        let family = self.overloads[0].family;
        family.is_some()
            && self.form == other.form
            && other.overloads.iter().all(|overload| overload.family == family)
    }

    pub(crate) fn joined(mut self, mut other: Self) -> Self {
        self.overloads.append(&mut other.overloads);
        self.numeric_overloads.append(&mut other.numeric_overloads);
        self.specializations.append(&mut other.specializations);
        // It might take the new overloads' calls, and give them other results.
        self.in_windows = None;
        self.join_finishes(other.other_finishes, |own, other| {
            own.into_iter().chain([other]).reduce(Self::joined)
        });
        self.with_numerics_apart()
    }

    /// Refuses two overloads that no call could tell apart.
    pub(crate) fn check_overloads(&self) -> Result<()> {
        let mut seen = std::collections::HashSet::new();
        for signature in self.signatures() {
            let types: Vec<String> =
                signature.input.iter().map(|field| type_name(field.data_type())).collect();
            let constants = signature.constants.iter();
            let lists: Vec<bool> =
                constants.map(|own| list_element(own.data_type()).is_some()).collect();
            if !seen.insert((types, lists)) {
                return Err(error!(
                    Plan,
                    "`{}` is already registered for these types: {}",
                    self.name,
                    signature.summary()
                ));
            }
        }
        Ok(())
    }
}

/// Equal functions are the very same definitions, under the same name.
impl PartialEq for AggregateFunction {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
            && self.form == other.form
            && self.overloads.iter().map(Arc::as_ptr).eq(other.overloads.iter().map(Arc::as_ptr))
    }
}

impl Eq for AggregateFunction {}

impl Hash for AggregateFunction {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl fmt::Debug for AggregateFunction {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_tuple("AggregateFunction")
            .field(&self.name)
            .field(&self.summaries())
            .finish()
    }
}
