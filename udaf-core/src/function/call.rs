//! Calls of functions on named columns.

use arrow_array::ArrayRef;

use crate::{AggregateFunction, IntoConstant, Result, ScalarFunction};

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

/// A column to sort by.
#[derive(Clone, Debug)]
pub struct SortKey {
    /// The column's name.
    pub column: String,
    /// Whether the largest comes first, and nulls last.
    pub descending: bool,
}

/// How far back a call's window reaches.
#[derive(Clone, Debug)]
pub enum LookBack {
    /// A span, as an array of one row. An error waits here until the query is planned.
    Within(Result<ArrayRef>),
    /// A number of rows.
    Last(usize),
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
    #[doc(hidden)]
    pub look_backs: Vec<LookBack>,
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

    /// In a rolling query, shows the aggregate the rows of this span before each time.
    ///
    /// It is a duration or a text such as `7 days`, or a number if the times are numbers.
    pub fn within(mut self, span: impl IntoConstant) -> Self {
        self.look_backs.push(LookBack::Within(span.into_array()));
        self
    }

    /// In a rolling query, shows the aggregate the latest rows: this many, before any filter of its own.
    pub fn last(mut self, rows: usize) -> Self {
        self.look_backs.push(LookBack::Last(rows));
        self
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
            look_backs: Vec::new(),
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
