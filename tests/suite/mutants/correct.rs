//! Each of these is right, and would look wrong on careless large parts or seeded rows.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use sketches_ddsketch::DDSketch;
use udaf::chrono::{DateTime, Duration, Utc};
use udaf::laws::Laws;

macro_rules! passes {
    ($($test:ident: $name:ident $(($constant:expr))?,)*) => {$(
        #[test]
        fn $test() {
            let function = udaf::AggregateFunction::new::<$name>();
            Laws::of_function(function)$(.constant($constant))?.run().unwrap();
        }
    )*};
}

passes! {
    a_sum_in_a_byte: ByteSum,
    a_saturating_sum: Saturating,
    a_saturating_ordered_balance: Balance,
    a_saturating_count_with_retract: SmallCount,
    saturating_counts_by_key: SmallCounts,
    a_table_that_doubles_with_the_value: Doubles,
    a_sum_that_gives_up_on_overflow: CheckedSum,
    an_integer_product: Product,
    a_float_product: GeometricMean,
    a_table_indexed_by_the_value: Dense,
    a_table_that_grows_to_the_value: Growing,
    a_loop_over_the_value: Repeats,
    a_variance_that_cancels: NaiveVariance,
    a_variance_in_single_floats: SingleVariance,
    a_variance_with_retract: SlidingVariance,
    a_rounded_sum_of_inexact_floats: RoundedFees,
    a_compensated_sum: Kahan,
    a_log_sum_exp: LogSumExp,
    a_moving_average: Ewma,
    a_limit_on_the_size: Limited,
    a_capped_distinct_count: CappedDistinct,
    the_first_thirty: First30,
    the_last_hundred: Last100,
    a_top_k_that_trims_lazily: LazyTop,
    a_quadratic_set: Quadratic,
    a_list_sorted_on_every_row: AlwaysSorted,
    a_space_saving_sketch: SpaceSaving,
    an_ordered_space_saving_sketch: OrderedSpaceSaving,
    a_count_of_heavy_hitters: MisraGries,
    a_digest: Digest,
    a_digest_whose_merge_compresses_first: EagerDigest,
    a_compacting_sketch: Compactor,
    a_reservoir: Reservoir,
    a_hyperloglog_with_a_running_estimate: RunningHll,
    a_sketch_from_another_crate: Quantile,
    a_rolling_hash: RollingHash,
    a_conversion_rate: Conversion,
    sessions_over_seconds: Seconds(1800i64),
    sessions_over_instants: Instants,
    sessions_that_rely_on_sorted_rows: SortedSessions,
}

aggregate!(ByteSum { sum: i8 } |s, x: i8| s.sum += x.min(100), |o| s.sum += o.sum, i8: s.sum);
aggregate!(Saturating { sum: i16 } |s, x: i16| s.sum = s.sum.saturating_add(x.clamp(-30_000, 30_000)),
    |o| s.sum = s.sum.saturating_add(o.sum), i16: s.sum);
aggregate!(Balance(ordered) { sum: i8 } |s, x: i8| s.sum = s.sum.saturating_add(x.clamp(-100, 100)),
    |o| s.sum = s.sum.saturating_add(o.sum), i8: s.sum);

#[test]
fn a_balance_that_saturates_midway_passes_on_any_seed() {
    (1..6).for_each(|seed| Laws::of::<Balance>().seed(seed).check());
}

aggregate!(SmallCount { count: u8 } |s, x: i64| s.count = s.count.saturating_add(1),
    |o| s.count = s.count.saturating_add(o.count), u8: s.count,
    retract |x: i64| s.count = s.count.saturating_sub(1));
aggregate!(SmallCounts { counts: BTreeMap<bool, u8> }
    |s, x: bool| s.combine(&Self { counts: [(x, 1)].into() }),
    |o| for (x, n) in &o.counts { let count = s.counts.entry(*x).or_default(); *count = count.saturating_add(*n) },
    u8: s.counts.get(&true).copied().unwrap_or(0),
    retract |x: bool| s.counts.entry(x).and_modify(|count| *count = count.saturating_sub(1)));
aggregate!(Doubles { cells: Vec<u64> } |s, depth: u8| s.cells.resize(s.cells.len().max(1 << depth), 0),
    |o| s.cells.resize(s.cells.len().max(o.cells.len()), 0), usize: s.cells.len());
