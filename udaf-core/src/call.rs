//! Calls of functions on named columns.

use std::marker::PhantomData;

use arrow_array::ArrayRef;

use crate::aggregate::{Constants, Given, NoConstants};
use crate::column::encode;
use crate::{Aggregate, AggregateFunction, Result, ScalarFunction, Udaf};

/// The columns and constants of a call.
#[derive(Clone, Debug)]
pub struct Inputs {
    /// The columns' names.
    pub columns: Vec<String>,
    /// An array of one row for each constant. An error waits here until the query is planned.
    pub constants: Result<Vec<ArrayRef>>,
}

impl Inputs {
    fn new<'a>(columns: impl IntoIterator<Item = &'a str>) -> Self {
        Self {
            columns: columns.into_iter().map(str::to_owned).collect(),
            constants: Ok(Vec::new()),
        }
    }

    fn push(&mut self, constant: Result<ArrayRef>) {
        match (&mut self.constants, constant) {
            (Ok(constants), Ok(constant)) => constants.push(constant),
            (Ok(_), Err(error)) => self.constants = Err(error),
            (Err(_), _) => {}
        }
    }
}

/// A value that can be given as a constant: a column type, `&str` or a slice.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be given as a value",
    note = "give a column type, a `&str` or a slice; inside a tuple or a list, use `String`"
)]
pub trait IntoConstant {
    #[doc(hidden)]
    fn into_array(self) -> Result<ArrayRef>;
}

#[diagnostic::do_not_recommend]
impl<T: crate::Column> IntoConstant for T {
    fn into_array(self) -> Result<ArrayRef> {
        encode([&self])
    }
}

/// An array of one row.
impl IntoConstant for ArrayRef {
    fn into_array(self) -> Result<ArrayRef> {
        match self.len() {
            1 => Ok(self),
            rows => Err(crate::error!(Plan, "a constant is an array of one row, and not {rows}")),
        }
    }
}

impl IntoConstant for &str {
    fn into_array(self) -> Result<ArrayRef> {
        encode([&self.to_owned()])
    }
}

impl<T: crate::Column + Clone> IntoConstant for &[T] {
    fn into_array(self) -> Result<ArrayRef> {
        encode([&self.to_vec()])
    }
}

/// A column to sort by.
#[derive(Clone, Debug)]
pub struct SortKey {
    /// The column's name.
    pub column: String,
    /// Whether the largest comes first, and nulls last.
    pub descending: bool,
}

/// An aggregate applied to columns: one column of a query's result.
#[derive(Clone, Debug)]
#[must_use]
#[non_exhaustive]
pub struct Call {
    #[doc(hidden)]
    pub function: AggregateFunction,
    #[doc(hidden)]
    pub inputs: Inputs,
    #[doc(hidden)]
    pub alias: Option<String>,
    #[doc(hidden)]
    pub conditions: Vec<ScalarCall>,
    #[doc(hidden)]
    pub order: Vec<SortKey>,
    #[doc(hidden)]
    pub is_distinct: bool,
}

impl Call {
    /// Names the result column, which is otherwise `function(arguments, constants)`.
    pub fn name(mut self, name: &str) -> Self {
        self.alias = Some(name.to_owned());
        self
    }

    /// Gives the next constant of a function that was looked up at run time.
    ///
    /// A number or a text converts to the declared type if nothing is lost.
    pub fn constant(mut self, value: impl IntoConstant) -> Self {
        self.inputs.push(value.into_array());
        self
    }

    /// Lets this aggregate see only the rows where a boolean column or function is true.
    ///
    /// Given several, a row must pass them all.
    pub fn filter(mut self, condition: impl Into<ScalarCall>) -> Self {
        self.conditions.push(condition.into());
        self
    }

    /// Shows the aggregate each different row of its arguments once, as SQL's DISTINCT does.
    pub fn distinct(mut self) -> Self {
        self.is_distinct = true;
        self
    }

    /// Shows an `ordered` aggregate its rows in ascending order of these columns, nulls first.
    ///
    /// Ties keep input order. Each group's rows are held until the end.
    pub fn order_by<'a>(self, columns: impl IntoIterator<Item = &'a str>) -> Self {
        self.sorted(columns, false)
    }

    /// Like [`order_by`](Self::order_by), descending with nulls last. The two can be chained.
    pub fn order_by_desc<'a>(self, columns: impl IntoIterator<Item = &'a str>) -> Self {
        self.sorted(columns, true)
    }

    fn sorted<'a>(mut self, columns: impl IntoIterator<Item = &'a str>, descending: bool) -> Self {
        self.order.extend(
            columns.into_iter().map(|column| SortKey { column: column.to_owned(), descending }),
        );
        self
    }
}

impl AggregateFunction {
    /// Applies the aggregate to columns.
    pub fn of<'a>(&self, columns: impl IntoIterator<Item = &'a str>) -> Call {
        Call {
            function: self.clone(),
            inputs: Inputs::new(columns),
            alias: None,
            conditions: Vec::new(),
            order: Vec::new(),
            is_distinct: false,
        }
    }
}

