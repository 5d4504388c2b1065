//! A rolling query with every name resolved.

use std::ops::Range;
use std::sync::Arc;

use arrow_schema::{DataType, Field, Schema, SchemaRef};
use udaf_core::__runtime::LookBack;
use udaf_core::__runtime::names::quote;
use udaf_core::engine::types::type_name;
use udaf_core::engine::value::format_cell;
use udaf_core::{Call, Error, Result, error};

use super::call::PlannedCall;
use super::plan::shape_call;
use super::{Input, Program, Scope, Step};
use crate::batch::Batch;
use crate::frame::Frame;
use crate::groups::ShapeCall;
use crate::keys::{canonical, check_key_type};
use crate::rolling::{Clock, Reach};
use crate::source::{Authority, Refuses, Role, Source};
use crate::types::{common_type, fit};

/// A rolling query as its caller wrote it.
#[derive(Clone)]
pub(crate) struct RollingQuery {
    pub(crate) keys: Vec<String>,
    pub(crate) time: String,
    pub(crate) calls: Vec<Call>,
    /// Whether the result has its rows' own columns.
    pub(crate) keeps_columns: bool,
}

pub(crate) struct RollingPlan {
    pub(crate) events: Side,
    pub(crate) labels: Option<Side>,
    /// In types that hold those of both sides.
    pub(crate) keys: Vec<Field>,
    /// Their columns are counted from the first argument.
    pub(crate) calls: Vec<(ShapeCall, Reach)>,
    pub(crate) schema: SchemaRef,
    clock: Clock,
    argument_count: usize,
}

/// How one of the frames is read.
pub(crate) struct Side {
    /// It gives the columns that are kept, then the keys, the time and any arguments.
    pub(crate) program: Program,
    /// How many are kept, if its rows are those of the result.
    pub(crate) kept: Option<usize>,
    time: String,
}

/// The keys and the time of one of the frames.
struct Found {
    scope: Scope,
    keys: Vec<(String, usize)>,
    time: (String, usize),
    clock: Clock,
}

fn in_labels(error: Error) -> Error {
    error.within(format_args!("in the frame of `at`"))
}

fn find_keys(scope: &mut Scope, keys: &[String]) -> Result<Vec<(String, usize)>> {
    let find = |key: &String| {
        let (name, slot) = scope.find(key)?;
        let slot = scope.in_role(slot, Role::Key);
        scope.check_doubts(&[slot], Refuses::Keys).map(|()| (name, slot))
    };
    keys.iter().map(find).collect()
}

/// The inputs of two frames. Where one has text for a key, a text file of the other is read as that too.
pub(crate) fn with_keys_alike(frames: [&Frame; 2], keys: &[String]) -> Result<[Input; 2]> {
    let fields = |frame: &Frame| -> Result<Vec<Field>> {
        frame.input.attempt(|source| {
            let mut scope = Scope::of_source(source.columns(), &frame.steps)?;
            let keys = find_keys(&mut scope, keys)?;
            Ok(keys.iter().map(|(name, slot)| scope.plain_field(name, *slot)).collect())
        })
    };
    let fields = [fields(frames[0])?, fields(frames[1]).map_err(in_labels)?];
    Ok([0, 1].map(|side| {
        let pairs = fields[side].iter().zip(&fields[1 - side]);
        let unlike = pairs
            .filter(|(own, other)| other.data_type().is_string() && !own.data_type().is_string());
        let texts: Vec<_> =
            unlike.map(|(own, _)| Field::new(own.name(), DataType::Utf8, true)).collect();
        let input = &frames[side].input;
        if texts.is_empty() { input.clone() } else { input.with_types(&texts, Authority::State) }
    }))
}

