//! The standard aggregates, with Spark 4's names and values. They use the public macros alone.
//!
//! ```
//! use udaf::functions::{count, percentile};
//! use udaf::prelude::*;
//!
//! let iris = Frame::read("examples/data/iris.csv")?;
//! let calls = [count().of([]), percentile().of(["petalWidth"]).constant(0.9)];
//! assert_eq!(iris.group_by(["class"]).agg(calls).collect()?.row_count(), 3);
//! # Ok::<(), udaf::Error>(())
//! ```
//!
//! Results have widened types: any integer gives a long, and any float a double. With no values,
//! the counts give zero, the lists are empty and the rest give null.

mod compare;
mod distinct;
mod moments;
mod pairs;
mod quantile;
mod sequence;
mod sketch;
#[cfg(feature = "runtime")]
mod summary;
mod time;
mod total;

#[cfg(feature = "runtime")]
pub use self::summary::Summary;
pub use self::time::time_bucket;
use crate::{AggregateFunction, Any, Registry};

/// One function for each name, whose doc comment engines show too, and the registry of them all.
macro_rules! standard {
    ($(#[doc = $doc:literal] $name:ident = $first:ty $(, $other:ty)* $(=> $option:ident)?;)*) => {
        $(
            #[doc = $doc]
            pub fn $name() -> AggregateFunction {
                AggregateFunction::new::<$first>()$(.or::<$other>())*$(.$option())?.documented($doc.trim())
            }
        )*

        /// All the standard aggregates, and [`time_bucket`].
        pub fn registry() -> Registry {
            let registry = [$($name()),*].into_iter().try_fold(Registry::new(), Registry::with_aggregate);
            registry.and_then(|registry| registry.with_scalar(time_bucket())).expect("the standard names differ")
        }
    };
}

standard! {
    /// `count()` counts rows, and `count(x)` the values that are not null.
    count = total::CountRows, total::CountValues;
    /// `sum(x)`: exact for integers and decimals, and an error if the final total overflows.
    sum = total::IntegerSum, total::FloatSum, total::DecimalSum;
    /// `avg(x)`: the mean, as a double.
    avg = total::IntegerMean, total::FloatMean;
    /// `min(x)`: the least value, of any type.
    min = compare::Min<i64>, compare::Min<f64>, compare::Min<Any> => exact;
    /// `max(x)`: the greatest value, of any type. NaN is greater than every other float.
    max = compare::Max<i64>, compare::Max<f64>, compare::Max<Any> => exact;
    /// `min_by(x, y)`: the `x` of the least `y`; among ties, the least `x`.
    min_by = compare::MinBy;
    /// `max_by(x, y)`: the `x` of the greatest `y`; among ties, the greatest `x`.
    max_by = compare::MaxBy;
    /// `top_k(x, k)`: the `k` greatest values, the greatest first.
    top_k = compare::TopK;
    /// `bool_and(x)`: whether every value is true.
    bool_and = total::BoolAnd;
    /// `bool_or(x)`: whether any value is true.
    bool_or = total::BoolOr;
    /// `first(x[, ignore_nulls])`: the first value, which may be null. It is ordered.
    first = sequence::First, sequence::FirstUnlessNull;
    /// `last(x[, ignore_nulls])`: the last value, which may be null. It is ordered.
    last = sequence::Last, sequence::LastUnlessNull;
    /// `collect_list(x)`: the values that are not null. It is ordered.
    collect_list = sequence::CollectList;
    /// `listagg(x[, separator])`: the strings, joined. It is ordered.
    listagg = sequence::Concatenation, sequence::Joined;
    /// `var_samp(x)`: the sample variance.
    var_samp = moments::VarSamp;
    /// `var_pop(x)`: the population variance.
    var_pop = moments::VarPop;
    /// `stddev_samp(x)`: the sample standard deviation.
    stddev_samp = moments::StddevSamp;
    /// `stddev_pop(x)`: the population standard deviation.
    stddev_pop = moments::StddevPop;
    /// `skewness(x)`: the population skewness.
    skewness = moments::Skewness;
    /// `kurtosis(x)`: the population excess kurtosis.
    kurtosis = moments::Kurtosis;
    /// `covar_samp(y, x)`: the sample covariance.
    covar_samp = pairs::CovarSamp;
    /// `covar_pop(y, x)`: the population covariance.
    covar_pop = pairs::CovarPop;
    /// `corr(y, x)`: Pearson's correlation, or null if either is constant.
    corr = pairs::Corr;
    /// `regr_slope(y, x)`: the slope of the least-squares line.
    regr_slope = pairs::RegrSlope;
    /// `regr_intercept(y, x)`: the intercept of the least-squares line.
    regr_intercept = pairs::RegrIntercept;
    /// `regr_r2(y, x)`: the coefficient of determination of the least-squares line.
    regr_r2 = pairs::RegrR2;
    /// `median(x)`: exact. It holds every value.
    median = quantile::Median;
    /// `percentile(x, p)`: exact and interpolated, for `p` from 0 to 1. It holds every value.
    percentile = quantile::Percentile;
    /// `mode(x)`: the most frequent value; among ties, the least.
    mode = distinct::Mode;
    /// `count_distinct(x)`: the exact number of different values.
    count_distinct = distinct::CountDistinct;
    /// `approx_count_distinct(x)`: a HyperLogLog estimate, with a standard error of 1.6%.
    approx_count_distinct = sketch::ApproxCountDistinct;
    /// `approx_percentile(x, p)`: a value from a KLL sketch, whose rank is within 1.4% of `p` in 99 runs of 100.
    approx_percentile = sketch::ApproxPercentile<i64>, sketch::ApproxPercentile<f64> => exact;
}
