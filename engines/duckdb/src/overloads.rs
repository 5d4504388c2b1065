//! The parameter lists that DuckDB is given. It fixes a result's type before it sees any argument.
//!
//! So an `Any` that the result's type depends on becomes one overload for each type, with the
//! result that the runtime would give. Any other stays open, as DuckDB's `ANY`, and is resolved at
//! the first row.

use std::collections::{BTreeSet, HashSet};

use udaf::arrow::datatypes::{DataType, Field, FieldRef, Fields, TimeUnit};

use udaf::engine::types::{
    DECIMAL_DIGITS, INSTANT_ZONE, INT128, INTERVAL, TIME, TIMESTAMP, USUAL_DECIMAL, children,
    has_variables, holds, map_children, replaced, variables_in,
};
use udaf::{AggregateFunction, Result, ScalarFunction};

use crate::parameter::{Declared, Parameter, stand_ins};
use crate::uuids::UUID;
const NANOSECONDS: DataType = DataType::Timestamp(TimeUnit::Nanosecond, None);
/// Choices multiply, so a list with more variables than these offers fewer for each.
const MOST_WITH_EVERY_SCALE: usize = 1;
const MOST_WITH_EVERY_TYPE: usize = 2;
const MOST_VARIANTS: usize = 4;

type Choice = (DataType, Declared);

pub(crate) struct DeclaredOverload {
    pub(crate) parameters: Vec<Parameter>,
    pub(crate) output: DataType,
    /// How many of the parameters, at the end, are constants.
    pub(crate) constants: usize,
}

impl DeclaredOverload {
    pub(crate) fn has_variables(&self) -> bool {
        self.parameters.iter().any(|parameter| has_variables(&parameter.data_type))
    }

    /// Whether the types of its arguments are known only from the rows.
    pub(crate) fn is_open(&self) -> bool {
        self.has_variables()
            || self.parameters.iter().any(|own| own.declared == Declared::Unconverted)
    }
}

/// One list of `ANY` for each number of arguments, so that every call reaches the function.
pub(crate) fn of_any_types(function: &AggregateFunction) -> Vec<DeclaredOverload> {
    let lists = function.operand_lists();
    let counts: BTreeSet<usize> = lists.iter().map(|list| list.fields().count().max(1)).collect();
    let any = Parameter {
        name: String::new(),
        data_type: DataType::Null,
        declared: Declared::Unconverted,
    };
    let overload = |count| DeclaredOverload {
        parameters: vec![any.clone(); count],
        output: DataType::Null,
        constants: 0,
    };
    counts.into_iter().map(overload).collect()
}

pub(crate) fn of_aggregate(function: &AggregateFunction) -> Result<Vec<DeclaredOverload>> {
    let mut lists = Vec::new();
    let is_too_fine =
        |field: &FieldRef| holds(field.data_type(), &DataType::Duration(TimeUnit::Nanosecond));
    let mut offered = function.operand_lists();
    offered.retain(|own| !own.signature.input.iter().any(is_too_fine));
    for (operands, is_wide) in
        [false, true].into_iter().flat_map(|is_wide| offered.iter().zip(std::iter::repeat(is_wide)))
    {
        let output = operands.signature.output.data_type();
        let has_rivals = function.signatures().any(|other| other.output.data_type() != output);
        let arguments = operands.arguments.iter().map(|field| argument(field, function.is_exact()));
        let list: Vec<_> = arguments
            .chain(operands.signature.constants.iter().map(|field| constant(field)))
            .collect();
        if let Some(mut list) = if is_wide { wider(&list) } else { Some(list) } {
            if !has_rivals {
                leave_nested_uncast(&mut list, output, function.is_exact());
            }
            let mut variables = variables_of(&list);
            variables.retain(|own| has_rivals || holds(output, own) || !may_be_open(&list, own));
            let choices = |variable: &DataType| {
                let may_be_any = may_be_open(&list, variable);
                if is_alone(&list, variable) || (may_be_any && !holds(output, variable)) {
                    every_type(variable, variables.len(), may_be_any)
                } else {
                    common_types(variable)
                }
            };
            lists.extend(resolved(&list, &variables, choices));
        }
    }
    // An aggregate of no arguments takes a stand-in, so a true overload of one argument wins.
    if lists.iter().any(|list| list.len() == 1) {
        lists.retain(|list| !list.is_empty());
    }
    let overload = |parameters: Vec<Parameter>| {
        let chosen = function.signature_for(&stand_ins(&parameters))?;
        let output = chosen.output.data_type().clone();
        Ok(DeclaredOverload { parameters, output, constants: chosen.constants.len() })
    };
    distinct(lists).map(overload).collect()
}