impl Found {
    fn new(query: &RollingQuery, (source, steps): (&dyn Source, &[Step])) -> Result<Self> {
        let mut scope = Scope::of_source(source.columns(), steps)?;
        let keys = find_keys(&mut scope, &query.keys)?;
        let (name, plain) = scope.find(&query.time)?;
        // Ordered categories may be numbers that do not come in the order of their values.
        let plain = scope.in_declared_order(plain);
        for role in [Role::Time, Role::Compared, Role::Converted] {
            let slot = scope.in_role(plain, role);
            if let Some(clock) = Clock::of(scope.plain_field("", slot).data_type()) {
                return Ok(Self { scope, keys, time: (name, slot), clock });
            }
        }
        let found = type_name(scope.plain_field("", plain).data_type());
        let error = error!(
            Plan,
            "the time {} must be a date, a time or a number, but is {found}",
            quote(&name)
        );
        Err(scope.explain(error, &[plain]))
    }

    fn key_fields(&self) -> Vec<Field> {
        self.keys.iter().map(|(name, slot)| self.scope.plain_field(name, *slot)).collect()
    }

    fn time_type(&self) -> String {
        type_name(self.scope.plain_field("", self.time.1).data_type())
    }

    fn side(&self, kept: Option<Vec<usize>>, arguments: &[usize]) -> Result<Side> {
        let own = self.keys.iter().chain([&self.time]).map(|(_, slot)| slot);
        let outputs = kept.iter().flatten().chain(own).chain(arguments).copied().collect();
        let (program, kept) =
            (Program::over_rows(&self.scope, outputs)?, kept.map(|own| own.len()));
        Ok(Side { program, kept, time: self.time.0.clone() })
    }

    /// The columns as the result shows them. The keys and the time are as they were compared.
    fn shown(&self) -> Vec<(String, usize)> {
        let used = |(name, slot): (&str, usize)| {
            let mut own = self.keys.iter().chain([&self.time]);
            own.find(|(own, _)| own == name).cloned().unwrap_or((name.to_owned(), slot))
        };
        self.scope.names().into_iter().zip(self.scope.visible_slots()).map(used).collect()
    }
}

/// The types and the clock in which both frames compare.
fn meet(events: &Found, labels: &Found) -> Result<(Vec<Field>, Clock)> {
    let key = |(own, other): (Field, Field)| match common_type(own.data_type(), other.data_type()) {
        Some(common) => Ok(own.with_data_type(common)),
        None => Err(error!(
            Plan,
            "the key {} is {}, but {} in the frame of `at`; give both one type",
            quote(own.name()),
            type_name(own.data_type()),
            type_name(other.data_type())
        )),
    };
    let keys =
        events.key_fields().into_iter().zip(labels.key_fields()).map(key).collect::<Result<_>>()?;
    let clock = events.clock.clone().with(labels.clock.clone()).ok_or_else(|| {
        error!(
            Plan,
            "the time {} is {}, but {} in the frame of `at`, and those do not compare; give both one \
             type, with a zone in both or in neither",
            quote(&events.time.0),
            events.time_type(),
            labels.time_type()
        )
    })?;
    Ok((keys, clock))
}

/// A call's reach, and the words that tell it from the same call with another.
fn look_back(call: &Call, clock: &Clock, has_labels: bool) -> Result<(Reach, String)> {
    match &call.look_backs[..] {
        [] => Ok((Reach::All, String::new())),
        [LookBack::Last(0)] => Err(error!(Plan, "`last` must be at least 1")),
        [LookBack::Last(rows)] => Ok((Reach::Rows(*rows), format!(" last {rows}"))),
        [LookBack::Within(span)] => {
            let span = span.clone()?;
            Ok((clock.reach(&span, has_labels)?, format!(" within {}", format_cell(&span, 0))))
        }
        _ => Err(error!(Plan, "it has several windows; give it one `within` or one `last`")),
    }
}

fn result_field(call: &PlannedCall) -> Field {
    call.bound.signature().output.clone().with_name(&call.record.column).with_nullable(true)
}

