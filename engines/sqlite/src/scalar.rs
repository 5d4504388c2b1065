//! A scalar function as SQLite calls it: once for each row.

use std::cell::RefCell;
use std::collections::BTreeMap;

use rusqlite::Connection;
use rusqlite::functions::Context;
use rusqlite::types::ValueRef;
use udaf::arrow::datatypes::{DataType, Field};
use udaf::engine::{BoundScalar, Operand, value};
use udaf::{Result, ScalarFunction, Value};

use crate::arguments::{read, refusal};
use crate::parameters::Parameter;
use crate::results::{Stored, stored};
use crate::{convert, flags};

/// The overloads that take one number of arguments.
struct Scalar {
    function: ScalarFunction,
    parameters: Vec<Parameter>,
    /// The types of the last row, and their call.
    last: RefCell<Option<(Vec<DataType>, BoundScalar)>>,
}

pub(crate) fn register(connection: &Connection, function: &ScalarFunction) -> rusqlite::Result<()> {
    let mut lists = BTreeMap::<usize, Vec<Vec<Field>>>::new();
    for list in function.argument_lists() {
        lists
            .entry(list.len())
            .or_default()
            .push(list.iter().map(|own| own.as_ref().clone()).collect());
    }
    lists.into_iter().try_for_each(|(count, lists)| {
        let parameters = Parameter::of_lists(&lists);
        let scalar = Scalar { function: function.clone(), parameters, last: RefCell::default() };
        let (name, flags) = (function.name(), flags(function.is_volatile()));
        connection.create_scalar_function(name, count as i32, flags, move |row| {
            scalar.evaluate(row).map_err(convert)
        })
    })
}

impl Scalar {
    fn evaluate(&self, row: &Context<'_>) -> Result<Stored> {
        let column = |(at, parameter): (usize, &Parameter)| {
            let (given, to) = (row.get_raw(at), parameter.type_for(row.get_raw(at)));
            let own = match given {
                ValueRef::Integer(number) if to.is_floating() => Some(Value::Float(number as f64)),
                _ => read(given, &to),
            };
            own.ok_or_else(|| refusal(&parameter.name, &to, given))
                .and_then(|own| value::build(&to, &[&own]))
                .map_err(|error| error.within(format_args!("function `{}`", self.function.name())))
        };
        let columns: Vec<_> =
            self.parameters.iter().enumerate().map(column).collect::<Result<_>>()?;
        let types: Vec<_> = columns.iter().map(|column| column.data_type().clone()).collect();
        let call = match self.last.take() {
            Some((known, call)) if known == types => call,
            _ => {
                let operands = self.parameters.iter().zip(&types);
                let operands = operands.map(|(own, to)| Operand::column(&own.name, to.clone()));
                self.function.bind(&operands.collect::<Vec<_>>())?
            }
        };
        let result = call.evaluate(&columns, 1);
        self.last.replace(Some((types, call)));
        stored(&result?)
    }
}
