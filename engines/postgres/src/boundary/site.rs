//! One place in a query where an aggregate is called. The server has no planning step for it, and
//! passes its constants with every row.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use pgrx::pg_sys::{self, Datum, NullableDatum};
use serde::{Deserialize, Serialize};
use udaf::arrow::array::{Array, ArrayRef};
use udaf::arrow::datatypes::DataType;
use udaf::chrono::{DateTime, NaiveTime, TimeDelta};
use udaf::engine::types::{DECIMAL_DIGITS, NUMERIC, holds, is_unread};
use udaf::engine::{BoundAggregate, Cell, Operand, error, value};
use udaf::{AggregateFunction, Result, Value};

use super::collation::Order;
use super::load::registry;
use super::types::Type;
use super::{Invocation, value_of};
use crate::script::types::is_nested;

use crate::script::SEPARATOR;

/// All that another process needs to bind a call.
#[derive(Serialize, Deserialize)]
struct Description {
    name: String,
    arguments: Vec<(DataType, Order)>,
    constants: Vec<Constant>,
    /// The modifier of an anonymous record that the result may hold. A query's workers share these.
    record: Option<i32>,
}

#[derive(Serialize, Deserialize)]
struct Constant {
    server_type: u32,
    read_as: DataType,
    bytes: Option<Vec<u8>>,
}

pub(super) struct SiteCall {
    pub(super) function: AggregateFunction,
    pub(super) bound: Arc<BoundAggregate>,
    /// The types in which a queue gathers the arguments. A `numeric` is the number that the call reads.
    pub(super) gathered: Vec<DataType>,
    description: Description,
    /// The description, as it travels.
    pub(super) text: Vec<u8>,
}

impl SiteCall {
    fn new(function: &AggregateFunction, description: Description) -> Result<Rc<Self>> {
        let operands = [columns(&description.arguments), constants(&description.constants)?];
        let bound = function.clone().typed_by_states().bind(&operands.concat())?;
        let text = serde_json::to_vec(&description).map_err(|cause| error!(Plan, "{cause}"))?;
        let gathered = bound.argument_types().iter().enumerate().map(|(at, own)| {
            let number = bound.converts_to(at).filter(|to| *own == *NUMERIC && !to.is_integer());
            number.unwrap_or(own).clone()
        });
        let gathered = gathered.collect();
        Ok(Rc::new(Self { function: function.clone(), bound, gathered, description, text }))
    }

    pub(super) fn described(text: &[u8]) -> Result<Rc<Self>> {
        let description: Description =
            serde_json::from_slice(text).map_err(|cause| error!(State, "{cause}"))?;
        Self::new(&registry()?.aggregate(&description.name)?, description)
    }
}

pub(super) fn columns(types: &[(DataType, Order)]) -> Vec<Operand> {
    let column = |((own, order), number): (&(DataType, Order), usize)| {
        Operand::column(format!("${number}"), own.clone()).collated(order.collation())
    };
    types.iter().zip(1..).map(column).collect()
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
    /// That of each argument. The operands after these are constants.
    orders: Vec<Order>,
    /// The arguments of which only the nulls matter.
    unread: Vec<bool>,
    latest: RefCell<Option<Rc<SiteCall>>>,
}

impl Site {
    /// That of a function whose first argument is the state.
    pub(super) fn of_aggregate(invocation: Invocation) -> Result<Self> {
        let name = invocation.name()?;
        let name = name.rsplit_once(SEPARATOR).map_or(&*name, |(owner, _)| owner);
        Self::new(registry()?.aggregate(name)?, invocation, 1)
    }

    /// The operands are the function's arguments from `first` on.
    pub(super) fn new(
        function: AggregateFunction,
        invocation: Invocation,
        first: usize,
    ) -> Result<Self> {
        let (types, mut lists) = (invocation.types(first)?, function.operand_lists());
        lists.retain(|own| own.fields().count() == types.len());
        let declared =
            |at: usize| lists.iter().filter_map(move |own| Some(own.fields().nth(at)?.data_type()));
        let is_unread = |at: usize| declared(at).next().is_some() && declared(at).all(is_unread);
        let unread: Vec<bool> = (0..types.len()).map(is_unread).collect();
        // A state value has its column's scale, as in other engines. Otherwise each value has its own.
        let modifiers =
            if function.form().gives_state() { invocation.modifiers() } else { Vec::new() };
        let given = types.iter().enumerate().map(|(at, own)| {
            let declared = declared(at).find(|own| is_nested(own)).cloned();
            let read_as = match own.to_arrow(declared.as_ref()) {
                other if unread[at] => {
                    other.ok().filter(|_| !own.is_spelled()).unwrap_or(DataType::Boolean)
                }
                // A final function gets only a null of an anonymous record, which shows no fields.
                Ok(DataType::Null) => declared.unwrap_or(DataType::Null),
                Ok(own) if own == *NUMERIC => {
                    modifiers.get(at).and_then(|own| decimal(*own)).unwrap_or(own)
                }
                other => other.map_err(|error| function.blame(error))?,
            };
            Ok((read_as, Order::of(own, invocation.collation())))
        });
        let given = given.collect::<Result<Vec<_>>>()?;
        let arguments = types.len() - function.signature_for(&columns(&given))?.constants.len();
        let orders = given[..arguments].iter().map(|(_, order)| *order).collect();
        let operands =
            types.into_iter().zip(given).map(|(own, (read_as, _))| (own, read_as)).collect();
        Ok(Self { function, operands, orders, unread, latest: RefCell::default() })
    }