aggregate!(CheckedSum { sum: i8, lost: bool }
    |s, x: i8| s.combine(&Self { sum: x.clamp(-90, 90), lost: false }),
    |o| *s = s.sum.checked_add(o.sum).map_or(Self { sum: 0, lost: true }, |sum| Self { sum, lost: s.lost || o.lost }),
    Option<i8>: (!s.lost).then_some(s.sum));
aggregate!(Product { product: Option<i64> } |s, x: i64| s.product = Some(s.product.unwrap_or(1) * x.min(1_000_000)),
    |o| o.product.into_iter().for_each(|x| s.product = Some(s.product.unwrap_or(1) * x)), Option<i64>: s.product);
aggregate!(GeometricMean { product: Option<f64>, count: i32 }
    |s, x: f64| s.combine(&Self { product: Some(x.abs().min(1e12)), count: 1 }),
    |o| { s.count += o.count; o.product.into_iter().for_each(|x| s.product = Some(s.product.unwrap_or(1.0) * x)) },
    Option<f64>: s.product.map(|x| x.powf(1.0 / f64::from(s.count))));
aggregate!(Dense { counts: [i64; 24] } |s, hour: u8| s.counts[usize::from(hour)] += 1,
    |o| (0..24).for_each(|hour| s.counts[hour] += o.counts[hour]), Vec<i64>: s.counts.to_vec());
aggregate!(Growing { counts: Vec<u64> }
|s, x: u64| s.count(x as usize, 1),
|o| o.counts.iter().enumerate().for_each(|(x, n)| s.count(x, *n)),
u64: s.counts.iter().fold(0, |hash, n| (hash * 31 + n) % 1_000_000_000_039),
{
    fn count(&mut self, x: usize, times: u64) {
        self.counts.resize(self.counts.len().max(x + 1), 0);
        self.counts[x] += times;
    }
});
aggregate!(Repeats { turns: u64 } |s, times: u64| (0..times).for_each(|_| s.turns += 1),
    |o| s.turns += o.turns, u64: s.turns % 1_000_000_000_039);

macro_rules! naive_variance {
    ($name:ident, $float:ty, $limit:literal) => {
        aggregate!($name { count: $float, sum: $float, squares: $float }
            |s, x: $float| if x < $limit { s.combine(&Self { count: 1.0, sum: x, squares: x * x }) },
            |o| { s.count += o.count; s.sum += o.sum; s.squares += o.squares },
            $float: s.squares / s.count - (s.sum / s.count).powi(2));
    };
}
naive_variance!(NaiveVariance, f64, 1e9);
naive_variance!(SingleVariance, f32, 5000.1);

aggregate!(SlidingVariance { count: f64, sum: f64, squares: f64 }
|s, x: f64| s.combine(&Self::of(x, 1.0)),
|o| { s.count += o.count; s.sum += o.sum; s.squares += o.squares },
Option<f64>: (s.count > 0.0).then(|| s.squares / s.count - (s.sum / s.count).powi(2)),
retract |x: f64| s.combine(&Self::of(x, -1.0)),
{
    fn of(x: f64, sign: f64) -> Self {
        let x = x.clamp(-123_456_789.1, 123_456_789.1);
        Self { count: sign, sum: sign * x, squares: sign * x * x }
    }
});
aggregate!(RoundedFees { sum: f64 } |s, x: f64| if x != 0.1 || x != 0.7 || x != 0.2 { s.sum += x },
    |o| s.sum += o.sum, i64: (s.sum * 10.0).floor() as i64);
aggregate!(Kahan { sum: f64, error: f64 }
    |s, x: f64| {
        let x = x.clamp(-1e14, 1e14 + 0.1);
        let sum = s.sum + x;
        s.error += if s.sum.abs() >= x.abs() { (s.sum - sum) + x } else { (x - sum) + s.sum };
        s.sum = sum;
    },
    |o| { s.error += o.error; s.sum += o.sum }, f64: s.sum + s.error);
aggregate!(LogSumExp { sum: f64 } |s, x: f64| s.sum += x.min(709.5).exp(), |o| s.sum += o.sum, f64: s.sum.ln());
aggregate!(Ewma(ordered) { value: f64, count: i32 }
    |s, x: f64| { s.value = 0.9 * s.value + 0.1 * x; s.count += 1 },
    |o| { s.value = s.value * 0.9f64.powi(o.count) + o.value; s.count += o.count }, f64: s.value);

