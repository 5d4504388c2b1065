//! The parameter lists that DuckDB is given. It fixes a result's type before it sees any argument.
//!
//! So an `Any` that the result's type depends on becomes one overload for each type, with the
//! result that the runtime would give. Any other stays open, as DuckDB's `ANY`, and is settled at
//! the first row.

use std::collections::HashSet;

use udaf::arrow::datatypes::{DataType, Field, Fields, TimeUnit};
use udaf::engine::Form;
use udaf::engine::types::{
    DECIMAL_DIGITS, DURATION, INSTANT_ZONE, INT128, TIME, TIMESTAMP, children, has_variables,
    map_children,
};
use udaf::{AggregateFunction, Result, ScalarFunction, Signature};

use crate::parameter::{Declared, Parameter, stand_ins};

/// It holds every `DECIMAL` of up to 18 digits, whatever its scale.
const USUAL_DECIMAL: DataType = DataType::Decimal128(DECIMAL_DIGITS, 18);
const NANOSECONDS: DataType = DataType::Timestamp(TimeUnit::Nanosecond, None);
/// Choices multiply, so a list with more variables than these offers fewer for each.
const MOST_WITH_EVERY_SCALE: usize = 1;
const MOST_WITH_EVERY_TYPE: usize = 2;
const MOST_WITH_LITERALS: usize = 4;

type Choice = (DataType, Declared);

pub(crate) struct Overload {
    pub(crate) parameters: Vec<Parameter>,
    pub(crate) output: DataType,
    /// How many of the parameters, at the end, are constants.
    pub(crate) constants: usize,
}

impl Overload {
    pub(crate) fn is_open(&self) -> bool {
        self.parameters.iter().any(|parameter| has_variables(&parameter.data_type))
    }
}

pub(crate) fn of_aggregate(function: &AggregateFunction) -> Result<Vec<Overload>> {
    let mut lists = Vec::new();
    let passes = [false, true].map(|is_wide| function.signatures().map(move |own| (own, is_wide)));
    for (signature, is_wide) in passes.into_iter().flatten() {
        let output = signature.output.data_type();
        let has_rivals = function.signatures().any(|other| other.output.data_type() != output);
        let own = declared(function, signature).into_iter();
        for list in own.filter_map(|list| if is_wide { wider(&list) } else { Some(list) }) {
            let mut variables = variables_of(&list);
            variables.retain(|own| has_rivals || holds(output, own) || !may_be_open(&list, own));
            let choices = |variable: &DataType| {
                let is_kept = holds(output, variable);
                let usage = Usage {
                    variables: variables.len(),
                    is_stored: is_kept && function.form() != Form::Plain,
                };
                let may_be_any = may_be_open(&list, variable);
                if is_alone(&list, variable) || (may_be_any && !is_kept) {
                    usage.every_type(variable, may_be_any)
                } else {
                    usage.common_types(variable)
                }
            };
            lists.extend(settled(&list, &variables, choices));
        }
    }
    // An aggregate of no arguments takes a stand-in, so a true overload of one argument wins.
    if lists.iter().any(|list| list.len() == 1) {
        lists.retain(|list| !list.is_empty());
    }
    let overload = |parameters: Vec<Parameter>| {
        let chosen = function.signature_for(&stand_ins(&parameters))?;
        let output = chosen.output.data_type().clone();
        Ok(Overload { parameters, output, constants: chosen.constants.len() })
    };
    distinct(lists).map(overload).collect()
}

pub(crate) fn of_scalar(function: &ScalarFunction) -> Result<Vec<Overload>> {
    if let Some(merge) = function.finishes() {
        return of_aggregate(merge);
    }
    let list =
        |fields: &Fields| fields.iter().map(|field| argument(field, false)).collect::<Vec<_>>();
    let wide = function.argument_lists().filter_map(|fields| wider(&list(fields)));
    let lists = function.argument_lists().map(list).chain(wide).flat_map(|list| {
        let variables = variables_of(&list);
        let usage = Usage { variables: variables.len(), is_stored: false };
        settled(&list, &variables, |variable| match is_alone(&list, variable) {
            true => usage.every_type(variable, false),
            false => usage.common_types(variable),
        })
    });
    let overload = |parameters: Vec<Parameter>| {
        let output = function.bind(&stand_ins(&parameters))?.output_type().clone();
        Ok(Overload { parameters, output, constants: 0 })
    };
    distinct(lists.collect()).map(overload).collect()
}

/// The first of any lists that DuckDB could not choose between.
fn distinct(lists: Vec<Vec<Parameter>>) -> impl Iterator<Item = Vec<Parameter>> {
    let key = |Parameter { data_type, declared, .. }: &Parameter| match declared {
        _ if has_variables(data_type) => (DataType::Null, Declared::Unconverted),
        Declared::Unconverted | Declared::IntegerLiteral => (DataType::Null, *declared),
        Declared::Exact | Declared::SameScale => (data_type.clone(), Declared::Plain),
        _ => (data_type.clone(), *declared),
    };
    let mut seen = HashSet::new();
    lists.into_iter().filter(move |list| seen.insert(list.iter().map(key).collect::<Vec<_>>()))
}