/// A scalar function applied to columns. A column's name converts into one that just reads it.
#[derive(Clone, Debug)]
#[must_use]
#[non_exhaustive]
pub struct ScalarCall {
    #[doc(hidden)]
    pub function: Option<ScalarFunction>,
    #[doc(hidden)]
    pub inputs: Inputs,
}

impl ScalarCall {
    /// Gives the next argument as one value for every row.
    pub fn constant(mut self, value: impl IntoConstant) -> Self {
        self.inputs.push(value.into_array());
        self
    }
}

impl From<&str> for ScalarCall {
    fn from(column: &str) -> Self {
        Self { function: None, inputs: Inputs::new([column]) }
    }
}

impl ScalarFunction {
    /// Applies the function to columns.
    pub fn of<'a>(&self, columns: impl IntoIterator<Item = &'a str>) -> ScalarCall {
        ScalarCall { function: Some(self.clone()), inputs: Inputs::new(columns) }
    }
}

/// Makes calls of a derived aggregate.
pub trait AggregateExt: Sized {
    /// Applies the aggregate to columns, one for each argument or for each field of its row.
    fn of<'a>(columns: impl IntoIterator<Item = &'a str>) -> Call
    where
        Self: Aggregate<Constants: NoConstants<Self>>,
    {
        AggregateFunction::new::<Self>().of(columns)
    }

    /// Applies an aggregate over a `Row` to the columns named as its fields.
    fn column() -> TypedCall<Self>
    where
        Self: Aggregate<Constants: NoConstants<Self>>,
    {
        WithConstants { constants: Ok(Vec::new()), aggregate: PhantomData }.column()
    }

    /// Gives the constants: one value, or a tuple of several.
    fn with(constants: Given<'_, Self>) -> WithConstants<Self>
    where
        Self: Aggregate,
    {
        WithConstants { constants: Self::Constants::to_arrays(constants), aggregate: PhantomData }
    }
}

impl<T: Udaf> AggregateExt for T {}

/// A derived aggregate with its constants, which still needs its columns.
#[derive(Clone, Debug)]
#[must_use]
pub struct WithConstants<A> {
    constants: Result<Vec<ArrayRef>>,
    aggregate: PhantomData<fn() -> A>,
}

impl<A: Aggregate> WithConstants<A> {
    /// See [`AggregateExt::of`].
    pub fn of<'a>(&self, columns: impl IntoIterator<Item = &'a str>) -> Call {
        let mut call = AggregateFunction::new::<A>().of(columns);
        call.inputs.constants.clone_from(&self.constants);
        call
    }

    /// See [`AggregateExt::column`].
    pub fn column(&self) -> TypedCall<A> {
        let input = crate::kernel::typed::signature::<A>().input;
        TypedCall { call: self.of(crate::names::of_fields(&input)), aggregate: PhantomData }
    }
}

/// A call that remembers its aggregate, so that a `Dataset` can check its row type when compiling.
#[derive(Clone, Debug)]
#[must_use]
pub struct TypedCall<A> {
    call: Call,
    aggregate: PhantomData<fn() -> A>,
}

impl<A> TypedCall<A> {
    fn map(self, change: impl FnOnce(Call) -> Call) -> Self {
        Self { call: change(self.call), aggregate: PhantomData }
    }

    /// See [`Call::name`].
    pub fn name(self, name: &str) -> Self {
        self.map(|call| call.name(name))
    }

    /// See [`Call::filter`].
    pub fn filter(self, condition: impl Into<ScalarCall>) -> Self {
        self.map(|call| call.filter(condition))
    }

    /// See [`Call::distinct`].
    pub fn distinct(self) -> Self {
        self.map(Call::distinct)
    }

    /// See [`Call::order_by`].
    pub fn order_by<'a>(self, columns: impl IntoIterator<Item = &'a str>) -> Self {
        self.map(|call| call.order_by(columns))
    }

    /// See [`Call::order_by_desc`].
    pub fn order_by_desc<'a>(self, columns: impl IntoIterator<Item = &'a str>) -> Self {
        self.map(|call| call.order_by_desc(columns))
    }
}

impl<A> From<TypedCall<A>> for Call {
    fn from(typed: TypedCall<A>) -> Self {
        typed.call
    }
}

/// Holds for the arguments of an aggregate that takes one row of type `R`.
#[diagnostic::on_unimplemented(
    message = "`{A}` does not aggregate rows of `{R}`",
    label = "this dataset holds `{R}`",
    note = "its `#[reduce]` must take `&{R}`; to give columns by name, use `agg([{A}::of([…])])`"
)]
pub trait TakesRow<A, R> {}

#[diagnostic::do_not_recommend]
impl<A, R> TakesRow<A, R> for (&'static R,) {}

#[diagnostic::do_not_recommend]
impl<A, R> TakesRow<A, R> for (R,) {}
