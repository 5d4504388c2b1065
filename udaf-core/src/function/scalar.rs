//! Scalar functions: one result for each row.

use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher, RandomState};
use std::sync::Arc;

use arrow_array::{Array, ArrayRef};
use arrow_buffer::NullBuffer;
use arrow_schema::{DataType, Field, Fields};

use super::operand::{Operand, cheapest, match_arguments};
use super::{AggregateFunction, finisher};
use crate::aggregate::Returned;
use crate::column::argument::{Argument, Arguments, for_each_tuple};
use crate::column::zoned::READ_ZONE;
use crate::engine::CallCache;
use crate::error::catch_panic;
use crate::types::{Variables, conform, has_variables, restore, type_name, zone_of};
use crate::value::collation::Collation;
use crate::{Column, Error, Result, error};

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
    overloads: Vec<Arc<Overload>>,
    stated_identity: Option<String>,
    zone: Option<Arc<str>>,
    finishes: Option<Arc<CallCache>>,
}

pub(super) type RowLoop =
    dyn Fn(&[ArrayRef], usize, Option<NullBuffer>, &DataType) -> Result<ArrayRef> + Send + Sync;

pub(super) struct Overload {
    pub(super) arguments: Fields,
    pub(super) output: Field,
    pub(super) run: Box<RowLoop>,
    /// Random, for a body that holds values: they cannot be seen, so it is like no other.
    pub(super) identity: Option<String>,
}

/// A function that can be a [`ScalarFunction`].
#[diagnostic::on_unimplemented(
    message = "this cannot be a scalar function",
    note = "write out each argument's type; take and return column types, or return a `Result` of \
            one"
)]
pub trait ScalarBody<Types>: Send + Sync + 'static {
    /// The arguments.
    type Arguments: Arguments;
    /// The result.
    type Output: Column;

    /// Applies the function to one row.
    fn apply<'a>(
        body: &Self,
        row: <Self::Arguments as Arguments>::Passed<'a>,
    ) -> Result<Self::Output>;
}

macro_rules! scalar_body {
    ($($name:ident $index:tt)*) => {
        // The first `Fn` bound infers the argument types; the second makes them short-lived.
        #[diagnostic::do_not_recommend]
        #[allow(non_snake_case, reason = "the type names serve as variables")]
        impl<Body, R: Returned, $($name: Argument),*> ScalarBody<fn($($name),*) -> R> for Body
        where
            Body: Fn($($name),*) -> R + for<'a> Fn($($name::Passed<'a>),*) -> R + Send + Sync + 'static,
        {
            type Arguments = ($($name,)*);
            type Output = R::Output;

            #[inline]
            fn apply<'a>(body: &Self, ($($name,)*): <Self::Arguments as Arguments>::Passed<'a>) -> Result<R::Output> {
                #[allow(clippy::too_many_arguments)]
                fn call<R, $($name),*>(body: impl Fn($($name),*) -> R, $($name: $name),*) -> R {
                    body($($name),*)
                }
                R::into_output(call(body, $($name),*))
            }
        }
    };
}
scalar_body!();
for_each_tuple!(scalar_body);