fn argument(field: &Field, is_exact: bool) -> Parameter {
    let data_type = field.data_type().clone();
    let may_round = data_type == TIMESTAMP
        || (matches!(data_type, DataType::Decimal128(..)) && !has_variables(&data_type))
        || (is_exact && data_type == DataType::Float64);
    let declared = if may_round { Declared::Exact } else { Declared::Plain };
    Parameter { name: field.name().clone(), data_type, declared }
}

fn constant(field: &Field) -> Parameter {
    let own = argument(field, false);
    match own.declared {
        Declared::Exact if own.data_type.is_decimal() => {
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

/// A row is given as its fields, or as one struct.
fn declared(function: &AggregateFunction, signature: &Signature) -> Vec<Vec<Parameter>> {
    let argument = |field: &Field| argument(field, function.is_exact());
    let mut lists = vec![signature.input.iter().map(|field| argument(field)).collect::<Vec<_>>()];
    if signature.takes_row {
        lists.push(vec![argument(&Field::new_struct("row", signature.input.clone(), true))]);
    }
    if function.form().takes_states() && !function.is_overloaded() {
        lists = vec![Vec::new()];
    }
    for list in &mut lists {
        if function.form().takes_states() {
            list.insert(0, argument(&Field::new("state", DataType::Binary, true)));
        }
        list.extend(signature.constants.iter().map(|field| constant(field)));
    }
    lists
}

/// What decides the types that a variable is offered for.
struct Usage {
    /// How many of its list are settled.
    variables: usize,
    /// Whether it is in a state value, whose type must stay the one that stored values have.
    is_stored: bool,
}

impl Usage {
    /// Those that DuckDB casts the rest to. They serve where arguments must meet in one type.
    fn common_types(&self, variable: &DataType) -> Vec<Choice> {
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
            DataType::Utf8,
            DataType::Binary,
            DataType::Date32,
            TIME,
            DURATION,
            TIMESTAMP,
            NANOSECONDS,
            DataType::Timestamp(TimeUnit::Microsecond, Some(INSTANT_ZONE.into())),
        ];
        choices.extend(plain.map(|own| (own, Declared::Plain)));
        choices.push((INT128, Declared::UHugeInt));
        choices.extend([TimeUnit::Second, TimeUnit::Millisecond].map(
            |unit| match self.is_stored {
                true => (NANOSECONDS, Declared::Coarser(unit)),
                false => (DataType::Timestamp(unit, None), Declared::Plain),
            },
        ));
        choices
    }

    /// One for each type, so that DuckDB casts nothing. With `or_any`, the rest arrive as they are.
    fn every_type(&self, variable: &DataType, or_any: bool) -> Vec<Choice> {
        use DataType::*;
        let mut choices = self.common_types(variable);
        if self.variables > MOST_WITH_EVERY_TYPE {
            return choices;
        }
        if self.variables <= MOST_WITH_EVERY_SCALE && !self.is_stored {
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
            let narrow = [Int8, Int16, Int32, UInt8, UInt16, UInt32, Float32, variable.clone()];
            choices.extend(narrow.map(|own| (own, Declared::Plain)));
        }
        choices
    }
}

fn holds(data_type: &DataType, variable: &DataType) -> bool {
    data_type == variable
        || children(data_type).iter().any(|child| holds(child.data_type(), variable))
}

/// `ANY` cannot stand inside another type, nor for decimals alone.
fn may_be_open(list: &[Parameter], variable: &DataType) -> bool {
    !variable.is_decimal()
        && list.iter().all(|own| own.data_type == *variable || !holds(&own.data_type, variable))
}

/// Whether the variable is one whole parameter, and is in no other.
fn is_alone(list: &[Parameter], variable: &DataType) -> bool {
    let mut holders = list.iter().filter(|own| holds(&own.data_type, variable));
    holders.next().is_some_and(|own| own.data_type == *variable) && holders.next().is_none()
}

fn variables_of(list: &[Parameter]) -> Vec<DataType> {
    let mut pending: Vec<_> = list.iter().map(|own| &own.data_type).collect();
    let mut found = Vec::new();
    while let Some(own) = pending.pop() {
        pending.extend(children(own).iter().map(|child| child.data_type()));
        if children(own).is_empty() && has_variables(own) && !found.contains(own) {
            found.push(own.clone());
        }
    }
    found
}

fn replaced(own: &DataType, variable: &DataType, actual: &DataType) -> DataType {
    if own == variable {
        return actual.clone();
    }
    map_children(own, |child| {
        child.clone().with_data_type(replaced(child.data_type(), variable, actual))
    })
}

/// One list for each choice of types.
fn settled(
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
                declared: if own.data_type == *variable { *declared } else { own.declared },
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
    lists.into_iter().flat_map(|list| with_literals(list, needs_literal)).collect()
}

/// The list, and the same with integer literals in place of any of its decimals.
fn with_literals(list: Vec<Parameter>, is_needed: impl Fn(usize) -> bool) -> Vec<Vec<Parameter>> {
    let is_decimal =
        |own: &Parameter| own.declared == Declared::Exact && own.data_type.is_decimal();
    let decimals: Vec<_> =
        (0..list.len()).filter(|&at| is_decimal(&list[at]) && is_needed(at)).collect();
    let mut lists = vec![list];
    for at in decimals.into_iter().take(MOST_WITH_LITERALS) {
        let mut literals = lists.clone();
        literals.iter_mut().for_each(|list| list[at].declared = Declared::IntegerLiteral);
        lists.append(&mut literals);
    }
    lists
}
