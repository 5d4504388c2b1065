//! An aggregate that sorts its rows itself, by the argument that its author names.
//!
//! ```text
//! rows    kept until the end, so that buffers merge in any order
//! spans   what state values bring: folded buffers, each with its first and last key
//! ```
//!
//! At the end the rows are sorted, those between two spans are folded, and all is merged in order.

mod fold;
mod rows;

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, ListArray};
use arrow_schema::{DataType, Field, Fields};
use arrow_select::concat::concat;

use chrono::SubsecRound;

use self::fold::Running;
use self::rows::{Layout, Rows, has_nanoseconds};
use super::bound::BoundAggregate;
use super::each::list_field;
use super::{AggregateFunction, Overload};
use crate::aggregate::Other;
use crate::column::Heap;
use crate::kernel::rows::Targets;
use crate::kernel::slots::Slot;
use crate::kernel::{self, Logic};
use crate::types::nested::{Offsets, struct_array, struct_fields};
use crate::types::{children, widened, with_nulls_inside};
use crate::{Accumulator, Result, Signature, Value, error, names, value};

impl Overload {
    /// The overload that callers get for the one that its author wrote.
    pub(super) fn sorting(self) -> Self {
        let Some(by) = self.signature.sorted_by.clone() else { return self };
        let signature = outward(&self.signature, &by);
        let inward = Signature { ordered: true, ..self.signature.clone() };
        let unsorted = Arc::new(Self { signature: inward, ..self.clone() });
        let inner = AggregateFunction::of_overloads(vec![Arc::clone(&unsorted)]);
        let kernel = move |settled: &Signature, constants: &[ArrayRef]| {
            let key = names::find("argument", &by, &names::of_fields(&settled.input))?;
            let row = element_fields(&settled.buffer[0])?;
            Ok(kernel::new(Sorted {
                inner: inner.bind_settled(row, constants)?,
                layout: Layout::new(row, key, settled.takes_row)?,
                buffer: settled.buffer.clone(),
            }))
        };
        Self {
            signature,
            kernel: Arc::new(kernel),
            slot_bytes: Slot::bytes::<Held>(),
            unsorted: Some(unsorted),
            ..self
        }
    }
}

#[cfg(feature = "laws")]
impl AggregateFunction {
    /// With the author's own `merge`, which a sorted aggregate calls only for state values.
    pub(crate) fn as_written(&self) -> Self {
        let written = |own: &Arc<Overload>| Arc::clone(own.unsorted.as_ref().unwrap_or(own));
        Self { overloads: self.overloads.iter().map(written).collect(), ..self.clone() }
    }
}

fn outward(written: &Signature, by: &str) -> Signature {
    let loose = |name: &str, own: &DataType| Field::new(name, with_nulls_inside(own), true);
    let row: Fields = written.input.iter().map(|own| loose(own.name(), own.data_type())).collect();
    // A name that is no argument's is reported when a call is bound.
    let key = row.find(by).map_or(&DataType::Boolean, |(_, key)| key.data_type());
    let folded = Field::new("buffer", written.buffer_type(), false);
    let span = vec![loose("first", key), loose("last", key), folded].into();
    let list = |name, fields| {
        Field::new_list(name, Field::new_list_field(DataType::Struct(fields), false), false)
    };
    Signature {
        buffer: vec![list("rows", row), list("spans", span)].into(),
        ordered: false,
        retracts: false,
        ..written.clone()
    }
}

/// A sorted signature whose rows keep the nanoseconds of these arguments.
pub(super) fn with_rows_as_given<'a>(
    signature: &Signature,
    arguments: impl Iterator<Item = &'a DataType>,
) -> Signature {
    let Some(row) = signature.buffer.first().and_then(|rows| element_fields(rows).ok()) else {
        return signature.clone();
    };
    let as_given = |(own, given): (&Arc<Field>, &DataType)| {
        let is_finer = own.data_type().is_temporal() && has_nanoseconds(given);
        Field::clone(own).with_data_type(if is_finer {
            widened(given)
        } else {
            own.data_type().clone()
        })
    };
    let row = DataType::Struct(row.iter().zip(arguments).map(as_given).collect());
    let rows = Field::new_list("rows", Field::new_list_field(row, false), false);
    let buffer = [Arc::new(rows)].into_iter().chain(signature.buffer.iter().skip(1).cloned());
    Signature { buffer: buffer.collect(), ..signature.clone() }
}

fn element_fields(list: &Field) -> Result<&Fields> {
    struct_fields(children(list.data_type())[0].data_type())
}

struct Sorted {
    inner: Arc<BoundAggregate>,
    layout: Layout,
    buffer: Fields,
}

#[derive(Clone, Default)]
struct Held {
    rows: Rows,
    spans: Vec<Span>,
    was_finished: bool,
    running: Option<Box<Running>>,
}

#[derive(Clone)]
struct Span {
    first: Value,
    last: Value,
    /// It has one group.
    buffer: Arc<Accumulator>,
}

