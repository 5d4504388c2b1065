//! A file of sample state values, which every later build of a crate must open.

use std::collections::BTreeMap;
use std::fs;
use std::io::{ErrorKind, Write};
use std::path::Path;

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use arrow_schema::{DataType, Field, Fields};
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;
use serde::{Deserialize, Serialize};

use super::arguments::Arguments;
use super::constants::candidates;
use super::inputs::{Inputs, resolved_types};
use crate::engine::{CallCache, Groups, Operand};
use crate::names::{self, quote};
use crate::overload::Overload;
use crate::types::{children, type_name, variants_of};
use crate::{AggregateFunction, Registry, Result, Signature, Value, error, value};

const SAMPLE_ROWS: usize = 4;
const MOST_ROWS_TRIED: usize = 32;

/// One line of the file.
#[derive(Serialize, Deserialize)]
struct Pin {
    #[serde(flatten)]
    form: StoredForm,
    /// As JSON, by name.
    constants: BTreeMap<String, String>,
    /// In hexadecimal.
    state: String,
}

/// A change to any of this needs a sample of its own.
#[derive(Serialize, Deserialize, PartialEq)]
struct StoredForm {
    aggregate: String,
    version: u32,
    arguments: String,
    buffer: String,
    /// Those of each enum in the buffer, by the field's dotted name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    variants: BTreeMap<String, Vec<String>>,
    /// Those of the constants that the buffer depends on: as JSON, by name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    defaults: BTreeMap<String, String>,
}

/// A constant's name, and its value as JSON.
fn spelt(field: &Field, value: &ArrayRef) -> Option<(String, String)> {
    let json = value::to_json(value::read(value, 0).ok()?, field.data_type()).ok()?;
    Some((field.name().clone(), json))
}

impl StoredForm {
    fn of(function: &AggregateFunction, overload: &Overload, arguments: &Fields) -> Self {
        fn add_variants(own: &DataType, prefix: &str, all: &mut BTreeMap<String, Vec<String>>) {
            for field in children(own) {
                let name = format!("{prefix}{}", field.name());
                add_variants(field.data_type(), &format!("{name}."), all);
                all.extend(variants_of(field).map(|variants| (name, variants)));
            }
        }
        let (signature, mut variants) = (&overload.signature, BTreeMap::new());
        let constants = signature.constants.iter().zip(overload.finish_only);
        let stored = constants.filter(|(_, is_finish_only)| !**is_finish_only);
        add_variants(&signature.buffer_type(), "", &mut variants);
        Self {
            aggregate: signature.name.clone(),
            version: signature.version,
            arguments: arguments
                .iter()
                .map(|own| type_name(own.data_type()))
                .collect::<Vec<_>>()
                .join(", "),
            buffer: type_name(&signature.buffer_type()),
            variants,
            defaults: stored
                .filter_map(|(own, _)| spelt(own, &function.default_of(own)?))
                .collect(),
        }
    }
}

/// Checks that a registry opens all the state that it has ever stored. Call it in a test.
///
/// The file has a sample state value for each version of each buffer. This adds one whenever a
/// buffer is new or has changed, so keep the file under version control.
///
/// # Panics
/// If a sample no longer opens, with its line and with what has changed.
#[track_caller]
pub fn check_stored_forms(registry: &Registry, file: impl AsRef<Path>) {
    let file = file.as_ref();
    if let Err(error) = check(registry, file) {
        panic!("{}: {error}", file.display());
    }
}

fn check(registry: &Registry, file: &Path) -> Result<()> {
    let text = match fs::read_to_string(file) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => String::new(),
        other => other?,
    };
    let mut forms = Vec::new();
    let lines = text.trim_start_matches('\u{feff}').lines().zip(1..);
    for (line, number) in lines.filter(|(line, _)| !line.trim().is_empty()) {
        let pin: Pin = serde_json::from_str(line)
            .map_err(|cause| error!(State, "line {number} is damaged: {cause}"))?;
        let today = pin.open(registry).map_err(|cause| {
            error!(
                State,
                "line {number}: state that {} has stored would no longer open: {cause}.\nMark a new \
                 field `#[udaf(default)]`, or keep the old struct and name it in `#[udaf(version = \
                 {}, upgrades = …)]`. If nobody has such state, delete the line.",
                quote(&pin.form.aggregate),
                pin.form.version.saturating_add(1)
            )
        })?;
        pin.form.check_defaults(&today).map_err(|cause| error!(State, "line {number}: {cause}"))?;
        forms.push(pin.form);
    }
    let mut added = String::new();
    for function in registry.aggregates().filter(|own| !own.is_standard()) {
        for (overload, arguments) in stored_calls(function) {
            if forms.contains(&StoredForm::of(function, overload, &arguments)) {
                continue;
            }
            match Pin::new(function, overload, &arguments) {
                Some(pin) => {
                    added += &(serde_json::json!(pin).to_string() + "\n");
                    forms.push(pin.form);
                }
                None => super::print_note(&format!(
                    "`{}` is not pinned, since it takes none of the generated constants",
                    overload.signature.summary()
                )),
            }
        }
    }
    if !added.is_empty() {
        let start = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
        fs::File::options()
            .create(true)
            .append(true)
            .open(file)?
            .write_all(format!("{start}{added}").as_bytes())?;
    }
    Ok(())
}

