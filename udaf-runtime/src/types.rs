//! Column types, where inputs that differ have to meet.

use arrow_array::{Array, ArrayRef};
use arrow_schema::{DataType, Field};
use udaf_core::__private::types::{
    cast_exactly, children, conform, list_element, map_children, type_name, widened, widens_to,
};
use udaf_core::{Result, error};

/// The layout in which a few rows hold only their own bytes: no dictionaries and no views.
pub(crate) fn plain_type(data_type: &DataType) -> DataType {
    match data_type {
        DataType::Dictionary(_, values) => plain_type(values),
        DataType::RunEndEncoded(_, values) => plain_type(values.data_type()),
        DataType::LargeUtf8 | DataType::Utf8View => DataType::Utf8,
        DataType::LargeBinary | DataType::BinaryView => DataType::Binary,
        other => {
            map_children(other, |child| child.clone().with_data_type(plain_type(child.data_type())))
        }
    }
}

/// The narrowest type that holds the values of both.
pub(crate) fn common_type(left: &DataType, right: &DataType) -> Option<DataType> {
    match (left, right) {
        _ if left == right => Some(left.clone()),
        (DataType::Null, other) | (other, DataType::Null) => Some(other.clone()),
        (DataType::Struct(left), DataType::Struct(right)) => {
            let mut fields: Vec<Field> =
                left.iter().map(|field| field.as_ref().clone().with_nullable(true)).collect();
            for field in right {
                match fields.iter_mut().find(|known| known.name() == field.name()) {
                    Some(known) => {
                        known.set_data_type(common_type(known.data_type(), field.data_type())?)
                    }
                    None => fields.push(field.as_ref().clone().with_nullable(true)),
                }
            }
            Some(DataType::Struct(fields.into()))
        }
        _ if list_element(left).is_some() && list_element(right).is_some() => {
            Some(DataType::new_list(
                common_type(children(left)[0].data_type(), children(right)[0].data_type())?,
                true,
            ))
        }
        _ => match (widened(left), widened(right)) {
            (DataType::Timestamp(left, zone), DataType::Timestamp(right, other))
                if zone == other =>
            {
                Some(DataType::Timestamp(left.max(right), zone))
            }
            (left, right) if widens_to(&left, &right) => Some(right),
            (left, right) => widens_to(&right, &left).then_some(left),
        },
    }
}

/// The column in exactly this type, which its own must widen to.
pub(crate) fn coerce(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    let conformed = conform(array, to)?;
    let coerced = cast_exactly(&conformed, to)?;
    let is_coarser = matches!((conformed.data_type(), to), (DataType::Timestamp(from, _), DataType::Timestamp(to, _)) if to < from);
    if is_coarser && cast_exactly(&coerced, conformed.data_type())?.to_data() != conformed.to_data()
    {
        return Err(error!(Data, "a timestamp is too fine for the type {}", type_name(to)));
    }
    Ok(coerced)
}
