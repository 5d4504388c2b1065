//! State files and state values that are changed, and sealed again so that the checksum passes.
//!
//! Any result or error will do. A panic that escapes, an abort or a huge allocation will not.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use arrow_cast::base64::{BASE64_STANDARD, Engine};
use rand::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use twox_hash::XxHash64;
use udaf::arrow::array::{Array, ArrayRef, AsArray, BinaryArray, RecordBatch, StructArray};
use udaf::arrow::datatypes::DataType;
use udaf::prelude::*;
use udaf::{Aggregation, Call, Result, ScalarFunction, State, functions};
use udaf_core::__runtime::decode;

use super::{mutate, rounds};
use crate::allocation::allocations;
use crate::frozen::{self, call, merge_call, sample, types};
use crate::support::{Folder, column, edit_manifest, frame};

/// Of all that one round allocates, beside what is in proportion to its input.
const MOST_BYTES: usize = 64 << 20;

#[derive(Clone, Default, Serialize, Deserialize)]
struct Tree {
    counts: BTreeMap<String, u64>,
    children: Vec<Tree>,
}

#[derive(Udaf, Clone, Default)]
struct Nested {
    #[udaf(serde)]
    tree: Tree,
}

#[udaf::aggregate]
impl Nested {
    #[reduce]
    fn add(&mut self, text: &str) {
        let children = self.tree.children.pop().into_iter().collect();
        self.tree.children.push(Tree { counts: [(text.to_owned(), 1)].into(), children });
    }

    #[merge]
    fn combine(&mut self, other: Self) {
        self.tree.children.push(other.tree);
    }

    #[finish]
    fn width(&self) -> usize {
        self.tree.children.len()
    }
}

fn registry() -> Registry {
    functions::registry().with::<Nested>().unwrap()
}

/// Runs each round, which gives the size of its input and whether that was accepted.
fn fuzz(usual: usize, round: impl Fn(&mut StdRng) -> (usize, bool)) {
    let mut accepted = 0;
    for seed in rounds(usual) {
        let mut outcome = None;
        let (_, bytes) = allocations(|| {
            outcome =
                catch_unwind(AssertUnwindSafe(|| round(&mut StdRng::seed_from_u64(seed)))).ok()
        });
        let (size, is_accepted) = outcome.unwrap_or_else(|| panic!("seed {seed} panicked"));
        assert!(bytes < MOST_BYTES + 200 * size, "seed {seed} allocated {bytes} bytes");
        accepted += u64::from(is_accepted);
    }
    // If none were accepted, the seal would be wrong and nothing behind it would have been tried.
    assert!((1..rounds(usual).end).contains(&accepted), "{accepted} were accepted");
}

fn numbers(count: i64) -> Frame {
    frame([("n", column(0..count))])
}

/// Sketches in each of the forms that they pass through.
fn sketches() -> impl Iterator<Item = (Frame, &'static str)> {
    let calls = ["approx_count_distinct n", "approx_percentile n =0.5"];
    [0, 1, 5, 100, 3000].into_iter().flat_map(move |count| calls.map(|text| (numbers(count), text)))
}

fn serde_queries() -> Vec<Aggregation> {
    let nested = frozen::rows().agg([Nested::of(["s"])]);
    sketches().map(|(rows, text)| rows.agg([call(text, "")])).chain([nested]).collect()
}

/// Small ones, so that a change is likely to hit something that matters.
fn fresh_queries() -> Vec<Aggregation> {
    let least = std::hint::black_box(2);
    let above = ScalarFunction::new("above", move |n: i64| n > least).of(["n"]);
    let mut queries = serde_queries();
    for (name, ..) in types::values() {
        let of = |text: &str| call(&text.replace('X', name), "");
        let rows = types::rows().filter(above.clone());
        let sorted = of("collect_list X").order_by_desc(["n"]);
        queries.push(rows.group_by([if name == "map" { "n" } else { name }]).agg([of("max X")]));
        queries.push(rows.agg([of("top_k X =2"), of("mode X"), sorted]));
    }
    // Where there are no values, nothing vouches for the size in a type.
    let pairs = |rows| {
        frame([
            ("x", column(vec![[1i64, 2]; rows])),
            ("y", column(vec![Vec::<[i64; 2]>::new(); rows])),
        ])
    };
    for (rows, name) in [(0, "x"), (0, "y"), (1, "y")] {
        let max = call(&format!("max {name}"), "");
        queries.extend([pairs(rows).group_by([name]).agg([max.clone()]), pairs(rows).agg([max])]);
    }
    queries
}

struct Sample {
    state: State,
    /// The same buffers as another run's, so that the two can be merged.
    twin: State,
    query: Option<Aggregation>,
    file: Vec<u8>,
}

impl Sample {
    fn new(state: State, query: Option<Aggregation>) -> Result<Self> {
        let folder = Folder::new();
        state.save(folder.path("s"))?;
        let twin = edit_manifest(&state, |manifest| manifest["contributions"] = json!([]))?;
        Ok(Self { state, twin, query, file: std::fs::read(folder.path("s"))? })
    }