/// One call for each form of buffer that a function has.
fn stored_calls(function: &AggregateFunction) -> impl Iterator<Item = (&Overload, Fields)> {
    let is_own_form = |own: &&Overload| {
        let Signature { variadic, input, shares_state, .. } = &own.signature;
        own.omitted.is_empty()
            && !shares_state
            && variadic.is_none_or(|first| input.len() == first + 1)
    };
    let overloads = function.overloads().filter(is_own_form);
    overloads
        .flat_map(|own| resolved_types(&own.signature).into_iter().map(move |types| (own, types)))
}

impl Pin {
    fn new(function: &AggregateFunction, overload: &Overload, arguments: &Fields) -> Option<Self> {
        let maker = function.state_maker();
        let columns: Vec<_> = arguments
            .iter()
            .map(|own| Operand::column(own.name(), own.data_type().clone()))
            .collect();
        let bind = |constants: Vec<ArrayRef>| {
            maker
                .bind(
                    &columns
                        .iter()
                        .cloned()
                        .chain(constants.into_iter().map(Operand::constant))
                        .collect::<Vec<_>>(),
                )
                .ok()
        };
        let call = candidates(function, overload, |_| None).find_map(bind)?;
        let (strategy, mut runner) = (
            Inputs::generated(arguments, &Arguments::default(), false).row,
            TestRunner::deterministic(),
        );
        let (mut buffer, mut rows) = (call.zeros(1).ok()?, 0);
        for row in (0..MOST_ROWS_TRIED)
            .filter_map(|_| Some(strategy.new_tree(&mut runner).ok()?.current()))
        {
            let cell = |(own, field): (&Value, &std::sync::Arc<Field>)| {
                value::build(field.data_type(), &[own])
            };
            let (cells, mut longer) = (
                row.iter().zip(arguments).map(cell).collect::<Result<Vec<_>>>().ok()?,
                buffer.copy(0..1),
            );
            if rows < SAMPLE_ROWS
                && longer
                    .reduce(&cells, Groups::Single(1), None)
                    .and_then(|()| longer.finish(0..1))
                    .is_ok()
            {
                (buffer, rows) = (longer, rows + 1);
            }
        }
        let state = buffer.finish(0..1).ok()?.as_binary::<i32>().value(0).to_vec();
        Some(Self {
            form: StoredForm::of(function, overload, arguments),
            constants: call
                .signature()
                .constants
                .iter()
                .zip(call.constants())
                .map(|(field, own)| spelt(field, own))
                .collect::<Option<_>>()?,
            state: value::to_text(Value::Binary(state), &DataType::Binary).ok()?,
        })
    }

    /// Gives the form that the sample opens as.
    fn open(&self, registry: &Registry) -> Result<StoredForm> {
        let Some(Value::Binary(state)) = value::from_text(&self.state, &DataType::Binary) else {
            return Err(error!(State, "the sample is not hexadecimal"));
        };
        let given = |field: &Field| {
            let own = value::from_json(self.constants.get(field.name())?, field.data_type())?;
            value::build(field.data_type(), &[&own]).ok()
        };
        let name = &self.form.aggregate;
        let mut outcome = Err(error!(
            State,
            "no aggregate has that name; keep it with `#[udaf::aggregate(name = {name:?})]`"
        ));
        for function in registry.aggregates() {
            let [_, merge] = function.stages();
            let merges = CallCache::new(merge);
            for overload in
                function.overloads().filter(|own| own.omitted.is_empty() && own.had_name(name))
            {
                let bind = |constants: Vec<ArrayRef>| {
                    merges.bind_to_state(
                        &state,
                        &constants.into_iter().map(Operand::constant).collect::<Vec<_>>(),
                    )
                };
                let mut calls = candidates(function, overload, given).map(bind);
                let call = calls
                    .next()
                    .map(|first| first.or_else(|error| calls.find_map(Result::ok).ok_or(error)));
                let Some(call) = call else { continue };
                outcome = call
                    .and_then(|call| call.zeros(1)?.merge_state_values([&state[..]], &[0]))
                    .map(|()| StoredForm::of(function, overload, &overload.signature.input));
                if let Ok(today) = outcome {
                    return self.form.check_variants(&today).map(|()| today);
                }
            }
        }
        outcome
    }
}

impl StoredForm {
    /// A sample has its constants, where the queries that read stored state may leave them out.
    fn check_defaults(&self, today: &Self) -> Result<()> {
        let changed = self.defaults.iter().find_map(|(name, was)| {
            Some((name, was, today.defaults.get(name).filter(|now| *now != was)?))
        });
        changed.map_or(Ok(()), |(name, was, now)| {
            Err(error!(
                State,
                "the default of {} in {} was {was} and is now {now}, so a call that leaves it out would \
                 no longer open stored state.\nKeep the old default. If nobody has such state, or every \
                 call now passes {was}, delete the line.",
                quote(name),
                quote(&self.aggregate)
            ))
        })
    }

    /// A sample holds only some of an enum's variants.
    fn check_variants(&self, today: &Self) -> Result<()> {
        for (field, variants) in self.variants.iter().filter(|_| today.version == self.version) {
            let Some(kept) = today.variants.get(field) else { continue };
            if let Some(lost) = variants
                .iter()
                .find(|own| kept.iter().all(|kept| names::fold(kept) != names::fold(own)))
            {
                return Err(error!(
                    State,
                    "the field {} has lost its variant {}",
                    quote(field),
                    quote(lost)
                ));
            }
        }
        Ok(())
    }
}
