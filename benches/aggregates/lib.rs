//! The aggregates of the benchmarks. Those written here are untuned, as a user first writes them.

mod collections;
mod columns;
mod numbers;

use udaf::functions::*;
use udaf::prelude::*;

use self::{collections::*, columns::*, numbers::*};

/// Each has the prefix `my_`, so that an engine's own stays beside it.
pub fn registry() -> udaf::Result<Registry> {
    macro_rules! with {
        ($($own:ty),*; $($standard:ident),*) => {
            Registry::new()$(.with::<$own>()?)*$(.with_aggregate($standard())?)*
        };
    }
    let all = with!(
        Rows, IntegerSum, FloatSum, IntegerMean, Mean, Middle, Deviation, Gap, TopTwo, RSquared,
        Total, Revenue, Charge, LastDay, LastTime, LeastText, Uniques, Days, Commonest;
        count, sum, avg, min, max, max_by, stddev, corr, median, mode, entropy, count_distinct
    );
    all.prefixed("my_")
}

#[cfg(feature = "duckdb")]
udaf_duckdb::extension!(benched, registry());
#[cfg(feature = "sqlite")]
udaf_sqlite::extension!(benched, registry());
#[cfg(feature = "postgres")]
udaf_postgres::extension!(benched, registry());
#[cfg(feature = "spark")]
udaf_spark::library!(benched, registry());
#[cfg(feature = "python")]
udaf_python::module!(benched, registry());