/// A span's key in the type in which it is stored. It only has to show an overlap, so it may lose
/// the nanoseconds that a row keeps.
fn stored_key(key: &Value, to: &DataType) -> Value {
    match key {
        _ if has_nanoseconds(to) => key.clone(),
        Value::Timestamp(own) => own.trunc_subsecs(6).into(),
        Value::Instant(own) => own.trunc_subsecs(6).into(),
        _ => key.clone(),
    }
}

impl Sorted {
    fn lists(&self, field: usize, counts: &[usize], columns: Vec<ArrayRef>) -> Result<ArrayRef> {
        let mut offsets = Offsets::default();
        counts.iter().try_for_each(|&count| offsets.push(count))?;
        let (list, count) = (&self.buffer[field], counts.iter().sum());
        let elements = struct_array(element_fields(list)?, columns, None, count)?;
        let element = Arc::clone(&children(list.data_type())[0]);
        Ok(Arc::new(ListArray::try_new(element, offsets.finish(), elements, None)?))
    }
}

impl Logic for Sorted {
    type Buffer = Held;
    const HEAP: Heap = Heap::Deep;

    fn zero(&self) -> Result<Held> {
        Ok(Held::default())
    }

    fn reduce(&self, arguments: &[ArrayRef], targets: impl Targets<Held>) -> Result<()> {
        let rows = self.layout.encode_arguments(arguments)?;
        targets.each(|held, row| held.rows.push(rows.row(row)))
    }

    fn merge(&self, held: &mut Held, other: Other<'_, Held>) -> Result<()> {
        let other = other.shared();
        held.rows.extend(&other.rows);
        held.spans.extend_from_slice(&other.spans);
        Ok(())
    }

    fn finish(&self, groups: &mut [Held]) -> Result<ArrayRef> {
        // If a row has come out of order, all are sorted again.
        if let [held] = groups
            && std::mem::replace(&mut held.was_finished, true)
            && let Ok(result) = self.finish_again(held)
        {
            return Ok(result);
        }
        self.fold(groups)?.0.finish(0..groups.len())
    }

    fn abridged(&self, groups: &[Held]) -> Result<Option<Vec<Held>>> {
        groups.iter().map(|held| self.abridge(held)).collect::<Result<_>>().map(Some)
    }

    fn encode(&self, groups: &[Held]) -> Result<ArrayRef> {
        let (columns, counts) = self.layout.decode(groups.iter().map(|own| &own.rows), false)?;
        let rows = self.lists(0, &counts, columns)?;

        let spans = || groups.iter().flat_map(|own| &own.spans);
        let key = element_fields(&self.buffer[1])?[0].data_type();
        let keys = |end: fn(&Span) -> &Value| {
            let keys: Vec<_> = spans().map(|span| stored_key(end(span), key)).collect();
            value::build(key, &keys.iter().collect::<Vec<_>>())
        };
        let none = self.inner.accumulator().encode(0..0);
        let buffers = spans().map(|span| span.buffer.encode(0..1)).chain([none]);
        let buffers = buffers.collect::<Result<Vec<_>>>()?;
        let buffers = concat(&buffers.iter().map(AsRef::as_ref).collect::<Vec<_>>())?;
        let counts: Vec<usize> = groups.iter().map(|own| own.spans.len()).collect();
        let columns = vec![keys(|span| &span.first)?, keys(|span| &span.last)?, buffers];
        struct_array(&self.buffer, vec![rows, self.lists(1, &counts, columns)?], None, groups.len())
    }

    fn encode_folded(&self, groups: &[Held]) -> Result<ArrayRef> {
        self.encode(&self.folded(groups)?)
    }

    fn decode(&self, encoded: &ArrayRef) -> Result<Vec<Held>> {
        let (rows, spans) = (list_field(encoded, "rows")?, list_field(encoded, "spans")?);
        let columns = |list: ArrayRef| match list.as_struct_opt() {
            Some(elements) => Ok(elements.columns().to_vec()),
            None => Err(error!(State, "the buffers are not those of a sorted aggregate")),
        };
        let empty = self.inner.accumulator();
        let held = |group: usize| {
            let mut held = Held::default();
            if rows.value_length(group) > 0 {
                let encoded = self.layout.encode(&columns(rows.value(group))?)?;
                encoded.iter().try_for_each(|row| held.rows.push(row))?;
            }
            if let [first, last, buffers] = &columns(spans.value(group))?[..] {
                for at in 0..first.len() {
                    let buffer = Arc::new(empty.decode(&buffers.slice(at, 1))?);
                    let (first, last) = (value::read(first, at)?, value::read(last, at)?);
                    held.spans.push(Span { first, last, buffer });
                }
            }
            Ok(held)
        };
        (0..encoded.len()).map(held).collect()
    }

    fn heap_size(held: &Held) -> usize {
        let spans = held.spans.iter().map(|span| size_of::<Span>() + span.buffer.total_size());
        let running = held.running.as_ref().map_or(0, |own| Self::heap_size(&own.abridged));
        held.rows.heap_size() + spans.sum::<usize>() + running
    }
}