pub(crate) fn of_scalar(function: &ScalarFunction) -> Result<Vec<DeclaredOverload>> {
    if let Some(merge) = function.finishes() {
        return of_aggregate(merge);
    }
    let list =
        |fields: &Fields| fields.iter().map(|field| argument(field, false)).collect::<Vec<_>>();
    let wide = function.argument_lists().filter_map(|fields| wider(&list(fields)));
    let lists = function.argument_lists().map(list).chain(wide).flat_map(|list| {
        let variables = variables_of(&list);
        resolved(&list, &variables, |variable| match is_alone(&list, variable) {
            true => every_type(variable, variables.len(), may_be_open(&list, variable)),
            false => common_types(variable),
        })
    });
    let overload = |parameters: Vec<Parameter>| {
        let output = function.bind(&stand_ins(&parameters))?.output_type().clone();
        Ok(DeclaredOverload { parameters, output, constants: 0 })
    };
    distinct(lists.collect()).map(overload).collect()
}

/// The first of any lists that DuckDB could not choose between.
fn distinct(lists: Vec<Vec<Parameter>>) -> impl Iterator<Item = Vec<Parameter>> {
    let key = |Parameter { data_type, declared, .. }: &Parameter| match declared {
        Declared::Plain if has_variables(data_type) => (
            if children(data_type).is_empty() {
                DataType::Null
            } else {
                DataType::new_list(DataType::Null, true)
            },
            Declared::Unconverted,
        ),
        Declared::Unconverted | Declared::IntegerLiteral => (DataType::Null, *declared),
        Declared::Exact | Declared::SameScale => (data_type.clone(), Declared::Plain),
        _ => (data_type.clone(), *declared),
    };
    let mut seen = HashSet::new();
    lists.into_iter().filter(move |list| seen.insert(list.iter().map(key).collect::<Vec<_>>()))
}

/// Whether DuckDB's own cast to this type could change a value.
fn may_round(own: &DataType, is_exact: bool) -> bool {
    *own == TIMESTAMP
        || (matches!(own, DataType::Decimal128(..)) && !has_variables(own))
        || (is_exact && *own == DataType::Float64)
}

fn argument(field: &Field, is_exact: bool) -> Parameter {
    let own = Parameter {
        name: field.name().clone(),
        data_type: field.data_type().clone(),
        declared: Declared::Plain,
    };
    if may_round(own.leaf(), is_exact) {
        Parameter { declared: Declared::Exact, ..own }
    } else {
        own
    }
}

/// A nested argument arrives as it is where a cast could change it, unless the result's type needs it.
fn leave_nested_uncast(list: &mut [Parameter], output: &DataType, is_exact: bool) {
    fn is_at_risk(own: &DataType, is_exact: bool) -> bool {
        has_variables(own)
            || may_round(own, is_exact)
            || children(own).iter().any(|child| is_at_risk(child.data_type(), is_exact))
    }
    for own in list.iter_mut().filter(|own| !children(&own.data_type).is_empty()) {
        let is_kept = variables_in(&own.data_type).iter().any(|variable| holds(output, variable));
        if !is_kept && is_at_risk(&own.data_type, is_exact) {
            own.declared = Declared::Unconverted;
        }
    }
}

fn constant(field: &Field) -> Parameter {
    let own = argument(field, false);
    match own.declared {
        Declared::Exact if own.leaf().is_decimal() => {
            Parameter { declared: Declared::Unconverted, ..own }
        }
        _ => own,
    }
}

/// DuckDB never narrows a number by itself, so a list that has a narrow one is offered wide too.
fn wider(list: &[Parameter]) -> Option<Vec<Parameter>> {
    fn widen(own: &DataType) -> DataType {
        match own {
            _ if own.is_integer() => DataType::Int64,
            DataType::Float32 => DataType::Float64,
            _ => map_children(own, |child| child.clone().with_data_type(widen(child.data_type()))),
        }
    }
    let wide = list.iter().map(|own| Parameter { data_type: widen(&own.data_type), ..own.clone() });
    let wide: Vec<_> = wide.collect();
    list.iter().zip(&wide).any(|(own, wide)| own.data_type != wide.data_type).then_some(wide)
}

/// Those that DuckDB casts the rest to. They serve where arguments must meet in one type.
fn common_types(variable: &DataType) -> Vec<Choice> {
    let mut choices = vec![(USUAL_DECIMAL, Declared::Exact)];
    if variable.is_decimal() {
        return choices;
    }
    let plain = [
        DataType::Boolean,
        DataType::Int64,
        DataType::UInt64,
        INT128,
        DataType::Float64,
        DataType::Binary,
        DataType::Date32,
        TIME,
        INTERVAL.clone(),
        UUID.clone(),
        DataType::Timestamp(TimeUnit::Second, None),
        DataType::Timestamp(TimeUnit::Millisecond, None),
        TIMESTAMP,
        NANOSECONDS,
        DataType::Timestamp(TimeUnit::Microsecond, Some(INSTANT_ZONE.into())),
    ];
    choices.extend(plain.map(|own| (own, Declared::Plain)));
    // An `ENUM` would be cast to a plain string, and lose its order.
    choices.extend([(INT128, Declared::UHugeInt), (DataType::Utf8, Declared::Exact)]);
    choices
}