    fn fresh(queries: Vec<Aggregation>) -> Result<Vec<Self>> {
        queries.into_iter().map(|query| Self::new(query.partial()?, Some(query))).collect()
    }

    fn frozen(name: &str) -> Result<Self> {
        let loaded = Self::new(State::load(sample(name))?, None)?;
        Ok(Self { file: std::fs::read(sample(name))?, ..loaded })
    }

    fn all() -> Result<Vec<Self>> {
        let names = ["v1", "v1-expressions", "v1-keys", "v1-sketches", "v1-types"];
        let frozen = names.map(|name| Self::frozen(&format!("{name}.state")));
        frozen.into_iter().chain(Self::fresh(fresh_queries())?.into_iter().map(Ok)).collect()
    }

    /// A large one takes longer, and is chosen less often.
    fn choose<'a>(samples: &'a [Self], random: &mut StdRng) -> &'a Self {
        samples
            .choose_weighted(random, |sample| 1.0 / sample.file.len().max(20_000) as f64)
            .unwrap()
    }

    /// Finishes the changed state alone, merged in each order, rolled up and with new rows.
    fn exercise(&self, changed: Result<State>, registry: &Registry) -> (usize, bool) {
        let Ok(changed) = changed else { return (self.file.len(), false) };
        let _ = (format!("{changed:?}"), changed.input_schema());
        let merged =
            |states: &[&State]| Aggregation::from_states(states.iter().copied().cloned(), registry);
        let is_accepted = finishes(&merged(&[&changed]));
        finishes(&merged(&[&self.twin, &changed]));
        let _ = merged(&[&changed, &self.twin]).roll_up([]).threads(1).partial();
        self.query.as_ref().map(|query| finishes(&query.with_states([changed])));
        (self.file.len(), is_accepted)
    }
}

/// On this thread, where allocations are counted.
fn finishes(query: &Aggregation) -> bool {
    query
        .threads(1)
        .collect()
        .and_then(|table| table.sorted())
        .map(|table| table.to_string())
        .is_ok()
}

/// None if the file no longer says where its seal is.
fn reseal(file: &mut [u8]) -> Option<()> {
    let footer = u32::from_le_bytes(*file.last_chunk::<10>()?.first_chunk()?) as usize;
    let start = file.len().checked_sub(footer + 18)?;
    file[start.checked_sub(8)?..start].copy_from_slice(b"UDAFSEAL");
    let checksum = XxHash64::oneshot(0, &[&file[..start], &file[start + 8..]].concat());
    file[start..start + 8].copy_from_slice(&checksum.to_le_bytes());
    Some(())
}

#[test]
fn the_bytes_of_a_file() -> Result<()> {
    let (samples, registry, folder) = (Sample::all()?, registry(), Folder::new());
    fuzz(200, |random| {
        let sample = Sample::choose(&samples, random);
        // The manifest is most of a file, twice over, so the other parts get more draws.
        let is_binary = |at: &usize| sample.file[*at..].iter().take(64).any(|&byte| byte == 0);
        let mut starts =
            std::iter::repeat_with(|| random.random_range(0..sample.file.len() / 8) * 8);
        let start = starts.by_ref().take(4).find(is_binary).or(starts.next()).unwrap();
        let place = start..sample.file.len().min(start + 256);
        let (mut file, mut part) = (sample.file.clone(), sample.file[place.clone()].to_vec());
        mutate(&mut part, random);
        file.splice(place, part);
        reseal(&mut file);
        sample.exercise(State::load(folder.file("s", file)), &registry)
    });
    Ok(())
}

fn mutate_json(json: &mut Json, random: &mut StdRng) {
    let goes_deeper = random.random_ratio(7, 8);
    match json {
        Json::Object(members) if !members.is_empty() => {
            let names = members.keys().cloned().collect::<Vec<_>>();
            let weight = |name: &String| match name.as_str() {
                "aggregates" | "operands" | "types" => 8,
                _ => 1,
            };
            let name = names.choose_weighted(random, weight).unwrap();
            match goes_deeper {
                true => mutate_json(&mut members[name], random),
                false => drop(members.remove(name)),
            }
        }
        Json::Array(items) if !items.is_empty() => {
            let [at, other] = [(); 2].map(|()| random.random_range(0..items.len()));
            match random.random_range(0..9) {
                0 => drop(items.remove(at)),
                1 => items.insert(other, items[at].clone()),
                2 => items.swap(at, other),
                _ => mutate_json(&mut items[at], random),
            }
        }
        Json::String(text) if goes_deeper => {
            let stream = BASE64_STANDARD.decode(&text).ok().filter(|bytes| bytes.len() > 32);
            let mut bytes = stream.clone().unwrap_or_else(|| text.clone().into_bytes());
            mutate(&mut bytes, random);
            *text = match stream {
                Some(_) => BASE64_STANDARD.encode(bytes),
                None => String::from_utf8_lossy(&bytes).into_owned(),
            };
        }
        _ => {
            let sort = json!([{"expression": "n", "descending": true}]);
            let others =
                json!([null, 0, 2, u64::MAX, "", "n", "sum", "min_merge", [], ["n"], sort]);
            *json = others.as_array().unwrap().choose(random).unwrap().clone();
        }
    }
}

