//! What an adapter needs to make a [`Registry`](crate::Registry) the functions of an engine.
//!
//! | to | use |
//! |---|---|
//! | list the functions | [`aggregates_with_companions`](crate::Registry::aggregates_with_companions), [`scalars_with_companions`](crate::Registry::scalars_with_companions), [`claim_names`] |
//! | declare a function ahead of its calls | [`operand_lists`](crate::AggregateFunction::operand_lists) |
//! | plan a call | [`AggregateFunction::bind`] with [`Operand`]s, or a [`CallCache`] if the engine has no planning step |
//! | keep many groups, by number | [`Accumulator`], and a [`Backlog`] to speed up sets and maps |
//! | keep one group | [`Single`] |
//! | keep a sliding frame | [`Window`], or [`Sweep`] for the results of many frames at once |
//! | take one row at a time | [`RowAccumulator`], or [`RowBuffer`] to make the batches yourself |
//! | keep a group in the engine's own memory | [`ForeignState`] |
//! | replace the stages of the engine's aggregation | `Grouping`, with the feature `grouping` |
//! | pass buffers between processes | [`Accumulator::encode`] as a struct column, or [`Accumulator::bare_values`] as bytes; [`Accumulator::state_values`] if they are stored |
//! | run a scalar function | [`ScalarFunction::bind`](crate::ScalarFunction::bind) |
//! | convert types and values | [`types`], [`value`] |
//! | speak another version of Arrow | [`c`] |
//!
//! An `Err` or a panic in an author's code always comes back as an [`Error`](crate::Error) that
//! names the function.
//!
//! ```
//! use std::sync::Arc;
//! use udaf::engine::{Groups, Operand, value};
//! use udaf::{AggregateFunction, Result, Value};
//! use udaf::arrow::array::{ArrayRef, Int64Array};
//!
//! /// The result for the first and the last of three numbers.
//! fn outer(function: &AggregateFunction, numbers: [i64; 3]) -> Result<Value> {
//!     let column: ArrayRef = Arc::new(Int64Array::from(numbers.to_vec()));
//!     let call = function.bind(&[Operand::column("x", column.data_type().clone())])?;
//!     let mut groups = call.accumulator();
//!     groups.grow(2)?;
//!     groups.reduce(&[column], Groups::Each(&[0, 1, 0]), None)?;
//!     value::read(&groups.finish(0..2)?, 0)
//! }
//! ```
//!
//! [`AggregateFunction::bind`]: crate::AggregateFunction::bind

#[doc(inline)]
pub use udaf_core::engine::*;
#[cfg(feature = "grouping")]
#[doc(inline)]
pub use udaf_runtime::{GroupedCall, Grouping, TakenAs};