    /// The call of a row, which is the last one's unless the constants have changed.
    ///
    /// # Safety
    /// The row has an operand of the right type for each of this site's.
    #[inline]
    pub(super) unsafe fn call(&self, row: &[NullableDatum]) -> Result<Rc<SiteCall>> {
        let constants = self.operands.iter().zip(row).skip(self.orders.len());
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

    /// # Safety
    /// Each datum has the type of its operand at this site.
    #[cold]
    unsafe fn bind(&self, row: &[NullableDatum]) -> Result<Rc<SiteCall>> {
        let constant = |((own, read_as), given): (&(Type, DataType), &NullableDatum)| Constant {
            server_type: own.oid.to_u32(),
            read_as: read_as.clone(),
            // SAFETY: the datum has this type.
            bytes: (!given.isnull).then(|| unsafe { own.bytes(&given.value) }.to_vec()),
        };
        let is_kept = |at: usize| {
            self.function.signatures().any(|own| {
                own.input
                    .get(at)
                    .is_some_and(|input| holds(own.output.data_type(), input.data_type()))
            })
        };
        let description = Description {
            name: self.function.name().to_owned(),
            arguments: self
                .operands
                .iter()
                .zip(&self.orders)
                .map(|((_, own), order)| (own.clone(), *order))
                .collect(),
            constants: self
                .operands
                .iter()
                .zip(row)
                .skip(self.orders.len())
                .map(constant)
                .collect(),
            record: self
                .operands
                .iter()
                .enumerate()
                .find_map(|(at, (own, _))| own.record().filter(|_| is_kept(at))),
        };
        let call = SiteCall::new(&self.function, description)?;
        self.latest.replace(Some(Rc::clone(&call)));
        Ok(call)
    }

    /// Gives each column that a call takes of a row.
    ///
    /// # Safety
    /// As for `call`. The types are that call's, or those in which it is gathered.
    #[inline(always)]
    pub(super) unsafe fn read(
        &self,
        types: &[DataType],
        row: &[NullableDatum],
        mut put: impl FnMut(usize, Cell<'_>) -> Result<()>,
    ) -> Result<()> {
        for (at, (((own, _), to), given)) in self.operands.iter().zip(types).zip(row).enumerate() {
            let outcome = match value_of(given) {
                Some(_) if self.unread[at] => put(at, Cell::Value(&filler(to))),
                // SAFETY: by the contract above.
                datum => unsafe { own.lend(datum, to, |cell| put(at, cell)) },
            };
            outcome.map_err(|error| self.function.blame(error))?;
        }
        Ok(())
    }

    /// Its result for no rows. That is not known if its constants are columns.
    fn result_of_nothing(&self, invocation: Invocation) -> Result<Option<ArrayRef>> {
        let mut rows = vec![Vec::new()];
        if self.orders.len() < self.operands.len() {
            rows = invocation.constant_rows(self.function.name(), self.orders.len());
        }
        // SAFETY: each row has this site's constants, which are all that is read.
        let results = rows.iter().map(|row| unsafe { self.call(row) }?.bound.result_of_nothing());
        let mut results = results.collect::<Result<Vec<_>>>()?;
        results.dedup_by(|left, right| left.to_data() == right.to_data());
        match results.len() {
        2.. if !self.function.form().gives_state() => Err(self.function.blame(error!(
            Plan,
            "a frame is empty, and its result depends on which of this window's calls is meant; \
             put each in a subquery of its own"
        ))),
        count => Ok(results.pop().filter(|_| count == 1)),
    }
    }
}

/// The decimal that holds a `numeric` with this modifier, if there is one.
fn decimal(modifier: i32) -> Option<DataType> {
    let modifier = u32::try_from(modifier - pg_sys::VARHDRSZ as i32).ok()?;
    let (digits, scale) = (modifier >> 16, modifier & 0xFFFF);
    (digits <= DECIMAL_DIGITS.into() && scale <= digits)
        .then_some(DataType::Decimal128(DECIMAL_DIGITS, scale as i8))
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
    /// It waits for a call, since only that knows an anonymous record's fields.
    result: OnceCell<Type>,
}

impl Outlet {
    pub(super) fn new(site: Site) -> Self {
        Self { site, result: OnceCell::new() }
    }

    /// None stands for a group or a frame that no row has reached.
    pub(super) fn write(
        &self,
        invocation: Invocation,
        result: Option<(ArrayRef, Rc<SiteCall>)>,
    ) -> Result<Option<Datum>> {
        let written = match (result, self.result.get()) {
            (Some((result, _)), Some(known)) => known.result(&result),
            (Some((result, call)), None) => {
                let found = invocation.result_type(call.description.record)?;
                self.result.get_or_init(|| found).result(&result)
            }
            (None, known) => match (self.site.result_of_nothing(invocation)?, known) {
                (None, _) => Ok(None),
                (Some(result), Some(known)) => known.result(&result),
                (Some(result), None) => invocation.result_type(None)?.result(&result),
            },
        };
        written.map_err(|error| self.site.function.blame(error))
    }
}
