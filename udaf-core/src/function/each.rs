//! Any aggregate, element by element over arrays.
//!
//! A group's buffer is an accumulator of the aggregate, whose own groups are the positions.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, ListArray, UInt32Array};
use arrow_schema::{DataType, Field, FieldRef, Fields};
use arrow_select::concat::concat;
use arrow_select::take::take;

use super::bound::BoundAggregate;
use super::{AggregateFunction, Form, Overload};
use crate::aggregate::Other;
use crate::column::Heap;
use crate::kernel::rows::{Groups, Targets};
use crate::kernel::slots::Slot;
use crate::kernel::{self, Logic};
use crate::types::nested::{Offsets, struct_array};
use crate::types::{children, list_element};
use crate::{Accumulator, Result, Signature, error};

impl AggregateFunction {
    /// The function `f_each`, which takes an array for each argument, and gives an array with this
    /// aggregate's result for each position. Arrays of different lengths are an error.
    ///
    /// A registry has it already. Add it to one to get its own `_state` and `_merge` too.
    #[must_use]
    pub fn each(&self) -> Self {
        let over_arrays = |overload: &Arc<Overload>| {
            let alone = vec![Arc::clone(overload)];
            Arc::new(over_arrays(Self { overloads: alone, form: Form::Plain, ..self.clone() }))
        };
        // An aggregate of no arguments keeps its overload, and refuses each call.
        let has_arguments = self.signatures().any(|own| !own.input.is_empty());
        let overloads = self.overloads.iter();
        let overloads = overloads.filter(|own| !own.signature.input.is_empty() || !has_arguments);
        let name = &self.name;
        Self::of_overloads(overloads.map(over_arrays).collect())
            .renamed(&format!("{name}_each"))
            .documented(&format!("`{name}` of each position of some arrays."))
    }
}

fn list_of(element: Field) -> DataType {
    DataType::List(Arc::new(element.with_name("item")))
}

/// `inner` has one overload.
fn over_arrays(inner: AggregateFunction) -> Overload {
    let Overload { signature: own, .. } = &*inner.overloads[0];
    let array = |field: &FieldRef| {
        Field::new(field.name(), list_of(Field::new("", field.data_type().clone(), true)), false)
    };
    let elements = list_of(Field::new("", own.buffer_type(), false));
    let name = format!("{}_each", own.name);
    let signature = Signature {
        input: own.input.iter().map(array).collect(),
        takes_row: false,
        buffer: vec![Field::new("elements", elements, true)].into(),
        output: Field::new(&name, list_of(own.output.clone()), false),
        retracts: false,
        name,
        ..own.clone()
    };
    let overload = Overload::clone(&inner.overloads[0]);
    let kernel = move |settled: &Signature, constants: &[ArrayRef]| {
        if settled.input.is_empty() {
            return Err(error!(Plan, "an aggregate of no arguments has no elements to go over"));
        }
        let elements = settled.input.iter().map(|array| {
            Field::new(array.name(), children(array.data_type())[0].data_type().clone(), true)
        });
        Ok(kernel::new(Each {
            inner: inner.bind_settled(&elements.collect(), constants)?,
            buffer: settled.buffer.clone(),
            output: settled.output.data_type().clone(),
        }))
    };
    Overload {
        signature,
        kernel: Arc::new(kernel),
        slot_bytes: Slot::bytes::<Positions>(),
        family: None,
        unsorted: None,
        ..overload
    }
}

struct Each {
    inner: Arc<BoundAggregate>,
    buffer: Fields,
    output: DataType,
}

#[derive(Default)]
struct Positions {
    /// None until the first array gives the length.
    buffers: Option<Box<Accumulator>>,
    /// Between the two passes over a batch, its rows in that batch.
    rows: Vec<usize>,
}

impl Clone for Positions {
    fn clone(&self) -> Self {
        let copy = |own: &Accumulator| Box::new(own.copy(0..own.group_count()));
        Self { buffers: self.buffers.as_deref().map(copy), rows: Vec::new() }
    }
}

fn check_length(earlier: usize, length: usize) -> Result<()> {
    if earlier == length {
        return Ok(());
    }
    Err(error!(Data, "its arrays differ in length: one has {earlier} elements, and one {length}"))
}

