//! One place in a query where an aggregate is called. The server has no planning step for it, and
//! passes its constants with every row.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use pgrx::pg_sys::{Datum, NullableDatum};
use serde::{Deserialize, Serialize};
use udaf::arrow::array::ArrayRef;
use udaf::arrow::datatypes::DataType;
use udaf::chrono::{DateTime, NaiveTime, TimeDelta};
use udaf::engine::types::is_unread;
use udaf::engine::{BoundAggregate, CallCache, Cell, Operand, error, value};
use udaf::{AggregateFunction, Result, Value};

use super::load::registry;
use super::types::Type;
use super::{Invocation, value_of};
use crate::call::{USUAL_DECIMAL, columns, settle};
use crate::script::SEPARATOR;

/// All that another process needs to bind a call.
#[derive(Serialize, Deserialize)]
struct Description {
    name: String,
    arguments: Vec<DataType>,
    constants: Vec<Constant>,
}

#[derive(Serialize, Deserialize)]
struct Constant {
    server_type: u32,
    read_as: DataType,
    bytes: Option<Vec<u8>>,
}

pub(super) struct Call {
    pub(super) function: AggregateFunction,
    pub(super) bound: Arc<BoundAggregate>,
    description: Description,
    /// The description, as it travels.
    pub(super) text: Vec<u8>,
}

impl Call {
    fn new(function: &AggregateFunction, description: Description) -> Result<Rc<Self>> {
        let operands = [columns(&description.arguments), constants(&description.constants)?];
        let bound = function.bind(&operands.concat())?;
        let text = serde_json::to_vec(&description).map_err(|cause| error!(Plan, "{cause}"))?;
        Ok(Rc::new(Self { function: function.clone(), bound, description, text }))
    }

    pub(super) fn described(text: &[u8]) -> Result<Rc<Self>> {
        let description: Description =
            serde_json::from_slice(text).map_err(|cause| error!(State, "{cause}"))?;
        Self::new(&registry()?.aggregate(&description.name)?, description)
    }
}

fn constants(constants: &[Constant]) -> Result<Vec<Operand>> {
    let operand = |Constant { server_type, read_as, bytes }: &Constant| {
        // SAFETY: the bytes are those of a value of this type, from this server.
        let constant = unsafe {
            let stored = Type::new((*server_type).into(), None)?;
            let datum = bytes.as_deref().map(|bytes| stored.datum(bytes));
            Type::new(stored.oid, datum)?.read(datum, read_as)?
        };
        value::build(read_as, &[&constant]).map(Operand::constant)
    };
    constants.iter().map(operand).collect()
}

pub(super) struct Site {
    pub(super) function: AggregateFunction,
    /// Each operand's type in the server, and the one that it is read as.
    operands: Vec<(Type, DataType)>,
    arguments: usize,
    /// The arguments of which only the nulls matter.
    unread: Vec<bool>,
    latest: RefCell<Option<Rc<Call>>>,
}

impl Site {
    /// That of a function whose first argument is the state.
    pub(super) fn of_aggregate(invocation: Invocation) -> Result<Self> {
        let name = invocation.name();
        let name = name.rsplit_once(SEPARATOR).map_or(&*name, |(owner, _)| owner);
        Self::new(registry()?.aggregate(name)?, invocation.types(1)?)
    }

    pub(super) fn new(function: AggregateFunction, types: Vec<Type>) -> Result<Self> {
        let skipped = usize::from(function.form().takes_states());
        let is_unread = |at: usize| {
            let declared =
                function.signatures().filter_map(|own| own.input.get(at.checked_sub(skipped)?));
            declared.map(|own| is_unread(own.data_type())).reduce(|all, own| all && own)
                == Some(true)
        };
        let unread: Vec<bool> = (0..types.len()).map(is_unread).collect();
        let given = types.iter().enumerate().map(|(at, own)| match own.to_arrow() {
            Err(_) if unread[at] => Ok(DataType::Boolean),
            // A final function gets only a null of an anonymous record, which shows no fields.
            Ok(DataType::Null) => Ok(declared_struct(&function, at).unwrap_or(DataType::Null)),
            other => other.map_err(|error| function.blame(error)),
        });
        let given = given.collect::<Result<Vec<_>>>()?;
        let settled = settle(&given, function.is_exact(), |operands| {
            let signature = function.signature_for(operands)?;
            let mut declared: Vec<DataType> =
                signature.input.iter().map(|own| own.data_type().clone()).collect();
            let arguments = operands.len() - signature.constants.len();
            if signature.takes_row && arguments < declared.len() {
                declared = vec![DataType::Struct(signature.input.clone())];
            }
            declared.splice(..0, vec![DataType::Binary; skipped]);
            declared.truncate(arguments);
            Ok([declared, signature.constants.iter().map(|own| own.data_type().clone()).collect()]
                .concat())
        })?;
        let arguments = types.len() - function.signature_for(&columns(&settled))?.constants.len();
        let operands = types.into_iter().zip(settled).collect();
        Ok(Self { function, operands, arguments, unread, latest: RefCell::default() })
    }

