//! A value comes back as it went in. Kernels see every instant in UTC and every enum with its
//! position, so a result is given its argument's zone and an enum's label afterwards.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, make_array};
use arrow_schema::{DataType, Field};

use crate::Result;
use crate::types::{Variables, children, label_type, map_children};

/// The first zone that a type holds.
pub(crate) fn zone_of(own: &DataType) -> Option<&Arc<str>> {
    match own {
        DataType::Timestamp(_, zone) => zone.as_ref(),
        DataType::Dictionary(_, values) => zone_of(values),
        _ => children(own).iter().find_map(|child| zone_of(child.data_type())),
    }
}

impl Variables {
    /// A declared result as its caller gets it. `zone` is for instants that no variable brings.
    pub(crate) fn restored(&self, declared: &Field, zone: Option<&Arc<str>>) -> Field {
        let own = match (self.assigned(declared.data_type()), declared.data_type()) {
            (Some((widened, given)), _) => as_given(widened, given),
            (None, DataType::Timestamp(unit, Some(own))) => {
                DataType::Timestamp(*unit, Some(Arc::clone(zone.unwrap_or(own))))
            }
            (None, other) => map_children(other, |child| self.restored(child, zone)),
        };
        declared.clone().with_data_type(own)
    }
}

fn as_given(widened: &DataType, given: &DataType) -> DataType {
    match (widened, label_type(widened)) {
        (_, Some(label)) => label.clone(),
        (DataType::Timestamp(unit, Some(own)), _) => {
            DataType::Timestamp(*unit, Some(Arc::clone(zone_of(given).unwrap_or(own))))
        }
        _ => {
            let mut parts = children(given).iter().map(|child| child.data_type());
            map_children(widened, |child| {
                let given = parts.next().unwrap_or(child.data_type());
                child.clone().with_data_type(as_given(child.data_type(), given))
            })
        }
    }
}

/// A kernel's results in their [`restored`](Variables::restored) type. No value is copied.
pub(crate) fn restore(array: ArrayRef, to: &DataType) -> Result<ArrayRef> {
    if array.data_type() == to {
        return Ok(array);
    }
    if label_type(array.data_type()).is_some() {
        return Ok(Arc::clone(array.as_struct().column(1)));
    }
    let inside = match to {
        DataType::Map(entry, _) => std::slice::from_ref(entry),
        other => children(other),
    };
    let data = array.to_data();
    let parts = data.child_data().iter().zip(inside);
    let parts =
        parts.map(|(part, to)| Ok(restore(make_array(part.clone()), to.data_type())?.to_data()));
    let parts = parts.collect::<Result<_>>()?;
    Ok(make_array(data.into_builder().data_type(to.clone()).child_data(parts).build()?))
}