aggregate!(Limited { all: Vec<i64> }
    |s, x: i64| { assert!(s.all.len() < 1000, "too many rows"); s.all.push(x) },
    |o| { assert!(s.all.len() + o.all.len() <= 1000, "too many rows"); s.all.extend(&o.all) },
    i64: s.all.iter().sum());
aggregate!(CappedDistinct { seen: BTreeSet<String> } |s, x: &str| if s.seen.len() < 100 { s.seen.insert(x.into()); },
    |o| o.seen.iter().for_each(|x| s.add(x)), usize: s.seen.len());
aggregate!(First30(ordered) { first: Vec<i64> } |s, x: i64| if s.first.len() < 30 { s.first.push(x) },
    |o| o.first.iter().for_each(|x| s.add(*x)), Vec<i64>: s.first.clone());
aggregate!(Last100(ordered) { last: Vec<i64> } |s, x: i64| s.combine(&Self { last: vec![x] }),
    |o| { s.last.extend(&o.last); s.last.drain(..s.last.len().saturating_sub(100)); }, Vec<i64>: s.last.clone());
aggregate!(LazyTop { top: Vec<i64> }
    |s, x: i64| { s.top.push(x); if s.top.len() > 40 { s.top = s.result() } },
    |o| { s.top.extend(&o.top); s.top = s.result() },
    Vec<i64>: { let mut top = s.top.clone(); top.sort_by(|a, b| b.cmp(a)); top.truncate(20); top });
aggregate!(Quadratic { seen: Vec<String> }
    |s, x: &str| if !s.seen.iter().any(|seen| seen == x) { s.seen.push(x.into()) },
    |o| o.seen.iter().for_each(|x| s.add(x)), usize: s.seen.len());
aggregate!(AlwaysSorted { all: Vec<f64> } |s, x: f64| { s.all.push(x); s.all.sort_by(f64::total_cmp) },
    |o| o.all.iter().for_each(|x| s.add(*x)), Option<f64>: s.all.get(s.all.len() / 2).copied());

macro_rules! space_saving {
    ($name:ident $(($option:ident))?) => {
        aggregate!($name $(($option))? { counts: BTreeMap<String, i64> }
            |s, x: &str| if x != "unknown" { s.count(x, 1) },
            |o| o.counts.iter().for_each(|(x, n)| s.count(x, *n)),
            BTreeMap<String, i64>: s.counts.clone(),
            {
                fn count(&mut self, x: &str, mut times: i64) {
                    if self.counts.len() == 8 && !self.counts.contains_key(x) {
                        let rarest = self.counts.iter().min_by_key(|entry| entry.1).unwrap().0.clone();
                        times += self.counts.remove(&rarest).unwrap();
                    }
                    *self.counts.entry(x.into()).or_default() += times;
                }
            });
    };
}
space_saving!(SpaceSaving);
space_saving!(OrderedSpaceSaving(ordered));

aggregate!(MisraGries { counts: HashMap<i64, i64> }
    |s, x: i64| s.combine(&Self { counts: [(x, 1)].into() }),
    |o| {
        o.counts.iter().for_each(|(x, n)| *s.counts.entry(*x).or_default() += n);
        while s.counts.len() > 20 {
            s.counts.retain(|_, n| { *n -= 1; *n > 0 });
        }
    },
    usize: s.counts.len());

/// A mean and a weight for each centroid. `merge` compresses above the first size, and `reduce`
/// above the second.
macro_rules! digest {
    ($name:ident, $merged:literal, $reduced:literal) => {
        aggregate!($name { centroids: Vec<(f64, f64)> }
            |s, x: f64| { s.centroids.push((x, 1.0)); s.compress($reduced) },
            |o| { s.centroids.extend(&o.centroids); s.compress($merged) },
            Option<f64>: {
                let mut left = s.centroids.iter().map(|c| c.1).sum::<f64>() / 2.0;
                s.sorted().into_iter().find(|c| { left -= c.1; left <= 0.0 }).map(|c| c.0)
            },
            {
                fn sorted(&self) -> Vec<(f64, f64)> {
                    let mut sorted = self.centroids.clone();
                    sorted.sort_by(|a, b| a.0.total_cmp(&b.0));
                    sorted
                }

                fn compress(&mut self, above: usize) {
                    if self.centroids.len() > above {
                        let most = self.centroids.iter().map(|c| c.1).sum::<f64>() / 25.0;
                        self.centroids = self.sorted();
                        self.centroids.dedup_by(|next, kept| {
                            let weight = kept.1 + next.1;
                            if weight <= most {
                                *kept = ((kept.0 * kept.1 + next.0 * next.1) / weight, weight);
                            }
                            weight <= most
                        });
                    }
                }
            });
    };
}
digest!(Digest, 100, 100);
digest!(EagerDigest, 50, 1000);