#[test]
fn the_manifest_and_the_arrow_streams_in_it() -> Result<()> {
    let (samples, registry) = (Sample::all()?, registry());
    fuzz(200, |random| {
        let sample = Sample::choose(&samples, random);
        let changed = edit_manifest(&sample.state, |manifest| {
            (0..random.random_range(1..=2)).for_each(|_| mutate_json(manifest, random))
        });
        sample.exercise(changed, &registry)
    });
    Ok(())
}

/// A sketch is a MessagePack `bin 8` or `bin 16`, which is often given its new length.
fn mutate_serde(bytes: &[u8], random: &mut StdRng) -> Vec<u8> {
    let (mut inner, is_wrapped) = match bytes {
        [0xc4, _, sketch @ ..] | [0xc5, _, _, sketch @ ..] if random.random_ratio(7, 8) => {
            (sketch.to_vec(), true)
        }
        _ => (bytes.to_vec(), false),
    };
    mutate(&mut inner, random);
    if is_wrapped {
        [&[0xc6][..], &(inner.len() as u32).to_be_bytes(), &inner].concat()
    } else {
        inner
    }
}

fn mutate_fields(array: &ArrayRef, random: &mut StdRng) -> ArrayRef {
    match array.data_type() {
        DataType::Struct(fields) => {
            let inside =
                array.as_struct().columns().iter().map(|field| mutate_fields(field, random));
            Arc::new(StructArray::new(fields.clone(), inside.collect(), array.nulls().cloned()))
        }
        DataType::Binary => {
            let values = array.as_binary::<i32>().iter();
            Arc::new(BinaryArray::from_iter(values.map(|bytes| Some(mutate_serde(bytes?, random)))))
        }
        _ => Arc::clone(array),
    }
}

#[test]
fn serde_fields_and_the_sketches_in_them() -> Result<()> {
    let (mut samples, registry) = (Sample::fresh(serde_queries())?, registry());
    samples.push(Sample::frozen("v1-sketches.state")?);
    fuzz(200, |random| {
        let sample = samples.choose(random).unwrap();
        let batch = &sample.state.try_batches().unwrap()[0];
        let mut columns = batch.columns().to_vec();
        let changed = columns.choose_mut(random).unwrap();
        *changed = mutate_fields(changed, random);
        let states = State::from_batches([RecordBatch::try_new(batch.schema(), columns).unwrap()]);
        sample.exercise(states.map(|mut states| states.remove(0)), &registry)
    });
    Ok(())
}

/// Each state value, with the call that finishes it from the column `s`.
fn values() -> Result<Vec<(Vec<u8>, Call)>> {
    let mut values = Vec::new();
    let mut add = |table: Table, merge: &dyn Fn(&str) -> Call| {
        for (field, value) in table.schema().fields().iter().zip(table.batches()[0].columns()) {
            let mut call = merge(field.name());
            call.inputs.columns = vec!["s".to_owned()];
            values.push((decode(value).unwrap().remove(0), call));
        }
    };
    for (name, rows) in
        [("v1-values.arrow", frozen::rows()), ("v1-types-values.arrow", types::rows())]
    {
        add(Frame::read(sample(name))?.collect()?, &|text| merge_call(text, &rows));
    }
    for (rows, text) in sketches() {
        add(rows.agg([call(text, "_state")]).collect()?, &|text| merge_call(text, &rows));
    }
    let [state, merge] =
        ["nested_state", "nested_merge"].map(|name| registry().aggregate(name).unwrap());
    add(frozen::rows().agg([state.of(["s"])]).collect()?, &|_| merge.of([]));
    Ok(values)
}

#[test]
fn state_values() -> Result<()> {
    let values = values()?;
    fuzz(500, |random| {
        let (whole, merge) =
            values.choose_weighted(random, |(value, _)| value.len().min(300)).unwrap();
        // Any change to the fingerprint is refused at once.
        let kept = if random.random_ratio(1, 16) { 0 } else { 10 + usize::from(whole[9]) };
        let mut body = whole[kept..whole.len() - 4].to_vec();
        mutate(&mut body, random);
        let mut changed = [&whole[..kept], &body].concat();
        changed.extend((XxHash64::oneshot(0, &changed) as u32).to_le_bytes());
        let finish = |values: &[&Vec<u8>]| {
            finishes(&frame([("s", column(values.iter().copied().cloned()))]).agg([merge.clone()]))
        };
        finish(&[whole, &changed, &changed, whole]);
        (whole.len(), finish(&[&changed]))
    });
    Ok(())
}
