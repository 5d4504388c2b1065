//! The Arrow types in which a call's arguments are read. A `numeric` does not say its scale.

use udaf::Result;
use udaf::arrow::datatypes::{DataType, Field};
use udaf::engine::types::{DECIMAL_DIGITS, children, map_children};
use udaf::engine::{Operand, find_column};

/// What a `numeric` is read as where any scale will do, as in DuckDB.
pub(crate) const USUAL_DECIMAL: DataType = DataType::Decimal128(DECIMAL_DIGITS, 18);

pub(crate) fn columns(types: &[DataType]) -> Vec<Operand> {
    let column =
        |(own, number): (&DataType, usize)| Operand::column(format!("${number}"), own.clone());
    types.iter().zip(1..).map(column).collect()
}

/// The types with each `numeric` as the function takes it. `declared` says what it takes of some.
pub(crate) fn settle(
    given: &[DataType],
    is_exact: bool,
    declared: impl Fn(&[Operand]) -> Result<Vec<DataType>>,
) -> Result<Vec<DataType>> {
    // A decimal with no places fits every scale.
    let whole = DataType::Decimal128(DECIMAL_DIGITS, 0);
    let declared = declared(&columns(given)).or_else(|error| {
        let given: Vec<_> = given.iter().map(|own| with_decimals(own, &whole)).collect();
        declared(&columns(&given)).map_err(|_| error)
    })?;
    let refined = |(at, own)| {
        declared.get(at).map_or_else(|| DataType::clone(own), |to| refine(own, to, is_exact))
    };
    Ok(given.iter().enumerate().map(refined).collect())
}

fn with_decimals(own: &DataType, decimal: &DataType) -> DataType {
    if own.is_decimal() {
        return decimal.clone();
    }
    map_children(own, |child| {
        child.clone().with_data_type(with_decimals(child.data_type(), decimal))
    })
}

fn refine(own: &DataType, declared: &DataType, is_exact: bool) -> DataType {
    match declared {
        _ if own.is_decimal() && declared.is_decimal() => declared.clone(),
        _ if own.is_decimal() && declared.is_floating() && !is_exact => DataType::Float64,
        _ => {
            let names: Vec<&str> =
                children(declared).iter().map(|field| field.name().as_str()).collect();
            let mut positions = 0..;
            map_children(own, |child| {
                let position = positions.next();
                let position = find_column(child.name(), &names).ok().flatten().or(position);
                let to = position.and_then(|at| children(declared).get(at));
                let refined = to.map(|to| refine(child.data_type(), to.data_type(), is_exact));
                Field::new(child.name(), refined.unwrap_or_else(|| child.data_type().clone()), true)
            })
        }
    }
}
