//! The sum and the mean of durations, in the unit of their column.

use chrono::TimeDelta;

use crate::{Column, Nanoseconds, Udaf};

pub(super) trait Length: Column + Copy + Default {
    fn ticks(self) -> i128;
    fn of_ticks(ticks: i64) -> Self;
}

impl Length for TimeDelta {
    #[inline]
    fn ticks(self) -> i128 {
        i128::from(self.num_seconds()) * 1_000_000 + i128::from(self.subsec_micros())
    }

    #[inline]
    fn of_ticks(ticks: i64) -> Self {
        Self::microseconds(ticks)
    }
}

impl Length for Nanoseconds {
    #[inline]
    fn ticks(self) -> i128 {
        self.0.into()
    }

    #[inline]
    fn of_ticks(ticks: i64) -> Self {
        Self(ticks)
    }
}

macro_rules! total {
    ($type:ident($length:ty) as $name:literal = |$ticks:ident, $count:ident| $result:expr) => {
        #[derive(Udaf, Clone, Default)]
        pub(super) struct $type {
            ticks: i128,
            count: i64,
        }

        #[udaf::aggregate(name = $name)]
        impl $type {
            #[reduce]
            fn add(&mut self, x: $length) {
                self.combine(&Self { ticks: x.ticks(), count: 1 });
            }

            #[retract]
            fn remove(&mut self, x: $length) {
                self.combine(&Self { ticks: -x.ticks(), count: -1 });
            }

            #[merge]
            fn combine(&mut self, other: &Self) {
                self.ticks += other.ticks;
                self.count += other.count;
            }

            #[finish]
            fn length(&self) -> Result<Option<$length>, &'static str> {
                let ($ticks, $count @ 1..) = (self.ticks, i128::from(self.count)) else {
                    return Ok(None);
                };
                let ticks = i64::try_from($result).map_err(|_| "the sum overflows a duration")?;
                Ok(Some(Length::of_ticks(ticks)))
            }
        }
    };
}

/// To the nearest tick, with halves away from zero.
fn mean(ticks: i128, count: i128) -> i128 {
    (ticks + ticks.signum() * (count / 2)) / count
}

total!(Sum(TimeDelta) as "sum" = |ticks, _count| ticks);
total!(FineSum(Nanoseconds) as "sum" = |ticks, _count| ticks);
total!(Mean(TimeDelta) as "avg" = |ticks, count| mean(ticks, count));
total!(FineMean(Nanoseconds) as "avg" = |ticks, count| mean(ticks, count));
