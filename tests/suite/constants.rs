//! Which constants convert to the declared type.

use udaf::IntoConstant;
use udaf::chrono::{DateTime, NaiveDate};
use udaf::prelude::*;

use crate::support::*;

macro_rules! gives_its_constant {
    ($name:ident, $type:ty) => {
        #[derive(Udaf, Clone, Default)]
        struct $name(bool);

        #[udaf::aggregate]
        impl $name {
            #[reduce]
            fn add(&mut self) {}

            #[merge]
            fn combine(&mut self, _: &Self) {}

            #[finish]
            fn given(&self, #[param] given: $type) -> $type {
                given
            }
        }
    };
}
gives_its_constant!(Long, i64);
gives_its_constant!(Pair, (i64, i64));
gives_its_constant!(Day, NaiveDate);

fn given<A: udaf::Aggregate>(constant: impl IntoConstant) -> udaf::Result<String> {
    let call = udaf::AggregateFunction::new::<A>().of([]).constant(constant);
    Ok(lines(&frame([("x", column([1]))]).agg([call]).collect()?).concat())
}

#[test]
fn numbers_and_text_convert() -> udaf::Result<()> {
    assert_eq!([given::<Long>(30.0)?, given::<Long>(30u64)?, given::<Long>("30")?], ["30"; 3]);
    assert_eq!(given::<Pair>((1.0, 2u64))?, given::<Pair>((1i64, 2i64))?);
    assert_eq!(given::<Day>("2026-03-01")?, "2026-03-01");
    Ok(())
}

#[test]
fn times_and_booleans_are_not_numbers() {
    let day = NaiveDate::from_ymd_opt(2026, 3, 1).unwrap();
    let refused = [
        given::<Long>(true),
        given::<Long>(day),
        given::<Long>(DateTime::UNIX_EPOCH),
        given::<Pair>((1i64, day)),
        given::<Day>(5),
    ];
    for outcome in refused {
        assert_fails(outcome, &["the constant `given` takes"]);
    }
}
