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
use udaf_core::engine::types::cast_exactly;
use udaf_core::{Result, error};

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
    filters: Vec<usize>,
    outputs: Vec<usize>,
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
        let mut needed = vec![false; scope.slots.len()];
        outputs.iter().chain(&filters).for_each(|&slot| needed[slot] = true);
        let mut located = Vec::new();
        // A slot depends only on earlier ones.
        for (index, slot) in scope.slots.iter().enumerate().rev() {
            if !needed[index] {
                continue;
            }
            match (locate(slot)?, &slot.rule) {
                (Some(column), _) => located.push((index, column)),
                (_, Rule::Call(_, arguments)) => {
                    arguments.iter().for_each(|&argument| needed[argument] = true)
                }
                (_, Rule::Cast(inner) | Rule::Member(inner, _) | Rule::Ordered(inner, _)) => {
                    needed[*inner] = true
                }
                (_, Rule::Source(_) | Rule::Constant(_)) => {}
            }
        }
        let needs = vec![Need::Plain; located.len()];
        let (given, columns) = located.into_iter().rev().unzip();
        Ok(Self { slots: scope.slots.clone(), given, columns, needs, filters, outputs })
    }

    /// Asks for no more of each column than its output needs, unless something is computed from it.
    pub(super) fn needing(mut self, need_of_output: impl Fn(usize) -> Need) -> Self {
        let mut is_operand = vec![false; self.slots.len()];
        for slot in &self.slots {
            match &slot.rule {
                Rule::Call(_, arguments) => {
                    arguments.iter().for_each(|&own| is_operand[own] = true)
                }
                Rule::Cast(inner) | Rule::Member(inner, _) | Rule::Ordered(inner, _) => {
                    is_operand[*inner] = true
                }
                Rule::Source(_) | Rule::Constant(_) => {}
            }
        }
        self.filters.iter().for_each(|&filter| is_operand[filter] = true);
        for (need, &slot) in
            self.needs.iter_mut().zip(&self.given).filter(|(_, slot)| !is_operand[**slot])
        {
            let outputs = (0..self.outputs.len()).filter(|&output| self.outputs[output] == slot);
            *need = outputs.map(&need_of_output).min().unwrap_or(Need::Plain);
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
        for &filter in &self.filters {
            let condition = cast_exactly(&values.get(filter)?, &DataType::Boolean)?;
            let predicate = FilterBuilder::new(condition.as_boolean()).optimize().build();
            for column in values.known.iter_mut().flatten() {
                *column = predicate.filter(column)?;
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
            Rule::Constant(value) => take(value, &UInt32Array::from_value(0, self.rows), None)?,
            Rule::Call(function, arguments) => {
                let arguments: Vec<_> =
                    arguments.iter().map(|&argument| self.get(argument)).collect::<Result<_>>()?;
                function.evaluate(&arguments, self.rows)?
            }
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
