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
mod spelling;
#[cfg(feature = "runtime")]
mod summary;
mod time;
mod total;

#[cfg(feature = "runtime")]
pub use self::summary::Summary;
pub use self::time::time_bucket;
use crate::{AggregateFunction, Any, AnyAs, Column, Registry};

/// `Any`, or one of the families of types that stand in for it.
trait Key: Column + Clone + Ord + std::hash::Hash {}

impl<T: Column + Clone + Ord + std::hash::Hash> Key for T {}

type Long<const N: u8 = 0> = AnyAs<i64, N>;
type Float<const N: u8 = 0> = AnyAs<f64, N>;
type Exact = AnyAs<i128>;
type Text = AnyAs<String>;

/// One function for each name, whose doc comment engines show too, and the registry of them all.
///
/// A name is followed by its overloads, and after `where` by the specializations of those of `Any`.
macro_rules! standard {
    ($(#[doc = $doc:literal] $name:ident = $first:ty $(, $other:ty)* $(where $($special:ty),*)? $(=> $option:ident $(::<$with:ty>)?)?;)*) => {
        $(
            #[doc = $doc]
            pub fn $name() -> AggregateFunction {
                AggregateFunction::new::<$first>()
                    $(.or::<$other>())*
                    $($(.specialized::<$special>())*)?
                    $(.$option$(::<$with>)?())?
                    .documented($doc.trim())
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
    min = compare::Min<i64>, compare::Min<f64>, compare::Min<Any>
        where compare::Min<Long>, compare::Min<Exact>, compare::Min<Text> => exact;
    /// `max(x)`: the greatest value, of any type. NaN is greater than every other float.
    max = compare::Max<i64>, compare::Max<f64>, compare::Max<Any>
        where compare::Max<Long>, compare::Max<Exact>, compare::Max<Text> => exact;
    /// `min_by(x, y)`: the `x` of the least `y`; among ties, the least `x`.
    min_by = compare::MinBy<Any, Any<1>>
        where compare::MinBy<Long, Long<1>>, compare::MinBy<Long, Float<1>>,
            compare::MinBy<Float, Long<1>>, compare::MinBy<Float, Float<1>>,
            compare::MinBy<Text, Long<1>>, compare::MinBy<Text, Float<1>>;
    /// `max_by(x, y)`: the `x` of the greatest `y`; among ties, the greatest `x`.
    max_by = compare::MaxBy<Any, Any<1>>
        where compare::MaxBy<Long, Long<1>>, compare::MaxBy<Long, Float<1>>,
            compare::MaxBy<Float, Long<1>>, compare::MaxBy<Float, Float<1>>,
            compare::MaxBy<Text, Long<1>>, compare::MaxBy<Text, Float<1>>;
    /// `top_k(x, k)`: the `k` greatest values, the greatest first.
    top_k = compare::TopK<Any>
        where compare::TopK<Long>, compare::TopK<Float>, compare::TopK<Text>;
    /// `bool_and(x)`: whether every value is true.
    bool_and = total::BoolAnd;
    /// `bool_or(x)`: whether any value is true.
    bool_or = total::BoolOr;
    /// `first(x[, ignore_nulls])`: the first value, which may be null. It is ordered.
    first = sequence::First<Any>, sequence::FirstUnlessNull<Any>
        where sequence::First<Long>, sequence::First<Float>, sequence::First<Text>;
    /// `last(x[, ignore_nulls])`: the last value, which may be null. It is ordered.
    last = sequence::Last<Any>, sequence::LastUnlessNull<Any>
        where sequence::Last<Long>, sequence::Last<Float>, sequence::Last<Text>;
    /// `collect_list(x)`: the values that are not null. It is ordered.
    collect_list = sequence::CollectList<Any>
        where sequence::CollectList<Long>, sequence::CollectList<Float>, sequence::CollectList<Text>;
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
    mode = distinct::Mode<Any>
        where distinct::Mode<Long>, distinct::Mode<Float>, distinct::Mode<Text>;
    /// `count_distinct(x)`: the exact number of different values.
    count_distinct = distinct::CountDistinct<Any>
        where distinct::CountDistinct<Long>, distinct::CountDistinct<Text>
        => over_distinct::<total::CountValues>;
    /// `approx_count_distinct(x)`: a HyperLogLog estimate, with a standard error of 1.6%.
    approx_count_distinct = sketch::ApproxCountDistinct<Any>
        where sketch::ApproxCountDistinct<i64>, sketch::ApproxCountDistinct<f64>, sketch::ApproxCountDistinct<String>;
    /// `approx_percentile(x, p)`: a value from a KLL sketch, whose rank is within 1.4% of `p` in 99 runs of 100.
    approx_percentile = sketch::ApproxPercentile<i64>, sketch::ApproxPercentile<f64> => exact;
}