impl Each {
    fn add(&self, positions: &mut Positions, arrays: &[&ListArray], rows: &[usize]) -> Result<()> {
        let buffers = match &mut positions.buffers {
            Some(buffers) => buffers,
            empty => {
                let mut zeros = self.inner.accumulator();
                zeros.grow(arrays[0].value_length(rows[0]) as usize)?;
                empty.insert(Box::new(zeros))
            }
        };
        let length = buffers.group_count();
        let elements = |array: &&ListArray| {
            rows.iter()
                .try_for_each(|&row| check_length(length, array.value_length(row) as usize))?;
            let start = |row: &usize| array.value_offsets()[*row] as usize;
            let (first, count) = (start(&rows[0]), rows.len() * length);
            if start(&rows[rows.len() - 1]) + length == first + count {
                return Ok(array.values().slice(first, count));
            }
            let places =
                rows.iter().map(start).flat_map(|start| start as u32..(start + length) as u32);
            Ok(take(array.values(), &UInt32Array::from_iter_values(places), None)?)
        };
        let elements = arrays.iter().map(elements).collect::<Result<Vec<_>>>()?;
        let targets = (0..length as u32).collect::<Vec<_>>().repeat(rows.len());
        buffers.reduce(&elements, Groups::Each(&targets), None)
    }

    /// One list for each part. `empty` gives the type of the elements, if there are none.
    fn lists(
        data_type: &DataType,
        parts: Vec<Option<ArrayRef>>,
        empty: ArrayRef,
    ) -> Result<ListArray> {
        let mut offsets = Offsets::default();
        parts.iter().try_for_each(|part| offsets.push(part.as_ref().map_or(0, |own| own.len())))?;
        let all: Vec<&dyn Array> =
            parts.iter().flatten().chain([&empty]).map(AsRef::as_ref).collect();
        let element = list_element(data_type).expect("the type is a list");
        let nulls =
            parts.iter().any(Option::is_none).then(|| parts.iter().map(Option::is_some).collect());
        Ok(ListArray::try_new(Arc::clone(element), offsets.finish(), concat(&all)?, nulls)?)
    }
}

impl Logic for Each {
    type Buffer = Positions;
    const HEAP: Heap = Heap::Deep;

    fn zero(&self) -> Result<Positions> {
        Ok(Positions::default())
    }

    /// The rows are sorted out first, so that each group's go to the aggregate in one call.
    fn reduce(&self, arguments: &[ArrayRef], mut targets: impl Targets<Positions>) -> Result<()> {
        let arrays: Vec<&ListArray> = arguments.iter().map(|own| own.as_list()).collect();
        targets.borrowed().each(|positions, row| {
            positions.rows.push(row);
            Ok(())
        })?;
        targets.each(|positions, _| match std::mem::take(&mut positions.rows) {
            rows if rows.is_empty() => Ok(()),
            rows => self.add(positions, &arrays, &rows),
        })
    }

    fn merge(&self, positions: &mut Positions, other: Other<'_, Positions>) -> Result<()> {
        let other = other.shared();
        let (Some(own), Some(theirs)) = (&mut positions.buffers, &other.buffers) else {
            positions.buffers = positions.buffers.take().or_else(|| other.clone().buffers);
            return Ok(());
        };
        check_length(own.group_count(), theirs.group_count())?;
        (0..own.group_count()).try_for_each(|position| own.merge_shared(position, theirs, position))
    }

    fn finish(&self, groups: &mut [Positions]) -> Result<ArrayRef> {
        let empty = self.inner.accumulator().finish(0..0)?;
        let results = groups.iter_mut().map(|positions| match &mut positions.buffers {
            Some(buffers) => buffers.finish(0..buffers.group_count()).map(Some),
            None => Ok(Some(Arc::clone(&empty))),
        });
        Ok(Arc::new(Self::lists(&self.output, results.collect::<Result<_>>()?, empty)?))
    }

    fn encode(&self, groups: &[Positions]) -> Result<ArrayRef> {
        let encode = |buffers: &Accumulator| buffers.encode(0..buffers.group_count());
        let parts = groups.iter().map(|own| own.buffers.as_deref().map(encode).transpose());
        let (parts, empty) = (parts.collect::<Result<_>>()?, encode(&self.inner.accumulator())?);
        let lists = Self::lists(self.buffer[0].data_type(), parts, empty)?;
        struct_array(&self.buffer, vec![Arc::new(lists)], None, groups.len())
    }

    fn decode(&self, encoded: &ArrayRef) -> Result<Vec<Positions>> {
        let empty = self.inner.accumulator();
        let decode = |elements: Option<ArrayRef>| {
            let buffers = elements.map(|own| empty.decode(&own).map(Box::new)).transpose()?;
            Ok(Positions { buffers, rows: Vec::new() })
        };
        list_field(encoded, "elements")?.iter().map(decode).collect()
    }

    fn heap_size(positions: &Positions) -> usize {
        positions.buffers.as_deref().map_or(0, Accumulator::total_size)
    }
}

/// A field of encoded buffers that is a list.
pub(super) fn list_field<'a>(encoded: &'a ArrayRef, name: &str) -> Result<&'a ListArray> {
    let field = encoded.as_struct_opt().and_then(|buffers| buffers.column_by_name(name));
    let lists = field.and_then(|field| field.as_list_opt());
    lists.ok_or_else(|| error!(State, "the buffers have no list `{name}`"))
}