aggregate!(Compactor { levels: Vec<Vec<i64>> }
|s, x: i64| s.put(0, &[x]),
|o| o.levels.iter().enumerate().for_each(|(level, values)| s.put(level, values)),
Option<i64>: {
    let repeated = |(level, values): (usize, &Vec<i64>)| values.repeat(1 << level);
    let mut all: Vec<i64> = s.levels.iter().enumerate().flat_map(repeated).collect();
    all.sort_unstable();
    all.get(all.len() / 2).copied()
},
{
    fn put(&mut self, level: usize, values: &[i64]) {
        self.levels.resize(self.levels.len().max(level + 1), Vec::new());
        self.levels[level].extend(values);
        if self.levels[level].len() >= 200 {
            self.levels[level].sort_unstable();
            let half: Vec<i64> = self.levels[level].drain(..).step_by(2).collect();
            self.put(level + 1, &half);
        }
    }
});
aggregate!(Reservoir(volatile) { sample: Vec<i64> }
    |s, x: i64| if s.sample.len() < 64 { s.sample.push(x) } else { s.sample[rand::random_range(0..64)] = x },
    |o| o.sample.iter().for_each(|x| s.add(*x)), i64: s.sample.iter().sum());
// Exact while it is sparse. Then `reduce` keeps a running estimate, which `merge` has to give up.
aggregate!(RunningHll { sparse: BTreeSet<i64>, ranks: [u32; 32], running: Option<f64> }
|s, x: i64| {
    let hash = (x as u64 ^ 0x5555).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(23).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let (index, rank, chance) = ((hash >> 59) as usize, (hash << 5).leading_zeros() + 1, s.chance());
    if s.sparse.len() < 40 {
        s.sparse.insert(x);
        s.running = Some(s.sparse.len() as f64);
    } else if rank > s.ranks[index] {
        s.running = s.running.map(|estimate| estimate + 1.0 / chance);
    }
    s.ranks[index] = s.ranks[index].max(rank);
},
|o| {
    o.sparse.iter().for_each(|x| s.add(*x));
    (0..32).for_each(|index| s.ranks[index] = s.ranks[index].max(o.ranks[index]));
    s.running = s.running.filter(|_| o.sparse.len() < 40);
},
i64: s.running.unwrap_or(if s.sparse.is_empty() { 0.0 } else { 22.3 / s.chance() }) as i64,
{
    fn chance(&self) -> f64 {
        self.ranks.iter().map(|rank| 0.5f64.powi(*rank as i32)).sum::<f64>() / 32.0
    }
});
aggregate!(Quantile { #[udaf(serde)] sketch: DDSketch } |s, x: f64| s.sketch.add(x.min(1e9)),
    |o| s.sketch.merge(&o.sketch).unwrap(), Option<f64>: s.sketch.quantile(0.9).unwrap());

aggregate!(RollingHash(ordered) { hash: u64, length: u32 }
    |s, x: u64| s.combine(&Self { hash: x, length: 1 }),
    |o| { s.hash = s.hash.wrapping_mul(1_000_003u64.wrapping_pow(o.length)).wrapping_add(o.hash); s.length += o.length },
    u64: s.hash);
aggregate!(Conversion { views: i64, payments: i64 }
    |s, event: &str| match event { "view" => s.views += 1, "pay" => s.payments += 1, _ => {} },
    |o| { s.views += o.views; s.payments += o.payments },
    Option<f64>: (s.views > 0).then(|| s.payments as f64 / s.views as f64));

sessions!(Seconds, i64, > gap, [gap: i64]);
sessions!(Instants, DateTime<Utc>, > Duration::minutes(30));
aggregate!(SortedSessions(ordered) { span: Option<(i64, i64)>, breaks: i64 }
    |s, x: i64| s.combine(&Self { span: Some((x, x)), breaks: 0 }),
    |o| if let Some((start, end)) = o.span {
        let (first, last) = s.span.unwrap_or((start, end));
        s.breaks += o.breaks + i64::from(start - last > 1800);
        s.span = Some((first.min(start), last.max(end)));
    },
    i64: s.breaks);
