//! When two results count as the same.

use std::rc::Rc;

use arrow_array::ArrayRef;
use arrow_schema::DataType;

use crate::column::decode;
use crate::types::children;
use crate::{Column, Result, Signature, Value, value};

/// Compares two arrays of one row.
pub(super) type Equality = Rc<dyn Fn(&ArrayRef, &ArrayRef) -> Result<bool>>;

pub(super) fn given<T: Column>(are_equal: impl Fn(&T, &T) -> bool + 'static) -> Equality {
    Rc::new(move |left, right| Ok(are_equal(&decode(left)?[0], &decode(right)?[0])))
}

/// How far floats may differ on small rows, as a share of their size.
pub(super) fn tolerance(signature: &Signature) -> f64 {
    let is_single = |data_type: &DataType| holds(data_type, &|inner| *inner == DataType::Float32);
    if is_single(&signature.buffer_type()) || is_single(signature.output.data_type()) {
        1e-3
    } else {
        1e-9
    }
}

/// Whether a type, or one inside it, passes the test.
pub(super) fn holds(data_type: &DataType, test: &dyn Fn(&DataType) -> bool) -> bool {
    test(data_type) || children(data_type).iter().any(|child| holds(child.data_type(), test))
}

pub(super) fn are_within(left: &ArrayRef, right: &ArrayRef, tolerance: f64) -> Result<bool> {
    Ok(left == right || are_close(&value::read(left, 0)?, &value::read(right, 0)?, tolerance))
}

pub(super) fn are_close(left: &Value, right: &Value, tolerance: f64) -> bool {
    let close = |left, right| are_close(left, right, tolerance);
    match (left, right) {
        // The floor of one keeps a result near zero from being held to its own tiny size.
        (Value::Float(left), Value::Float(right)) if left.is_finite() && right.is_finite() => {
            (left - right).abs() <= tolerance * left.abs().max(right.abs()).max(1.0)
        }
        (Value::List(left), Value::List(right)) | (Value::Struct(left), Value::Struct(right)) => {
            left.len() == right.len()
                && left.iter().zip(right).all(|(left, right)| close(left, right))
        }
        (Value::Map(left), Value::Map(right)) => {
            left.len() == right.len()
                && left
                    .iter()
                    .zip(right)
                    .all(|(left, right)| left.0 == right.0 && close(&left.1, &right.1))
        }
        _ => left == right,
    }
}
