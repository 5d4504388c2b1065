//! DISTINCT and ORDER BY for any aggregate.
//!
//! A buffer keeps its group's rows, and the aggregate sees them only at the end. So buffers merge
//! in any order, spill and store like any other, at the price of memory in proportion to the rows.

use std::cmp::Ordering;
use std::collections::HashSet;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, ListArray};
use arrow_schema::{DataType, Field, Fields, SortOptions};

use crate::aggregate::Other;
use crate::column::Heap;
use crate::kernel::Logic;
use crate::kernel::rows::{Groups, Targets};
use crate::types::nested::Offsets;
use crate::types::nested::struct_array;
use crate::types::{tuple_field_name, widened};
use crate::value::{self, Value, heap_size_of};
use crate::{Accumulator, Result, error};

pub(crate) struct Collected {
    /// Has no groups: each finish starts from a copy.
    inner: Accumulator,
    argument_types: Vec<DataType>,
    /// The arguments, then the sort keys.
    row: Fields,
    order: Vec<SortOptions>,
    distinct: bool,
}

#[derive(Clone, Default)]
pub(crate) struct Collection {
    /// The rows, one after another.
    values: Vec<Value>,
    /// How many values were left when repeats were last dropped.
    unique: usize,
}

pub(crate) fn row_of<'a>(types: impl Iterator<Item = &'a DataType>) -> Fields {
    let field = |(index, data_type)| Field::new(tuple_field_name(index), widened(data_type), true);
    types.enumerate().map(field).collect()
}

pub(crate) fn buffer_of(row: &Fields) -> Fields {
    vec![Field::new("rows", DataType::List(element_of(row)), false)].into()
}

fn element_of(row: &Fields) -> Arc<Field> {
    Arc::new(Field::new("item", DataType::Struct(row.clone()), false))
}

impl Collected {
    pub(crate) fn new(
        inner: Accumulator,
        argument_types: &[DataType],
        order: &[(DataType, SortOptions)],
        distinct: bool,
    ) -> Self {
        let keys = order.iter().map(|(data_type, _)| data_type);
        let plain = |data_type: &DataType| match data_type {
            DataType::Dictionary(_, values) => values.as_ref().clone(),
            other => other.clone(),
        };
        Self {
            inner,
            argument_types: argument_types.iter().map(plain).collect(),
            row: row_of(argument_types.iter().chain(keys)),
            order: order.iter().map(|(_, options)| *options).collect(),
            distinct,
        }
    }

    pub(crate) fn row(&self) -> &Fields {
        &self.row
    }

    /// Drops repeats whenever the rows have doubled, which keeps both time and memory linear.
    fn tidy(&self, collection: &mut Collection) {
        if self.distinct && collection.values.len() >= 2 * collection.unique.max(16) {
            let mut seen = HashSet::new();
            let rows = collection.values.chunks(self.row.len());
            collection.values = rows.filter(|row| seen.insert(*row)).flatten().cloned().collect();
            collection.unique = collection.values.len();
        }
    }

    fn compare(&self, left: &[Value], right: &[Value]) -> Ordering {
        let keys = left.iter().zip(right).skip(self.argument_types.len());
        let mut orderings = keys.zip(&self.order).map(|((left, right), options)| {
            let reversed = if left.is_null() || right.is_null() {
                !options.nulls_first
            } else {
                options.descending
            };
            if reversed { right.cmp(left) } else { left.cmp(right) }
        });
        orderings.find(|ordering| ordering.is_ne()).unwrap_or(Ordering::Equal)
    }
}

fn columns<'a>(
    types: impl Iterator<Item = &'a DataType>,
    rows: &[&[Value]],
) -> Result<Vec<ArrayRef>> {
    let column = |(index, data_type)| {
        value::build(data_type, &rows.iter().map(|row| &row[index]).collect::<Vec<&Value>>())
    };
    types.enumerate().map(column).collect()
}

impl Logic for Collected {
    type Buffer = Box<Collection>;
    const HEAP: Heap = Heap::Deep;

    fn zero(&self) -> Result<Self::Buffer> {
        Ok(Box::default())
    }

    fn reduce(&self, arguments: &[ArrayRef], targets: impl Targets<Self::Buffer>) -> Result<()> {
        targets.each(|collection, row| {
            for column in arguments {
                collection.values.push(value::read(column, row)?);
            }
            self.tidy(collection);
            Ok(())
        })
    }

    fn merge(&self, collection: &mut Self::Buffer, other: Other<'_, Self::Buffer>) -> Result<()> {
        collection.values.extend_from_slice(&other.shared().values);
        self.tidy(collection);
        Ok(())
    }

    fn finish(&self, collections: &mut [Self::Buffer]) -> Result<ArrayRef> {
        let mut rows = Vec::new();
        let mut groups = Vec::new();
        for (group, collection) in (0..).zip(collections.iter()) {
            let mut own: Vec<&[Value]> = collection.values.chunks(self.row.len()).collect();
            own.sort_by(|left, right| self.compare(left, right));
            if self.distinct {
                let mut seen = HashSet::new();
                own.retain(|row| seen.insert(&row[..self.argument_types.len()]));
            }
            rows.append(&mut own);
            groups.resize(rows.len(), group);
        }
        let mut inner = self.inner.copy(0..0);
        inner.grow(collections.len())?;
        inner.reduce(&columns(self.argument_types.iter(), &rows)?, Groups::Each(&groups), None)?;
        inner.finish(0..collections.len())
    }

    fn encode(&self, collections: &[Self::Buffer]) -> Result<ArrayRef> {
        let mut offsets = Offsets::default();
        let mut rows = Vec::new();
        for collection in collections {
            offsets.push(collection.values.len() / self.row.len())?;
            rows.extend(collection.values.chunks(self.row.len()));
        }
        let types = self.row.iter().map(|field| field.data_type());
        let elements = struct_array(&self.row, columns(types, &rows)?, None, rows.len())?;
        let lists = ListArray::try_new(element_of(&self.row), offsets.finish(), elements, None)?;
        struct_array(&buffer_of(&self.row), vec![Arc::new(lists)], None, collections.len())
    }

    fn decode(&self, encoded: &ArrayRef) -> Result<Vec<Self::Buffer>> {
        let lists = encoded
            .as_struct_opt()
            .and_then(|buffers| buffers.columns().first()?.as_list_opt::<i32>());
        let unreadable = || error!(State, "the buffers do not hold this call's rows");
        let lists = lists.ok_or_else(unreadable)?;
        let rows = lists
            .values()
            .as_struct_opt()
            .filter(|rows| rows.num_columns() == self.row.len())
            .ok_or_else(unreadable)?;
        let collection = |bounds: &[i32]| {
            let cells = (bounds[0]..bounds[1]).flat_map(|row| {
                rows.columns().iter().map(move |column| value::read(column, row as usize))
            });
            Ok(Box::new(Collection { values: cells.collect::<Result<_>>()?, unique: 0 }))
        };
        lists.offsets().windows(2).map(collection).collect()
    }

    fn heap_size(collection: &Self::Buffer) -> usize {
        size_of::<Collection>() + heap_size_of(&collection.values)
    }
}