fn overload<Types, Body: ScalarBody<Types>>(body: Body) -> Arc<Overload> {
    let body = crate::quiet::Quiet::new(body);
    let run =
        move |columns: &[ArrayRef], rows: usize, nulls: Option<NullBuffer>, output: &DataType| {
            let cursors = Body::Arguments::open(columns)?;
            let mut scratch = Default::default();
            let mut writer = Default::default();
            for row in 0..rows {
                if nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
                    Body::Output::write_filler(&mut writer);
                } else {
                    Body::Output::write(
                        &Body::apply(&body, Body::Arguments::pass(&cursors, row, &mut scratch)?)?,
                        &mut writer,
                    )?;
                }
            }
            Body::Output::into_array(writer, output, nulls)
        };
    let names = ["1", "2", "3", "4", "5", "6", "7", "8", "9", "10", "11", "12"];
    Arc::new(Overload {
        arguments: Body::Arguments::fields(&names).into(),
        output: Body::Output::field(""),
        run: Box::new(run),
        identity: (size_of::<Body>() > 0).then(|| {
            let seed = (std::process::id(), std::time::SystemTime::now());
            format!("{:016x}", RandomState::new().hash_one(seed))
        }),
    })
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
            finishes: None,
        }
    }

    pub(super) fn finishing(calls: Arc<CallCache>, overloads: Vec<Arc<Overload>>) -> Self {
        let merge = calls.function();
        Self {
            name: merge.name().to_owned(),
            doc: merge.doc().to_owned(),
            volatile: merge.is_volatile(),
            overloads,
            stated_identity: None,
            zone: None,
            finishes: Some(calls),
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

    /// The type of each overload's result.
    pub fn result_types(&self) -> impl Iterator<Item = &DataType> {
        self.overloads.iter().map(|overload| overload.output.data_type())
    }

    /// If this is an `f_finish`, the `f_merge` whose operands it takes.
    pub fn finishes(&self) -> Option<&AggregateFunction> {
        self.finishes.as_deref().map(CallCache::function)
    }

    /// Chooses the overload for a call.
    pub fn bind(&self, operands: &[Operand]) -> Result<BoundScalar> {
        if let Some(calls) = &self.finishes {
            let overload = finisher::for_operands(calls, operands)?;
            let (arguments, output) =
                (overload.arguments.clone(), overload.output.data_type().clone());
            let name = self.name.clone();
            let (restored, collation) = (output.clone(), None);
            return Ok(BoundScalar {
                name,
                identity: None,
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
                        arguments,
                        output,
                        restored,
                        collation,
                        overload: Arc::clone(overload),
                    },
                ))
            });
        cheapest(candidates, operands, || self.summaries())
            .map_err(|error| named(&self.name, error))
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

fn named(name: &str, error: Error) -> Error {
    error.within_function(format_args!("function `{name}`"))
}

/// One call of a scalar function, ready to run.
#[derive(Clone)]
pub struct BoundScalar {
    name: String,
    identity: Option<String>,
    arguments: Fields,
    output: DataType,
    /// The type of the result as its caller gets it.
    restored: DataType,
    collation: Option<Collation>,
    overload: Arc<Overload>,
}

impl fmt::Debug for BoundScalar {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("BoundScalar").field(&self.name).finish()
    }
}

impl BoundScalar {
    /// The function's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What tells it from other functions of its name, if it has captured values.
    #[doc(hidden)]
    pub fn identity(&self) -> Option<&str> {
        self.identity.as_deref()
    }

    /// The overload's arguments, with no type variables left.
    pub fn arguments(&self) -> &Fields {
        &self.arguments
    }

    /// The type of the result, which may be null.
    pub fn output_type(&self) -> &DataType {
        &self.restored
    }

    /// Whether the result depends on the zone of the argument at this position, as with [`Zoned`](crate::Zoned).
    pub fn reads_zone(&self, argument: usize) -> bool {
        zone_of(self.arguments[argument].data_type()).is_some_and(|zone| **zone == *READ_ZONE)
    }

    /// One result for each row.
    pub fn evaluate(&self, columns: &[ArrayRef], rows: usize) -> Result<ArrayRef> {
        let work = || {
            if columns.len() != self.arguments.len()
                || columns.iter().any(|column| column.len() != rows)
            {
                return Err(error!(
                    Plan,
                    "expected {} columns of {rows} rows",
                    self.arguments.len()
                ));
            }
            let columns = columns
                .iter()
                .zip(&self.arguments)
                .map(|(column, field)| conform(column, field.data_type()));
            let columns: Vec<ArrayRef> = columns.collect::<Result<_>>()?;
            let plain =
                columns.iter().zip(&self.arguments).filter(|(_, field)| !field.is_nullable());
            let nulls = plain.fold(None, |nulls, (column, _)| {
                NullBuffer::union(nulls.as_ref(), column.logical_nulls().as_ref())
            });
            restore((self.overload.run)(&columns, rows, nulls, &self.output)?, &self.restored)
        };
        catch_panic(|| Collation::during(self.collation, work))
            .map_err(|error| named(&self.name, error))
    }
}
