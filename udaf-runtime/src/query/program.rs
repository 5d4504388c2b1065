//! Computes some slots of a scope for one batch.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BooleanArray, UInt32Array};
use arrow_buffer::BooleanBuffer;
use arrow_schema::{DataType, Field};
use arrow_select::filter::FilterBuilder;
use arrow_select::nullif::nullif;
use arrow_select::take::take;
use udaf_core::__runtime::names::quote;
use udaf_core::engine::BoundScalar;
use udaf_core::engine::types::cast_exactly;
use udaf_core::{Result, error};

use super::entries::UsedEntries;
use super::scope::{RowValue, Rule, Scope};
use crate::batch::{Batch, Need, plain_type};
use crate::source::Role;
use crate::types::coerce;

pub(crate) struct Program {
    slots: Vec<RowValue>,
    /// The slot of each column that a batch brings.
    given: Vec<usize>,
    /// Where each of those columns is in the input.
    pub(crate) columns: Vec<usize>,
    /// What is needed of each.
    pub(crate) needs: Vec<Need>,
    /// Each filter, and for each slot whether it is read after that.
    filters: Vec<(usize, Vec<bool>)>,
    outputs: Vec<usize>,
}

/// The slots that a rule reads. They are all earlier than its own.
fn operands(rule: &Rule) -> &[usize] {
    match rule {
        Rule::Call(_, arguments) => arguments,
        Rule::Cast(inner) | Rule::Member(inner, _) | Rule::Ordered(inner, _) => {
            std::slice::from_ref(inner)
        }
        Rule::Source(_) | Rule::Constant(_) => &[],
    }
}

/// For each slot, whether it is one of these or leads to one. The walk stops at those that are given.
fn leading_to<'a>(
    slots: &[RowValue],
    wanted: impl Iterator<Item = &'a usize>,
    mut is_given: impl FnMut(usize) -> Result<bool>,
) -> Result<Vec<bool>> {
    let mut leads = vec![false; slots.len()];
    wanted.for_each(|&slot| leads[slot] = true);
    for (index, slot) in slots.iter().enumerate().rev() {
        if leads[index] && !is_given(index)? {
            operands(&slot.rule).iter().for_each(|&operand| leads[operand] = true);
        }
    }
    Ok(leads)
}

impl Program {
    /// Reads the source's columns, and applies the scope's filters.
    pub(crate) fn over_rows(scope: &Scope, outputs: Vec<usize>) -> Result<Self> {
        Self::new(scope, outputs, scope.filters.clone(), |slot| {
            if let Rule::Source(column) = slot.rule { Ok(Some(column)) } else { Ok(None) }
        })
    }

    /// `locate` gives the input's column for a slot, or none if the slot is to be computed.
    pub(super) fn new(
        scope: &Scope,
        outputs: Vec<usize>,
        filters: Vec<usize>,
        locate: impl Fn(&RowValue) -> Result<Option<usize>>,
    ) -> Result<Self> {
        let mut located = Vec::new();
        leading_to(&scope.slots, outputs.iter().chain(&filters), |slot| {
            let column = locate(&scope.slots[slot])?;
            located.extend(column.map(|column| (slot, column)));
            Ok(column.is_some())
        })?;
        let needs = vec![Need::Plain; located.len()];
        let (given, columns) = located.into_iter().rev().unzip();
        let with_later_reads = |at: usize| {
            let later = outputs.iter().chain(&filters[at + 1..]);
            Ok((filters[at], leading_to(&scope.slots, later, |_| Ok(false))?))
        };
        let filters = (0..filters.len()).map(with_later_reads).collect::<Result<_>>()?;
        Ok(Self { slots: scope.slots.clone(), given, columns, needs, filters, outputs })
    }

    /// Asks for no more of each column than its outputs need, and whatever is computed from it.
    pub(super) fn needing(mut self, need_of_output: impl Fn(usize) -> Need) -> Self {
        for (need, &slot) in self.needs.iter_mut().zip(&self.given) {
            let outputs = (0..self.outputs.len()).filter(|&output| self.outputs[output] == slot);
            let readers = self.slots.iter().filter(|own| operands(&own.rule).contains(&slot));
            let of_reader = |own: &RowValue| match own.rule {
                Rule::Call(..) => Need::Entries,
                _ => Need::Plain,
            };
            let as_filter = self.filters.iter().any(|(own, _)| *own == slot).then_some(Need::Plain);
            let needs = outputs.map(&need_of_output).chain(readers.map(of_reader)).chain(as_filter);
            *need = needs.min().unwrap_or(Need::Plain);
        }
        self
    }