/// One for each type, so that DuckDB casts nothing. With `or_any`, the rest arrive as they are.
///
/// `variables` is how many of its list are resolved.
fn every_type(variable: &DataType, variables: usize, or_any: bool) -> Vec<Choice> {
    use DataType::*;
    let mut choices = common_types(variable);
    if variables > MOST_WITH_EVERY_TYPE {
        return choices;
    }
    if variables <= MOST_WITH_EVERY_SCALE {
        let scales = (0..=DECIMAL_DIGITS as i8)
            .map(|scale| (Decimal128(DECIMAL_DIGITS, scale), Declared::SameScale));
        choices.splice(..1, scales);
    }
    if variable.is_decimal() {
        choices.extend([(INT128, Declared::Plain), (INT128, Declared::UHugeInt)]);
        return choices;
    }
    choices.push((INT128, Declared::BigNum));
    if or_any {
        // DuckDB prefers `ANY` to every cast, even one that only widens.
        let narrow = [Int8, Int16, Int32, UInt8, UInt16, UInt32, Float32, Utf8, variable.clone()];
        choices.retain(|(own, _)| *own != Utf8);
        choices.extend(narrow.map(|own| (own, Declared::Plain)));
    }
    choices
}

/// `ANY` cannot stand inside a struct or a map, nor for decimals alone.
fn may_be_open(list: &[Parameter], variable: &DataType) -> bool {
    let mut holders = list.iter().filter(|own| holds(&own.data_type, variable));
    holders.all(|own| {
        own.declared == Declared::Unconverted || own.leaf() == variable && !variable.is_decimal()
    })
}

/// Whether the variable is one whole parameter, or its elements, and is in no other.
fn is_alone(list: &[Parameter], variable: &DataType) -> bool {
    let mut holders = list.iter().filter(|own| holds(&own.data_type, variable));
    holders.next().is_some_and(|own| own.leaf() == variable) && holders.next().is_none()
}

fn variables_of(list: &[Parameter]) -> Vec<DataType> {
    let mut found = Vec::new();
    for own in list.iter().flat_map(|own| variables_in(&own.data_type)).rev() {
        if !found.contains(own) {
            found.push(own.clone());
        }
    }
    found
}

/// One list for each choice of types.
fn resolved(
    list: &[Parameter],
    variables: &[DataType],
    choices: impl Fn(&DataType) -> Vec<Choice>,
) -> Vec<Vec<Parameter>> {
    let mut lists = vec![list.to_vec()];
    for variable in variables {
        let choices = choices(variable);
        let choose = |list: &[Parameter], (actual, declared): &Choice| {
            let parameter = |own: &Parameter| Parameter {
                name: own.name.clone(),
                data_type: replaced(&own.data_type, variable, actual),
                declared: if own.leaf() == variable && own.declared != Declared::Unconverted {
                    *declared
                } else {
                    own.declared
                },
            };
            list.iter().map(parameter).collect()
        };
        lists = lists.iter().flat_map(|list| choices.iter().map(|c| choose(list, c))).collect();
    }
    // A variable that is alone is offered for integers, so it takes their literals already.
    let needs_literal = |at: usize| {
        variables.len() > MOST_WITH_EVERY_TYPE
            || !is_alone(list, &list[at].data_type)
            || !has_variables(&list[at].data_type)
    };
    let variant = |at: usize, own: &Parameter| match own.declared {
        Declared::Exact if own.data_type == TIMESTAMP => {
            Some(Parameter { data_type: NANOSECONDS, declared: Declared::Plain, ..own.clone() })
        }
        Declared::Exact if own.data_type.is_decimal() && needs_literal(at) => {
            Some(Parameter { declared: Declared::IntegerLiteral, ..own.clone() })
        }
        _ => None,
    };
    lists.into_iter().flat_map(|list| with_variants(list, variant)).collect()
}

/// The list, and the same with any of its parameters in the place of another.
fn with_variants(
    list: Vec<Parameter>,
    variant: impl Fn(usize, &Parameter) -> Option<Parameter>,
) -> Vec<Vec<Parameter>> {
    let variants: Vec<_> =
        list.iter().zip(0..).filter_map(|(own, at)| Some((at, variant(at, own)?))).collect();
    let mut lists = vec![list];
    for (at, variant) in variants.into_iter().take(MOST_VARIANTS) {
        let mut others = lists.clone();
        others.iter_mut().for_each(|list| list[at] = variant.clone());
        lists.append(&mut others);
    }
    lists
}
