//! A frame whose rows have a Rust type.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use arrow_schema::{DataType, Field};
use udaf_core::__runtime::{TakesRow, encode};
use udaf_core::engine::types::widens_to;
use udaf_core::{Aggregate, Column, Result, Row, TypedCall, error};

use crate::aggregation::Aggregation;
use crate::frame::Frame;
use crate::query::Step;
use crate::source::Authority;

/// A [`Frame`] whose columns are known to fit the row type `T`. It has all of a frame's methods.
#[must_use]
pub struct Dataset<T> {
    frame: Frame,
    row: PhantomData<fn() -> T>,
}

impl Frame {
    /// Checks the columns against a row type: by name, or by position in a file without a header.
    ///
    /// Text is then parsed straight to the fields' types. Other columns stay.
    pub fn typed<T: Row>(&self) -> Result<Dataset<T>> {
        let (fields, scope) = (T::row_fields(), self.scope()?);
        let columns = scope.names();
        let by_position = !self.input.source().has_names()
            && !fields.iter().all(|field| columns.contains(&field.name().as_str()));
        if by_position && columns.len() != fields.len() {
            return Err(error!(
                Plan,
                "without a header, fields take columns by position, but the row has {} fields and \
                 there are {} columns",
                fields.len(),
                columns.len()
            ));
        }
        let pair = |(index, field): (usize, &Field)| {
            (field.clone(), if by_position { columns[index] } else { field.name() }.to_owned())
        };
        let pairs: Vec<(Field, String)> =
            fields.iter().map(AsRef::as_ref).enumerate().map(pair).collect();
        let hint = |(field, column): &(Field, String)| {
            let guessed = scope
                .source_fields(column)
                .find(|guessed| could_parse_as(guessed.data_type(), field.data_type()))?;
            Some(field.clone().with_name(guessed.name()))
        };
        let hints: Vec<Field> = pairs.iter().filter_map(hint).collect();
        let frame = Self {
            input: self.input.with_types(&hints, Authority::User),
            ..self.with_step(Step::Typed(pairs))
        };
        frame.scope().map(|_| Dataset { frame, row: PhantomData })
    }
}

/// Whether text that a sample showed to be of one type may well be meant as the other.
fn could_parse_as(guessed: &DataType, wanted: &DataType) -> bool {
    let is_exact = |data_type: &DataType| data_type.is_integer() || data_type.is_decimal();
    let is_flat = !wanted.is_nested() && !matches!(guessed, DataType::Timestamp(..));
    wanted.is_string()
        || is_flat
            && (widens_to(guessed, wanted)
                || is_exact(guessed) && is_exact(wanted)
                || guessed.is_floating() && (wanted.is_decimal() || wanted.is_floating()))
}

pub(crate) fn batch_of<'a, T: Row + Column>(
    rows: impl IntoIterator<Item = &'a T>,
) -> Result<RecordBatch> {
    Ok(encode(rows)?.as_struct().into())
}

impl<T: Row + Column> Dataset<T> {
    /// Rows in memory.
    pub fn from_rows(rows: impl AsRef<[T]>) -> Result<Self> {
        Ok(Self { frame: Frame::from_batches([batch_of(rows.as_ref())?])?, row: PhantomData })
    }

    /// Reads and decodes all the rows, in order.
    pub fn rows(&self) -> Result<Vec<T>> {
        self.frame.collect()?.rows()
    }
}

impl<T> Dataset<T> {
    /// Aggregates all rows with `Aggregate::column()`, or keeps some columns by name.
    pub fn select<S: Selection<T>>(&self, selection: S) -> S::Output {
        selection.apply(&self.frame)
    }

    /// Keeps the rows where a boolean column or function is true.
    pub fn filter(&self, condition: impl Into<udaf_core::ScalarCall>) -> Self {
        Self { frame: self.frame.filter(condition), row: PhantomData }
    }

    fn with_settings(&self, change: impl FnOnce(&mut crate::settings::Settings)) -> Self {
        let mut dataset = self.clone();
        change(&mut dataset.frame.settings);
        dataset
    }

    crate::settings::setters!();
}

/// What a [`Dataset`] of `T` can select: an aggregate over `T`, or an array of column names.
#[diagnostic::on_unimplemented(
    message = "a dataset cannot select `{Self}`",
    note = "give `Aggregate::column()` or an array of column names; for `Aggregate::of`, use `agg`"
)]
pub trait Selection<T> {
    /// An [`Aggregation`] or a [`Frame`].
    type Output;

    #[doc(hidden)]
    fn apply(self, frame: &Frame) -> Self::Output;
}

impl<T, A: Aggregate<Arguments: TakesRow<A, T>>> Selection<T> for TypedCall<A> {
    type Output = Aggregation;

    fn apply(self, frame: &Frame) -> Aggregation {
        frame.agg([self])
    }
}

impl<T, const N: usize> Selection<T> for [&str; N] {
    type Output = Frame;

    fn apply(self, frame: &Frame) -> Frame {
        frame.select(self)
    }
}

impl<T> Deref for Dataset<T> {
    type Target = Frame;

    fn deref(&self) -> &Frame {
        &self.frame
    }
}

impl<T> Clone for Dataset<T> {
    fn clone(&self) -> Self {
        Self { frame: self.frame.clone(), row: PhantomData }
    }
}

impl<T> fmt::Debug for Dataset<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Dataset").field(&self.frame).finish()
    }
}
