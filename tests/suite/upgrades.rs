//! State of an earlier buffer opens through a conversion, and a file of samples notices if it would not.

use udaf::engine::catch_panic;
use udaf::laws::{Laws, check_stored_forms};
use udaf::prelude::*;
use udaf::{Aggregate, AggregateFunction, Aggregation, Any, Result, State, StateOf};

use crate::support::{Folder, assert_fails, column, frame, lines, results};

macro_rules! mean {
    ($(#[$attribute:meta])? $name:ident($($option:tt)*) { $sum:ident: $type:ty $(, $($rest:tt)*)? }) => {
        #[derive(Udaf, Clone, Debug, Default)]
        $(#[$attribute])?
        pub struct $name {
            #[udaf(merge = sum)]
            $sum: $type,
            #[udaf(merge = sum)]
            count: i64,
            $($($rest)*)?
        }

        #[udaf::aggregate($($option)*)]
        impl $name {
            #[reduce]
            fn add(&mut self, x: i32) {
                self.$sum += <$type>::from(x);
                self.count += 1;
            }

            #[finish]
            fn mean(&self) -> Option<f64> {
                (self.count > 0).then(|| self.$sum as f64 / self.count as f64)
            }
        }
    };
}

macro_rules! converts {
    ($old:ident => $new:ident, |$own:ident| $conversion:expr) => {
        impl From<$old> for $new {
            fn from($own: $old) -> Self {
                $conversion
            }
        }
    };
}

mean!(First() { sum: i32 });
mean!(#[udaf(version = 2, upgrades = First)] Second(name = "mean") { sum: i64 });
mean!(#[udaf(version = 3, upgrades = Second)] Third(name = "mean") { total: i128 });
mean!(#[udaf(version = 3)] Orphaning(name = "mean") { sum: i128 });
mean!(#[udaf(version = 2)] Grown(name = "mean") { sum: i64, #[udaf(default, merge = sum)] spare: i64 });
mean!(#[udaf(version = 2, upgrades = First)] Lossy() { sum: i64 });
mean!(#[udaf(version = 2, upgrades = First)] Picky() { sum: i64 });
converts!(First => Second, |old| Self { sum: old.sum.into(), count: old.count });
converts!(Second => Third, |old| Self { total: old.sum.into(), count: old.count });
converts!(First => Lossy, |old| Self { sum: old.sum.into(), count: old.count.min(1) });

impl TryFrom<First> for Picky {
    type Error = &'static str;

    fn try_from(_: First) -> Result<Self, Self::Error> {
        Err("too old")
    }
}

fn rows(x: &[i32]) -> Frame {
    frame([("x", column(x.to_vec()))])
}

fn only<A: Aggregate>() -> Registry {
    Registry::new().with::<A>().unwrap()
}

fn state_value(function: &AggregateFunction, rows: &Frame, columns: &[&str]) -> Vec<u8> {
    let registry = Registry::new().with_aggregate(function.clone()).unwrap();
    let call = registry
        .aggregate(&format!("{}_state", function.name()))
        .unwrap()
        .of(columns.iter().copied());
    udaf_core::__runtime::decode(rows.agg([call]).collect().unwrap().batches()[0].column(0))
        .unwrap()
        .remove(0)
}

fn value_of<A: Aggregate>(x: &[i32]) -> Vec<u8> {
    state_value(&AggregateFunction::new::<A>(), &rows(x), &["x"])
}

fn file_of<A: Aggregate>(x: &[i32]) -> State {
    rows(x).agg([AggregateFunction::new::<A>().of(["x"])]).partial().unwrap()
}

fn merged(function: AggregateFunction, states: Vec<Vec<u8>>) -> Result<Vec<String>> {
    let merge = Registry::new().with_aggregate(function.renamed("f"))?.aggregate("f_merge")?;
    Ok(lines(&frame([("s", column(states))]).agg([merge.of(["s"])]).collect()?))
}

#[test]
fn state_values_of_every_version_in_a_chain_merge() -> Result<()> {
    let states = vec![
        value_of::<First>(&[1, 2]),
        value_of::<Third>(&[9]),
        value_of::<Second>(&[3]),
        value_of::<First>(&[5]),
    ];
    assert_eq!(StateOf::<Third>::from_bytes(&states[0])?.to_bytes()?, value_of::<Third>(&[1, 2]));
    assert_eq!(merged(AggregateFunction::new::<Third>(), states)?, ["4.0"]);
    Ok(())
}

#[test]
fn state_files_of_every_version_merge_and_are_updated() -> Result<()> {
    let states = [file_of::<First>(&[1, 2]), file_of::<Second>(&[3]), file_of::<Third>(&[10])];
    assert_eq!(results(&Aggregation::from_states(states.clone(), &only::<Third>())), ["4.0"]);

    let folder = Folder::new();
    states[0].save(folder.path("state"))?;
    rows(&[6]).agg([Third::of(["x"])]).label("later").update(folder.path("state"))?;
    assert_eq!(
        results(&Aggregation::from_states([State::load(folder.path("state"))?], &only::<Third>())),
        ["3.0"]
    );
    Ok(())
}

#[test]
fn a_mismatch_names_the_field_and_both_versions() {
    let (value, file) = (vec![value_of::<Second>(&[1])], [file_of::<Second>(&[1])]);
    let words =
        ["version 2", "at version 3", "the field `sum` was stored as", "now int128", "upgrades"];
    assert_fails(merged(AggregateFunction::new::<Orphaning>(), value), &words);
    assert_fails(Aggregation::from_states(file, &only::<Orphaning>()).collect(), &words);

    let newer = merged(AggregateFunction::new::<Second>(), vec![value_of::<Third>(&[1])]);
    assert_fails(
        newer,
        &[
            "version 3",
            "at version 2",
            "`sum` is not in the stored buffer",
            "a stored field is gone",
        ],
    );
}

#[test]
fn a_conversion_that_fails_names_the_version() {
    let outcome = merged(AggregateFunction::new::<Picky>(), vec![value_of::<First>(&[1])]);
    assert_fails(outcome, &["f_merge", "version 1", "too old"]);
}

mean!(OldSorted(name = "sorted", sorted_by = x) { sum: i32 });
mean!(#[udaf(version = 2, upgrades = OldSorted)] NewSorted(name = "sorted", sorted_by = x) { sum: i64 });
converts!(OldSorted => NewSorted, |old| Self { sum: old.sum.into(), count: old.count });

#[test]
fn a_buffer_is_upgraded_inside_a_sorted_call_a_distinct_one_and_each() -> Result<()> {
    let states = vec![value_of::<OldSorted>(&[1, 2]), value_of::<NewSorted>(&[6])];
    assert_eq!(merged(AggregateFunction::new::<NewSorted>(), states)?, ["3.0"]);
    assert_eq!(
        results(&Aggregation::from_states([file_of::<OldSorted>(&[1, 2])], &only::<NewSorted>())),
        ["1.5"]
    );

    let distinct = rows(&[1, 1, 4]).agg([First::of(["x"]).distinct()]).partial()?;
    assert_eq!(results(&Aggregation::from_states([distinct], &only::<Third>())), ["2.5"]);

    let arrays = frame([("v", column([vec![1, 10], vec![2, 20]]))]);
    let each = state_value(&AggregateFunction::new::<First>().each(), &arrays, &["v"]);
    assert_eq!(merged(AggregateFunction::new::<Third>().each(), vec![each])?, ["[1.5, 15.0]"]);
    Ok(())
}

macro_rules! greatest {
    ($(#[$attribute:meta])? $name:ident($held:ty), |$own:ident, $x:ident| $add:expr) => {
        #[derive(Udaf, Clone)]
        $(#[$attribute])?
        struct $name<T: Clone>($held);

        #[udaf::aggregate(name = "greatest")]
        impl<T: Column + Clone + Ord> $name<T> {
            #[zero]
            fn new() -> Self {
                Self(Default::default())
            }

            #[reduce]
            fn add(&mut self, $x: T) {
                let $own = &mut self.0;
                $add;
            }

            #[merge]
            fn combine(&mut self, other: Self) {
                other.0.into_iter().for_each(|x| self.add(x));
            }

            #[finish]
            fn greatest(&self) -> Option<T> {
                self.0.iter().max().cloned()
            }
        }
    };
}
greatest!(Hoarding(Vec<T>), |all, x| all.push(x));
greatest!(#[udaf(version = 2, upgrades = Hoarding<T>)] Thrifty(Option<T>), |best, x| *best = best.take().max(Some(x)));

impl<T: Clone + Ord> From<Hoarding<T>> for Thrifty<T> {
    fn from(old: Hoarding<T>) -> Self {
        Self(old.0.into_iter().max())
    }
}

#[test]
fn a_generic_buffer_is_upgraded_for_any_type() -> Result<()> {
    let states = frame([("s", column([value_of::<Hoarding<Any>>(&[3, 8, 1])]))]);
    let merge = only::<Thrifty<Any>>().aggregate("greatest_merge")?.of(["s"]).constant(None::<i64>);
    assert_eq!(results(&states.agg([merge])), ["8"]);
    Ok(())
}

#[test]
fn the_laws_catch_an_upgrade_that_loses_something() {
    assert_eq!(Laws::of::<Third>().cases(32).notes().unwrap(), [""; 0]);
    let violation = Laws::of::<Lossy>().run().unwrap_err();
    assert_eq!(violation.law(), Some("an upgraded buffer behaves like a new one"), "{violation}");
}

/// Pins the forms of each registry in turn, and gives what the last check says.
fn pinned(releases: &[Registry]) -> Result<usize> {
    let folder = Folder::new();
    let check = |registry| {
        catch_panic(|| {
            check_stored_forms(registry, folder.path("forms"));
            Ok(())
        })
    };
    let (last, earlier) = releases.split_last().unwrap();
    earlier.iter().try_for_each(check).unwrap();
    check(last).map(|()| std::fs::read_to_string(folder.path("forms")).unwrap().lines().count())
}

#[test]
fn pinned_forms_fail_a_changed_default_only_if_the_buffer_depends_on_it() -> Result<()> {
    macro_rules! with_defaults {
        ($limit:literal, $times:literal) => {{
            #[derive(Udaf, Clone, Default)]
            struct Above(#[udaf(merge = sum)] i64);

            #[udaf::aggregate]
            impl Above {
                #[reduce]
                fn add(&mut self, x: i64, #[param(default = $limit)] limit: i64) {
                    self.0 += i64::from(x > limit);
                }

                #[finish]
                fn count(&self, #[param(default = $times)] times: u8) -> i64 {
                    self.0 * i64::from(times)
                }
            }
            only::<Above>()
        }};
    }
    assert_eq!(pinned(&[with_defaults!(10, 1), with_defaults!(10, 2)])?, 1);
    assert_fails(
        pinned(&[with_defaults!(10, 1), with_defaults!(11, 1)]),
        &["line 1", "`limit`", "was 10 and is now 11"],
    );
    Ok(())
}

#[test]
fn pinned_forms_pass_what_still_opens_and_fail_what_would_be_orphaned() -> Result<()> {
    assert_eq!(
        pinned(&[
            only::<First>(),
            only::<Second>(),
            only::<Second>(),
            only::<Grown>().with_as::<Third>("third")?
        ])?,
        4
    );
    assert_eq!(pinned(&[only::<Hoarding<Any>>(), only::<Thrifty<Any>>()])?, 4);
    assert_eq!(pinned(&[crate::finishes::registry(), crate::finishes::registry()])?, 1);
    assert_fails(
        pinned(&[only::<Second>(), only::<Orphaning>()]),
        &["line 1", "`sum`", "version 2", "version 3"],
    );
    assert_fails(pinned(&[only::<Grown>(), only::<Second>()]), &["`#[udaf(default)]` field"]);
    assert_fails(pinned(&[only::<First>(), only::<Grown>()]), &["name = \"first\""]);
    Ok(())
}

macro_rules! holder {
    ($module:ident: $($held:tt)*) => {
        mod $module {
            use udaf::prelude::*;

            $($held)*

            #[udaf::aggregate]
            impl Holder {
                #[reduce]
                fn add(&mut self, _x: i64) {}

                #[merge]
                fn combine(&mut self, _: &Self) {}

                #[finish]
                fn nothing(&self) -> bool {
                    false
                }
            }
        }
    };
}
holder!(before:
    #[derive(Column, Clone)] enum Side { Buy, Sell }
    #[derive(Clone, Default, serde::Serialize, serde::Deserialize)] struct Inner { a: i64 }
    #[derive(Udaf, Clone, Default)] pub struct Holder(Option<Side>, #[udaf(serde)] Inner);
);
holder!(fewer_variants:
    #[derive(Column, Clone)] enum Side { Buy }
    #[derive(Clone, Default, serde::Serialize, serde::Deserialize)] struct Inner { a: i64 }
    #[derive(Udaf, Clone, Default)] pub struct Holder(Option<Side>, #[udaf(serde)] Inner);
);
holder!(more_members:
    #[derive(Column, Clone)] enum Side { Buy, Sell, Hold }
    #[derive(Clone, Default, serde::Serialize, serde::Deserialize)] struct Inner { a: i64, b: i64 }
    #[derive(Udaf, Clone, Default)] pub struct Holder(Option<Side>, #[udaf(serde)] Inner);
);

#[test]
fn pinned_forms_see_inside_enums_and_serde_fields() {
    assert_fails(
        pinned(&[only::<before::Holder>(), only::<fewer_variants::Holder>()]),
        &["variant `Sell`"],
    );
    assert_fails(
        pinned(&[only::<before::Holder>(), only::<more_members::Holder>()]),
        &["missing field `b`"],
    );
}