    /// The call of a row, which is the last one's unless the constants have changed.
    ///
    /// # Safety
    /// The row has an operand of the right type for each of this site's.
    #[inline]
    pub(super) unsafe fn call(&self, row: &[NullableDatum]) -> Result<Rc<Call>> {
        let constants = self.operands.iter().zip(row).skip(self.arguments);
        // SAFETY: by the contract above.
        unsafe {
            let is_same =
                |(((own, _), given), known): ((&(Type, DataType), &NullableDatum), &Constant)| {
                    (!given.isnull).then(|| own.bytes(&given.value)) == known.bytes.as_deref()
                };
            match &*self.latest.borrow() {
                Some(call) if constants.zip(&call.description.constants).all(is_same) => {
                    return Ok(Rc::clone(call));
                }
                _ => {}
            }
            self.bind(row).map_err(|error| self.function.blame(error))
        }
    }

    #[cold]
    unsafe fn bind(&self, row: &[NullableDatum]) -> Result<Rc<Call>> {
        let constant = |((own, read_as), given): (&(Type, DataType), &NullableDatum)| Constant {
            server_type: own.oid.to_u32(),
            read_as: read_as.clone(),
            // SAFETY: the datum has this type.
            bytes: (!given.isnull).then(|| unsafe { own.bytes(&given.value) }.to_vec()),
        };
        let mut description = Description {
            name: self.function.name().to_owned(),
            arguments: self.operands[..self.arguments].iter().map(|(_, own)| own.clone()).collect(),
            constants: self.operands.iter().zip(row).skip(self.arguments).map(constant).collect(),
        };
        // A NULL::numeric has no scale, so the state value has to say which it was made with.
        if self.function.form().takes_states()
            && description.arguments.contains(&USUAL_DECIMAL)
            && !row[0].isnull
        {
            // SAFETY: the first operand is the state value.
            let state = unsafe { self.operands[0].0.bytes(&row[0].value) };
            let call = CallCache::new(self.function.clone())
                .bind_to_state(state, &constants(&description.constants)?)?;
            let found = call.signature().input.iter().map(|own| own.data_type());
            for (own, found) in description.arguments[1..].iter_mut().zip(found) {
                if own.is_decimal() && found.is_decimal() {
                    own.clone_from(found);
                }
            }
        }
        let call = Call::new(&self.function, description)?;
        self.latest.replace(Some(Rc::clone(&call)));
        Ok(call)
    }

    /// Gives each column that the call takes of a row.
    ///
    /// # Safety
    /// As for `call`.
    #[inline(always)]
    pub(super) unsafe fn read(
        &self,
        call: &Call,
        row: &[NullableDatum],
        mut put: impl FnMut(usize, Cell<'_>) -> Result<()>,
    ) -> Result<()> {
        for (at, ((own, to), given)) in
            self.operands.iter().zip(row).take(call.bound.argument_count()).enumerate()
        {
            let outcome = match value_of(given) {
                Some(_) if self.unread[at] => put(at, Cell::Value(&filler(to))),
                // SAFETY: by the contract above.
                datum => unsafe { own.lend(datum, to, |cell| put(at, cell)) },
            };
            outcome.map_err(|error| self.function.blame(error))?;
        }
        Ok(())
    }

    /// The constants come only with a row, so without one they are not known.
    pub(super) fn result_of_nothing(&self) -> Result<Option<ArrayRef>> {
        let types: Vec<_> = self.operands.iter().map(|(_, own)| own.clone()).collect();
        let result = || self.function.bind(&columns(&types))?.result_of_nothing();
        (self.arguments == types.len()).then(result).transpose()
    }
}

fn declared_struct(function: &AggregateFunction, at: usize) -> Option<DataType> {
    function.signatures().find_map(|own| match own.input.get(at)?.data_type() {
        _ if own.takes_row && at == 0 => Some(DataType::Struct(own.input.clone())),
        declared => matches!(declared, DataType::Struct(_)).then(|| declared.clone()),
    })
}

/// Some value of a type, for an argument that is never read.
fn filler(data_type: &DataType) -> Value {
    match data_type {
        DataType::Int64 => Value::Int(0),
        DataType::Float64 => Value::Float(0.0),
        &DataType::Decimal128(_, scale) => Value::Decimal { units: 0, scale },
        DataType::Utf8 => Value::String(String::new()),
        DataType::Binary => Value::Binary(Vec::new()),
        DataType::Date32 => DateTime::UNIX_EPOCH.date_naive().into(),
        DataType::Timestamp(_, None) => DateTime::UNIX_EPOCH.naive_utc().into(),
        DataType::Timestamp(..) => DateTime::UNIX_EPOCH.into(),
        DataType::Time64(_) => NaiveTime::MIN.into(),
        DataType::Duration(_) => TimeDelta::zero().into(),
        DataType::List(_) => Value::List(Vec::new()),
        DataType::Struct(fields) => Value::Struct(vec![Value::Null; fields.len()]),
        _ => Value::Bool(false),
    }
}

/// Where a final function's result goes.
pub(super) struct Outlet {
    pub(super) site: Site,
    result: Type,
}

impl Outlet {
    pub(super) fn new(invocation: Invocation, site: Site) -> Result<Self> {
        Ok(Self { site, result: invocation.result_type()? })
    }

    /// None stands for a group or a frame that no row has reached.
    pub(super) fn write(&self, result: Option<ArrayRef>) -> Result<Option<Datum>> {
        let result = result.map_or_else(|| self.site.result_of_nothing(), |own| Ok(Some(own)))?;
        result
            .map_or(Ok(None), |own| self.result.result(&own))
            .map_err(|error| self.site.function.blame(error))
    }
}
