//! The forms that an aggregate can take.

use udaf::arrow::datatypes::{DataType, Field, Schema};
use udaf::prelude::*;
use udaf::{AggregateFunction, ErrorKind, Record, Result, Signature, UntypedAggregate, Value};

use crate::support::{assert_fails, column, frame, results, texts};

#[derive(Row)]
struct Visit<'a> {
    page: &'a str,
    referrer: Option<&'a str>,
    seconds: i64,
}

/// Time on the pages of one section,
/// in some unit.
#[derive(Udaf, Clone)]
struct TimeOnPages {
    seconds: i64,
}

#[udaf::aggregate]
impl TimeOnPages {
    #[zero]
    fn new(#[param] unit: i64) -> Result<Self, &'static str> {
        if unit > 0 { Ok(Self { seconds: 0 }) } else { Err("the unit must be positive") }
    }

    #[reduce]
    fn add(&mut self, visit: &Visit<'_>, #[param] prefix: &str) {
        if visit.page.starts_with(prefix) && visit.referrer != Some("robot") {
            self.seconds += visit.seconds;
        }
    }

    #[merge]
    fn combine(&mut self, other: Self) {
        self.seconds += other.seconds;
    }

    #[finish]
    fn total(&self, #[param] unit: i64) -> i64 {
        self.seconds / unit
    }
}

fn visits() -> Frame {
    frame([
        ("page", texts(["/a/1", "/a/2", "/b", "/a/3"])),
        ("referrer", column([None, Some("mail".to_owned()), None, Some("robot".to_owned())])),
        ("seconds", column([60, 120, 500, 700])),
    ])
}

#[test]
fn constants_are_ordered_by_first_appearance_and_name_the_result() {
    let query = visits().agg([TimeOnPages::with((60, "/a")).column()]);
    assert_eq!(results(&query), ["3"]);
    let name = "time_on_pages(page, referrer, seconds, 60, /a)";
    assert_eq!(query.schema().unwrap().field(0).name(), name);
}

#[test]
fn zero_checks_the_constants_at_planning() {
    let query = visits().agg([TimeOnPages::with((0, "")).column()]);
    assert_fails(query.schema(), &["`time_on_pages`", "zero (`new`)", "must be positive"]);
}

#[test]
fn a_call_by_name_converts_constants_only_if_nothing_is_lost() {
    let function =
        Registry::new().with::<TimeOnPages>().unwrap().aggregate("Time_On_Pages").unwrap();
    let call = || function.of(["page", "referrer", "seconds"]);
    assert_eq!(results(&visits().agg([call().constant(60.0).constant("/b")])), ["8"]);
    assert_fails(visits().agg([call().constant(1.5).constant("")]).schema(), &["`unit`", "1.5"]);
    assert_fails(visits().agg([call()]).schema(), &["constant unit: long"]);
}

#[test]
fn methods_stay_ordinary_methods() {
    let mut time = TimeOnPages::new(1).unwrap();
    time.add(&Visit { page: "/", referrer: None, seconds: 4 }, "/");
    time.combine(time.clone());
    assert_eq!(time.total(2), 4);
}

#[test]
fn the_signature_prints_and_serializes_with_the_doc_comment() {
    let function = AggregateFunction::new::<TimeOnPages>();
    assert_eq!(function.doc(), "Time on the pages of one section,\nin some unit.");
    let signature = function.signatures().next().unwrap();
    let text = signature.to_string();
    assert!(text.contains("input\n |-- page: string (nullable = false)\n"), "{text}");
    assert!(text.contains("buffer\n |-- seconds: long (nullable = false)\n"), "{text}");
    let json = serde_json::to_string(signature).unwrap();
    assert_eq!(&serde_json::from_str::<Signature>(&json).unwrap(), signature);
}

#[derive(Udaf, Clone, Default)]
struct Largest<T: Column + Clone + Default + PartialOrd>(Option<T>);