impl RollingPlan {
    pub(crate) fn new(
        query: &RollingQuery,
        events: (&dyn Source, &[Step]),
        labels: Option<(&dyn Source, &[Step])>,
    ) -> Result<Self> {
        if query.calls.is_empty() {
            return Err(error!(Plan, "a rolling query needs an aggregate"));
        }
        let mut events = Found::new(query, events)?;
        let labels = labels.map(|own| Found::new(query, own).map_err(in_labels)).transpose()?;
        let (keys, clock) = meet(&events, labels.as_ref().unwrap_or(&events))?;
        keys.iter().try_for_each(check_key_type)?;

        let planned = query.calls.iter().map(|call| PlannedCall::new(call, &mut events.scope));
        let planned = planned.collect::<Result<Vec<_>>>()?;
        let asked = labels.as_ref().unwrap_or(&events);
        let shown = if query.keeps_columns { asked.shown() } else { Vec::new() };
        let mut fields: Vec<_> =
            shown.iter().map(|(name, slot)| asked.scope.plain_field(name, *slot)).collect();
        let (mut calls, mut arguments) = (Vec::new(), Vec::new());
        for (call, own) in query.calls.iter().zip(&planned) {
            let (reach, words) = look_back(call, &clock, labels.is_some())
                .map_err(|error| call.function.blame(error))?;
            let name = &own.record.column;
            let has_twin = planned.iter().filter(|other| other.record.column == *name).count() > 1;
            if call.alias.is_some() && fields.iter().any(|field| field.name() == name) {
                return Err(error!(
                    Plan,
                    "two result columns are named {}; name one otherwise",
                    quote(name)
                ));
            }
            let words = if has_twin && call.alias.is_none() { &words } else { "" };
            fields.push(result_field(own).with_name(format!("{name}{words}")));
            calls.push((shape_call(own, &mut arguments), reach));
        }
        let kept = Some(shown.into_iter().map(|(_, slot)| slot).collect());
        Ok(Self {
            events: events.side(kept.clone().filter(|_| labels.is_none()), &arguments)?,
            labels: labels.map(|own| own.side(kept, &[])).transpose()?,
            keys,
            calls,
            schema: Arc::new(Schema::new(fields)),
            clock,
            argument_count: arguments.len(),
        })
    }

    /// Gives a batch of keys, time and arguments the types in which both sides compare.
    pub(crate) fn item(&self, side: &Side, mut batch: Batch) -> Result<Batch> {
        let mut rest = batch.columns.split_off(self.keys.len());
        for (column, key) in batch.columns.iter_mut().zip(&self.keys) {
            *column = fit(column, key.data_type(), false)
                .map_err(|error| error.within(format_args!("key {}", quote(key.name()))))?;
        }
        let ticks = self.clock.ticks(&rest[0]);
        rest[0] = Arc::new(
            ticks.map_err(|error| error.within(format_args!("column {}", quote(&side.time))))?,
        );
        let mut batch = canonical(&batch)?;
        batch.columns.append(&mut rest);
        Ok(batch)
    }

    /// Where the arguments are in such a batch.
    pub(crate) fn argument_columns(&self) -> Range<usize> {
        let first = self.keys.len() + 1;
        first..first + self.argument_count
    }

    pub(crate) fn result_types(&self) -> impl Iterator<Item = &DataType> {
        self.calls.iter().map(|(call, _)| call.bound.signature().output.data_type())
    }
}

/// For calls whose frames are given: what reads their columns, the calls, and their results' fields.
pub(crate) fn plan_over_frames(
    source: &dyn Source,
    steps: &[Step],
    calls: &[Call],
) -> Result<(Program, Vec<ShapeCall>, Vec<Field>)> {
    let (mut scope, mut arguments) = (Scope::of_source(source.columns(), steps)?, Vec::new());
    let planned = calls.iter().map(|call| PlannedCall::without_window(call, &mut scope));
    let planned = planned.collect::<Result<Vec<_>>>()?;
    let calls = planned.iter().map(|call| shape_call(call, &mut arguments)).collect();
    Ok((Program::over_rows(&scope, arguments)?, calls, planned.iter().map(result_field).collect()))
}
