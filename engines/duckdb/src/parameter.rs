//! One parameter of an overload, and the values that reach it.
//!
//! DuckDB casts an argument before we see it, and rounds as it sees fit. So where its cast could
//! round, the parameter gets a type of ours: an alias, which only the casts listed here lead to.

use udaf::arrow::array::{Array, ArrayRef, AsArray};
use udaf::arrow::datatypes::{DataType, Int64Type, TimeUnit};
use udaf::engine::types::{
    DECIMAL_DIGITS, INT128, USUAL_DECIMAL, cast_exactly, children, convert_losslessly, enum_type,
    has_variables, holds, is_unread, list_element, map_children,
};
use udaf::engine::{Collation, Operand, error};
use udaf::{Error, ErrorKind, Result};

/// What DuckDB's own implicit casts to these types cost. It calls the cheapest overload.
const TO_DOUBLE: i64 = 104;
const TO_DECIMAL: i64 = 105;
/// Just under that of a cast to `TIMESTAMP_NS`, whose range is short.
const TO_TIMESTAMP: i64 = 118;

#[derive(Clone)]
pub(crate) struct Parameter {
    pub(crate) name: String,
    /// What the function is given. A variable here is DuckDB's `ANY`.
    pub(crate) data_type: DataType,
    pub(crate) declared: Declared,
}

/// The type that DuckDB is told. For a list, it is that of the elements.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Declared {
    /// DuckDB's own for the Arrow type.
    Plain,
    UHugeInt,
    BigNum,
    /// An alias that takes what DuckDB's own type takes, but refuses a value that would change.
    Exact,
    /// An alias that takes the decimals of one scale.
    SameScale,
    /// An alias that takes integer literals alone, which DuckDB casts to no alias of a decimal.
    IntegerLiteral,
    /// `ANY`, for a constant or a nested value that the function converts.
    Unconverted,
}

impl Parameter {
    /// A column that DuckDB passed, as the function is given it.
    pub(crate) fn take(&self, column: ArrayRef) -> Result<ArrayRef> {
        match self.declared {
            Declared::IntegerLiteral => convert(&column, &self.data_type),
            _ => Ok(column),
        }
    }

    /// Whether a collation may matter to it.
    pub(crate) fn may_have_strings(&self) -> bool {
        !is_unread(&self.data_type)
            && (has_variables(&self.data_type) || holds(&self.data_type, &DataType::Utf8))
    }

    /// Its type, or that of its elements.
    pub(crate) fn leaf(&self) -> &DataType {
        list_element(&self.data_type).map_or(&self.data_type, |element| element.data_type())
    }

    /// The types that are cast to this parameter's alias, each with its cost.
    pub(crate) fn sources(&self) -> Vec<(DataType, Declared, i64)> {
        use DataType::*;
        let decimals = (1..=DECIMAL_DIGITS)
            .flat_map(|digits| (0..=digits as i8).map(move |scale| (digits, scale)));
        let integers = |cost| {
            let plain = [Int8, Int16, Int32, Int64, INT128, UInt8, UInt16, UInt32, UInt64];
            let plain = plain.map(|own| (own, Declared::Plain, cost));
            plain.into_iter().chain([(INT128, Declared::UHugeInt, cost)])
        };
        let decimal = |(digits, scale), cost| (Decimal128(digits, scale), Declared::Plain, cost);
        // As a parameter beside decimals it would take floats too, which DuckDB rounds to it.
        let bignum = (INT128, Declared::BigNum, 1);
        match (self.declared, self.leaf()) {
            (Declared::Exact, Utf8) => vec![(Utf8, Declared::Plain, 0)],
            (Declared::SameScale, &Decimal128(_, own)) => {
                let same = decimals.filter(|(_, scale)| *scale == own).map(|each| decimal(each, 0));
                same.chain((own == 0).then_some(bignum)).collect()
            }
            (Declared::Exact, &Decimal128(_, own)) => decimals
                .map(|each| decimal(each, i64::from(each.1 != own) + i64::from(each.1 > own)))
                .chain(integers(TO_DECIMAL))
                .chain([bignum])
                .collect(),
            (Declared::Exact, Float64) => decimals
                .map(|each| decimal(each, TO_DOUBLE))
                .chain(integers(TO_DOUBLE))
                .chain([
                    (INT128, Declared::BigNum, TO_DOUBLE),
                    (Float32, Declared::Plain, TO_DOUBLE),
                    (Float64, Declared::Plain, 0),
                ])
                .collect(),
            (Declared::Exact, own @ Timestamp(..)) => {
                use TimeUnit::*;
                let all = [Second, Millisecond, Microsecond, Nanosecond]
                    .map(|unit| Timestamp(unit, None));
                // An argument that is not in a list has an overload of its own for nanoseconds.
                let all = &all[..all.len() - usize::from(*own == self.data_type)];
                let cost = |source: &DataType| if source == own { 0 } else { TO_TIMESTAMP };
                let all = all.iter().chain([&Date32]);
                all.map(|source| (source.clone(), Declared::Plain, cost(source))).collect()
            }
            _ => Vec::new(),
        }
    }
}

/// Columns of these types. An `ENUM` stands for `ANY`: no overload of a fixed type takes one.
pub(crate) fn stand_ins(parameters: &[Parameter]) -> Vec<Operand> {
    fn resolved(own: &DataType) -> DataType {
        match children(own) {
            _ if !has_variables(own) => own.clone(),
            [] if own.is_decimal() => USUAL_DECIMAL,
            [] => enum_type(DataType::Utf8),
            _ => {
                map_children(own, |child| child.clone().with_data_type(resolved(child.data_type())))
            }
        }
    }
    parameters.iter().map(|own| Operand::column(&own.name, resolved(&own.data_type))).collect()
}

/// The columns that DuckDB has passed. The type of an `ANY` is known only now.
pub(crate) fn operands<'a>(
    parameters: &'a [Parameter],
    columns: &'a [ArrayRef],
    collations: &'a [Option<Collation>],
) -> impl Iterator<Item = Operand> + 'a {
    parameters.iter().zip(columns).zip(collations).map(|((parameter, own), collation)| {
        Operand::column(&parameter.name, own.data_type().clone()).collated(*collation)
    })
}

/// The same values in another type, or an error that shows one that would change.
pub(crate) fn convert(column: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    convert_losslessly(column, to)
        .map_err(|error| blame_infinity(error, std::slice::from_ref(column)))
}

/// DuckDB keeps 'infinity' as the largest number of its type, which is out of range as a date.
pub(crate) fn blame_infinity(error: Error, columns: &[ArrayRef]) -> Error {
    let has_infinity = |column: &ArrayRef| {
        let largest = match column.data_type() {
            DataType::Date32 => i32::MAX.into(),
            DataType::Timestamp(..) => i64::MAX,
            _ => return false,
        };
        cast_exactly(column, &DataType::Int64).is_ok_and(|numbers| {
            let mut numbers = numbers.as_primitive::<Int64Type>().iter().flatten();
            numbers.any(|number| number == largest || number == -largest)
        })
    };
    if error.kind() == ErrorKind::Data && columns.iter().any(has_infinity) {
        error!(Data, "{error}; it is 'infinity', which WHERE isfinite(x) leaves out")
    } else {
        error
    }
}