#[udaf::aggregate]
impl<T: Column + Clone + Default + PartialOrd> Largest<T> {
    #[reduce]
    fn add(&mut self, x: T) {
        if self.0.as_ref().is_none_or(|largest| x > *largest) {
            self.0 = Some(x);
        }
    }

    #[merge]
    fn combine(&mut self, other: Self) {
        other.0.into_iter().for_each(|x| self.add(x));
    }

    #[finish]
    fn value(&self) -> Option<T> {
        self.0.clone()
    }
}

#[test]
fn a_generic_aggregate_takes_the_exact_type_then_a_wider_one_then_a_float() -> Result<()> {
    let registry =
        Registry::new().with::<Largest<f64>>()?.with::<Largest<i64>>()?.with::<Largest<i16>>()?;
    let given = [column([1i16]), column([1i8]), column([1u32]), column([1u64]), column([1f32])];
    let chosen =
        [DataType::Int16, DataType::Int16, DataType::Int64, DataType::Float64, DataType::Float64];
    for (given, chosen) in given.into_iter().zip(chosen) {
        let query = frame([("x", given)]).agg([registry.aggregate("largest")?.of(["x"])]);
        assert_eq!(*query.schema()?.field(0).data_type(), chosen);
    }
    Ok(())
}

#[test]
fn a_clash_of_names_is_an_error() -> Result<()> {
    let registry = Registry::new().with::<Largest<i64>>()?;
    assert_fails(registry.clone().with::<Largest<i64>>(), &["already registered"]);
    assert_fails(registry.clone().with_as::<TimeOnPages>("LARGEST"), &["`largest`"]);

    assert_fails(registry.aggregate("largets"), &["did you mean `largest`"]);
    Ok(())
}

#[derive(Udaf, Clone, Default)]
struct Fragile(i64);

#[udaf::aggregate]
impl Fragile {
    #[reduce]
    fn add(&mut self, x: i64) {
        self.0 += x;
    }

    #[merge]
    fn combine(&mut self, _: &Self) {
        panic!("cannot merge");
    }

    #[finish]
    fn total(&self) -> i64 {
        self.0
    }
}

#[test]
fn a_panic_fails_the_query_and_not_the_next_one() -> Result<()> {
    let query = frame([("x", column([1, 2]))]).agg([Fragile::of(["x"])]);
    let error = query.with_states([query.partial()?, query.partial()?]).collect().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Panic);
    assert_eq!(
        error.to_string(),
        "aggregate `fragile` failed in merge (`combine`): panicked: cannot merge"
    );
    assert_eq!(results(&query), ["3"]);
    Ok(())
}

struct Mistyped;

impl UntypedAggregate for Mistyped {
    fn input_schema(&self) -> Schema {
        Schema::empty()
    }

    fn buffer_schema(&self) -> Schema {
        Schema::new(vec![Field::new("count", DataType::Int64, false)])
    }

    fn data_type(&self) -> DataType {
        DataType::Int64
    }

    fn initialize(&self, buffer: &mut Record) -> Result<()> {
        buffer.set(0, 0)
    }

    fn update(&self, buffer: &mut Record, _: &Record) -> Result<()> {
        buffer.set(0, 0.5)
    }

    fn merge(&self, _: &mut Record, _: &Record) -> Result<()> {
        Ok(())
    }

    fn evaluate(&self, _: &Record) -> Result<Value> {
        Ok("text".into())
    }
}

#[test]
fn an_untyped_value_of_the_wrong_type_names_its_field() {
    let call = [AggregateFunction::untyped("mistyped", Mistyped).of([])];
    let run = |rows| frame([("x", column(0..rows))]).agg(call.clone()).collect();
    assert_fails(run(1), &["`mistyped`", "`update`", "field `count`", "expected long"]);
    assert_fails(run(0), &["`evaluate`", "the result", "expected long"]);
}
