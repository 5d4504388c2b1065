//! The parameter lists that DuckDB is given. It fixes a result's type before it sees any argument.
//!
//! So an `Any` that the result depends on becomes one overload for each usual type. Any other
//! stays open, as DuckDB's `ANY`, and is settled at the first row.

use udaf::__private::Operand;
use udaf::__private::types::{
    INSTANT_ZONE, INT128, TIMESTAMP, children, has_variables, map_children,
};
use udaf::arrow::datatypes::{DataType, Field, Fields, TimeUnit};
use udaf::{AggregateFunction, Result, ScalarFunction, Signature};

/// It holds every `DECIMAL` of up to 18 digits, whatever its scale.
const USUAL_DECIMAL: DataType = DataType::Decimal128(38, 18);

#[derive(Clone)]
pub(crate) struct Overload {
    /// One that is still a variable is `ANY`.
    pub(crate) parameters: Fields,
    pub(crate) output: DataType,
    /// How many of the parameters, at the end, are constants.
    pub(crate) constants: usize,
}

impl Overload {
    pub(crate) fn is_open(&self) -> bool {
        self.parameters.iter().any(|parameter| has_variables(parameter.data_type()))
    }
}

/// Columns of these types, with a long for `ANY`.
pub(crate) fn stand_ins(parameters: &Fields) -> Vec<Operand> {
    let operand = |field: &Field| match field.data_type() {
        open if has_variables(open) => Operand::column(field.name(), DataType::Int64),
        fixed => Operand::column(field.name(), fixed.clone()),
    };
    parameters.iter().map(AsRef::as_ref).map(operand).collect()
}

pub(crate) fn of_aggregate(function: &AggregateFunction) -> Result<Vec<Overload>> {
    let mut overloads = Vec::new();
    for signature in function.signatures() {
        let is_fixed = |variable: &DataType| holds(signature.output.data_type(), variable);
        for parameters in
            declared(function, signature).into_iter().flat_map(|list| settled(list, &is_fixed))
        {
            let chosen = function.signature_for(&stand_ins(&parameters))?;
            let output = chosen.output.data_type().clone();
            add(&mut overloads, Overload { parameters, output, constants: chosen.constants.len() });
        }
    }
    // An aggregate of no arguments takes a stand-in, so a true overload of one argument wins.
    if overloads.iter().any(|overload| overload.parameters.len() == 1) {
        overloads.retain(|overload| !overload.parameters.is_empty());
    }
    Ok(overloads)
}

pub(crate) fn of_scalar(function: &ScalarFunction) -> Result<Vec<Overload>> {
    let mut overloads = Vec::new();
    for parameters in function.argument_lists().flat_map(|list| settled(list.clone(), &|_| true)) {
        let output = function.bind(&stand_ins(&parameters))?.output_type().clone();
        add(&mut overloads, Overload { parameters, output, constants: 0 });
    }
    Ok(overloads)
}

fn add(overloads: &mut Vec<Overload>, new: Overload) {
    let types = |overload: &Overload| {
        let types = overload.parameters.iter().map(|field| field.data_type());
        types.map(|fixed| Some(fixed.clone()).filter(|_| !has_variables(fixed))).collect::<Vec<_>>()
    };
    if overloads.iter().all(|known| types(known) != types(&new)) {
        overloads.push(new);
    }
}

/// A row is given as its fields, or as one struct.
fn declared(function: &AggregateFunction, signature: &Signature) -> Vec<Fields> {
    let mut lists = vec![signature.input.to_vec()];
    if signature.takes_row {
        lists.push(vec![Field::new_struct("row", signature.input.clone(), true).into()]);
    }
    if function.form().takes_states() {
        if !function.is_overloaded() {
            lists = vec![Vec::new()];
        }
        let state = Field::new("state", DataType::Binary, true);
        lists.iter_mut().for_each(|list| list.insert(0, state.clone().into()));
    }
    lists.into_iter().map(|list| [&list, &signature.constants[..]].concat().into()).collect()
}

fn holds(data_type: &DataType, variable: &DataType) -> bool {
    data_type == variable
        || children(data_type).iter().any(|child| holds(child.data_type(), variable))
}

fn first_variable(data_type: &DataType) -> Option<&DataType> {
    match children(data_type) {
        [] => has_variables(data_type).then_some(data_type),
        inside => inside.iter().find_map(|child| first_variable(child.data_type())),
    }
}

fn replaced(field: &Field, variable: &DataType, actual: &DataType) -> Field {
    field.clone().with_data_type(match field.data_type() {
        own if own == variable => actual.clone(),
        own => map_children(own, |child| replaced(child, variable, actual)),
    })
}

/// One list for each choice of types. A variable stays open only if it is a whole parameter.
fn settled(parameters: Fields, is_fixed: &dyn Fn(&DataType) -> bool) -> Vec<Fields> {
    let next = parameters.iter().map(|field| field.data_type()).find_map(|own| {
        first_variable(own).filter(|variable| *variable != own || is_fixed(variable))
    });
    let Some(variable) = next else { return vec![parameters] };
    let usual = [
        USUAL_DECIMAL,
        DataType::Boolean,
        DataType::Int64,
        DataType::UInt64,
        INT128,
        DataType::Float64,
        DataType::Utf8,
        DataType::Binary,
        DataType::Date32,
        TIMESTAMP,
        DataType::Timestamp(TimeUnit::Nanosecond, None),
        DataType::Timestamp(TimeUnit::Microsecond, Some(INSTANT_ZONE.into())),
    ];
    let choices = if variable.is_decimal() { &usual[..1] } else { &usual };
    let choose =
        |actual| parameters.iter().map(|field| replaced(field, variable, actual)).collect();
    choices.iter().flat_map(|actual| settled(choose(actual), is_fixed)).collect()
}