    /// The columns that a batch brings.
    pub(crate) fn fields(&self) -> impl Iterator<Item = &Field> {
        self.given.iter().map(|&slot| &self.slots[slot].field)
    }

    pub(crate) fn roles(&self) -> impl Iterator<Item = Role> {
        self.given.iter().map(|&slot| self.slots[slot].role)
    }

    /// Each filter runs before whatever only later steps need, so it can guard a fallible function.
    pub(crate) fn run(&self, batch: Batch) -> Result<Batch> {
        let mut values =
            Values { slots: &self.slots, known: vec![None; self.slots.len()], rows: batch.rows };
        self.given
            .iter()
            .zip(batch.columns)
            .for_each(|(&slot, column)| values.known[slot] = Some(column));
        for (filter, read_after) in &self.filters {
            let condition = cast_exactly(&values.get(*filter)?, &DataType::Boolean)?;
            let predicate = FilterBuilder::new(condition.as_boolean()).optimize().build();
            for (known, &is_read) in values.known.iter_mut().zip(read_after) {
                let column = known.take().filter(|_| is_read);
                *known = column.map(|column| predicate.filter(&column)).transpose()?;
            }
            values.rows = predicate.count();
        }
        Ok(Batch {
            columns: self.outputs.iter().map(|&slot| values.get(slot)).collect::<Result<_>>()?,
            rows: values.rows,
        })
    }
}

struct Values<'a> {
    slots: &'a [RowValue],
    known: Vec<Option<ArrayRef>>,
    rows: usize,
}

impl Values<'_> {
    fn get(&mut self, slot: usize) -> Result<ArrayRef> {
        if let Some(known) = &self.known[slot] {
            return Ok(Arc::clone(known));
        }
        let RowValue { field, rule, .. } = &self.slots[slot];
        let column = match rule {
            Rule::Source(_) => unreachable!("a batch brings the source's columns"),
            Rule::Constant(value) => repeated(value, self.rows)?,
            Rule::Call(function, arguments) => self.call(function, arguments)?,
            Rule::Member(parent, index) => {
                let parent = self.get(*parent)?;
                let parent = match parent.as_struct_opt() {
                    Some(_) => parent,
                    None => cast_exactly(&parent, &plain_type(parent.data_type()))?,
                };
                nullif(parent.as_struct().column(*index), &is_null(&parent))?
            }
            Rule::Ordered(inner, ordered) => ordered.convert(&self.get(*inner)?)?,
            Rule::Cast(inner) => cast(self.get(*inner)?, field)
                .map_err(|error| error.within(format_args!("column {}", quote(field.name()))))?,
        };
        Ok(Arc::clone(self.known[slot].insert(column)))
    }

    fn call(&mut self, function: &BoundScalar, arguments: &[usize]) -> Result<ArrayRef> {
        let slots = self.slots;
        let mut varying =
            arguments.iter().filter(|&&own| !matches!(slots[own].rule, Rule::Constant(_)));
        if let (Some(&only), None, false) = (varying.next(), varying.next(), function.is_volatile())
            && let Some(used) = UsedEntries::of(&self.get(only)?)?
        {
            let argument = |&own: &usize| match &slots[own].rule {
                Rule::Constant(value) => repeated(value, used.entries.len()),
                _ => Ok(Arc::clone(&used.entries)),
            };
            let arguments = arguments.iter().map(argument).collect::<Result<Vec<_>>>()?;
            let results = function.evaluate(&arguments, used.entries.len())?;
            return used.spread(results);
        }
        let arguments = arguments.iter().map(|&own| self.get(own)).collect::<Result<Vec<_>>>()?;
        function.evaluate(&arguments, self.rows)
    }
}

fn repeated(value: &ArrayRef, rows: usize) -> Result<ArrayRef> {
    Ok(take(value, &UInt32Array::from_value(0, rows), None)?)
}

fn is_null(array: &ArrayRef) -> BooleanArray {
    let nulls = array.nulls().map(|nulls| !nulls.inner());
    nulls.unwrap_or_else(|| BooleanBuffer::new_unset(array.len())).into()
}

fn cast(column: ArrayRef, field: &Field) -> Result<ArrayRef> {
    if !field.is_nullable() && column.logical_null_count() > 0 {
        return Err(error!(Data, "found a null, but the row's field is not an `Option`"));
    }
    if plain_type(column.data_type()) == plain_type(field.data_type()) {
        Ok(column)
    } else {
        coerce(&column, field.data_type())
    }
}
