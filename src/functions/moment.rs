//! What serves as a time: a timestamp, or a number of seconds.

use chrono::{DateTime, NaiveDateTime, TimeDelta, Timelike, Utc};

use crate::Column;

pub(super) trait Moment: Column + Copy + PartialOrd {
    fn seconds_since(self, earlier: Self) -> f64;

    /// A buffer stores a time in microseconds, so it keeps the nanoseconds beyond those apart.
    #[inline]
    fn split(self) -> (Self, u16) {
        (self, 0)
    }

    /// The reverse of `split`.
    #[inline]
    fn plus(self, _nanoseconds: u16) -> Self {
        self
    }
}

/// It rounds once, so a gap of 1.1 s equals the constant 1.1.
#[inline]
fn seconds(length: TimeDelta) -> f64 {
    length.num_nanoseconds().map_or_else(|| length.as_seconds_f64(), |ticks| ticks as f64 / 1e9)
}

macro_rules! timestamp {
    ($($type:ty),*) => {$(
        impl Moment for $type {
            #[inline]
            fn seconds_since(self, earlier: Self) -> f64 {
                seconds(self - earlier)
            }

            #[inline]
            fn split(self) -> (Self, u16) {
                match self.nanosecond() % 1000 {
                    0 => (self, 0),
                    finer => (self - TimeDelta::nanoseconds(finer.into()), finer as u16),
                }
            }

            #[inline]
            fn plus(self, nanoseconds: u16) -> Self {
                if nanoseconds == 0 { self } else { self + TimeDelta::nanoseconds(nanoseconds.into()) }
            }
        }
    )*};
}

timestamp!(NaiveDateTime, DateTime<Utc>);

impl Moment for i64 {
    #[inline]
    fn seconds_since(self, earlier: Self) -> f64 {
        (i128::from(self) - i128::from(earlier)) as f64
    }
}

impl Moment for f64 {
    #[inline]
    fn seconds_since(self, earlier: Self) -> f64 {
        self - earlier
    }
}

pub(super) fn check_seconds(seconds: f64) -> Result<(), String> {
    if seconds >= 0.0 {
        Ok(())
    } else {
        Err(format!("the seconds must be 0 or more, and not {seconds}"))
    }
}
