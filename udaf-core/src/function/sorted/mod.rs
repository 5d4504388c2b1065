//! An aggregate that sorts its rows itself, by the argument that its author names.
//!
//! ```text
//! rows    kept until the end, so that buffers merge in any order
//! spans   what state values bring: folded buffers, each with its first and last key
//! ```
//!
//! At the end the rows are sorted and folded into one more span, and the spans are merged in order.

mod rows;

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, ListArray};
use arrow_schema::{DataType, Field, Fields};
use arrow_select::concat::concat;

use self::rows::{Layout, Rows};
use super::bound::BoundAggregate;
use super::each::list_field;
use super::{AggregateFunction, Overload};
use crate::aggregate::Other;
use crate::column::Heap;
use crate::kernel::rows::{Groups, Targets};
use crate::kernel::slots::Slot;
use crate::kernel::{self, Logic};
use crate::types::nested::{Offsets, struct_array, struct_fields};
use crate::types::{children, format_cell, with_nulls_inside};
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
}

#[derive(Clone)]
struct Span {
    first: Value,
    last: Value,
    /// It has one group.
    buffer: Arc<Accumulator>,
}

/// The least and the greatest key of a group, if it has any.
type Extent = Option<(Value, Value)>;

impl Sorted {
    /// One of the author's buffers for each group.
    fn fold(&self, groups: &[Held]) -> Result<(Accumulator, Vec<Extent>)> {
        let (columns, counts) = self.layout.decode(groups.iter().map(|own| &own.rows), true)?;
        let (mut targets, mut extents) = (Vec::new(), Vec::new());
        for (group, count) in (0..).zip(counts) {
            let key = |row| value::read(&columns[self.layout.key], row);
            let start = targets.len();
            targets.resize(start + count, group);
            extents.push(if count > 0 {
                Some((key(start)?, key(start + count - 1)?))
            } else {
                None
            });
        }
        let mut of_rows = self.inner.accumulator();
        of_rows.grow(groups.len())?;
        of_rows.reduce(&columns, Groups::Each(&targets), None)?;
        if groups.iter().all(|own| own.spans.is_empty()) {
            return Ok((of_rows, extents));
        }

        let mut whole = self.inner.accumulator();
        whole.grow(groups.len())?;
        for (group, (held, extent)) in groups.iter().zip(&mut extents).enumerate() {
            let stored = held.spans.iter().map(|own| (&own.first, &own.last, &*own.buffer, 0));
            let own = extent.iter().map(|(first, last)| (first, last, &of_rows, group));
            let mut spans: Vec<_> = stored.chain(own).collect();
            spans.sort_by_key(|&(first, last, ..)| (first, last));
            if let Some([(a, b, ..), (c, d, ..)]) = spans.array_windows().find(|[x, y]| x.1 >= y.0)
            {
                return Err(self.overlap([a, b, c, d])?);
            }
            spans.iter().try_for_each(|&(.., buffer, at)| whole.merge_shared(group, buffer, at))?;
            *extent = spans.first().zip(spans.last()).map(|(x, y)| (x.0.clone(), y.1.clone()));
        }
        Ok((whole, extents))
    }

    fn overlap(&self, ends: [&Value; 4]) -> Result<crate::Error> {
        let key = &element_fields(&self.buffer[0])?[self.layout.key];
        let ends = value::build(key.data_type(), &ends)?;
        let [a, b, c, d] = [0, 1, 2, 3].map(|end| format_cell(&ends, end));
        Ok(error!(
            State,
            "two state values overlap in {}: one is from {a} to {b}, and one from {c} to {d}; make \
             one state from the rows of both",
            names::quote(key.name())
        ))
    }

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
        self.fold(groups)?.0.finish(0..groups.len())
    }

    fn encode(&self, groups: &[Held]) -> Result<ArrayRef> {
        let (columns, counts) = self.layout.decode(groups.iter().map(|own| &own.rows), false)?;
        let rows = self.lists(0, &counts, columns)?;

        let spans = || groups.iter().flat_map(|own| &own.spans);
        let key = element_fields(&self.buffer[1])?[0].data_type();
        let keys =
            |end: fn(&Span) -> &Value| value::build(key, &spans().map(end).collect::<Vec<_>>());
        let none = self.inner.accumulator().encode(0..0);
        let buffers = spans().map(|span| span.buffer.encode(0..1)).chain([none]);
        let buffers = buffers.collect::<Result<Vec<_>>>()?;
        let buffers = concat(&buffers.iter().map(AsRef::as_ref).collect::<Vec<_>>())?;
        let counts: Vec<usize> = groups.iter().map(|own| own.spans.len()).collect();
        let columns = vec![keys(|span| &span.first)?, keys(|span| &span.last)?, buffers];
        struct_array(&self.buffer, vec![rows, self.lists(1, &counts, columns)?], None, groups.len())
    }

    fn encode_folded(&self, groups: &[Held]) -> Result<ArrayRef> {
        let (buffers, extents) = self.fold(groups)?;
        let parts: Vec<u32> = (0..groups.len() as u32).collect();
        let buffers = buffers.split(&parts, &vec![1; groups.len()]);
        let folded = |(buffer, extent): (Accumulator, Extent)| {
            let span = extent.map(|(first, last)| Span { first, last, buffer: Arc::new(buffer) });
            Held { rows: Rows::default(), spans: span.into_iter().collect() }
        };
        self.encode(&buffers.into_iter().zip(extents).map(folded).collect::<Vec<_>>())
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
        held.rows.heap_size() + spans.sum::<usize>()
    }
}
