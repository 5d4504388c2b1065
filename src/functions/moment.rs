//! What serves as a time: a timestamp, or a number of seconds.

use chrono::{DateTime, NaiveDateTime, TimeDelta, Utc};

use crate::Column;

pub(super) trait Moment: Column + Copy + PartialOrd {
    fn seconds_since(self, earlier: Self) -> f64;
}

/// It rounds once, so a gap of 1.1 s equals the constant 1.1.
#[inline]
fn seconds(length: TimeDelta) -> f64 {
    length.num_nanoseconds().map_or_else(|| length.as_seconds_f64(), |ticks| ticks as f64 / 1e9)
}

macro_rules! moment {
    ($($type:ty: |$later:ident, $earlier:ident| $seconds:expr;)*) => {$(
        impl Moment for $type {
            #[inline]
            fn seconds_since(self, $earlier: Self) -> f64 {
                let $later = self;
                $seconds
            }
        }
    )*};
}

moment! {
    NaiveDateTime: |later, earlier| seconds(later - earlier);
    DateTime<Utc>: |later, earlier| seconds(later - earlier);
    i64: |later, earlier| (i128::from(later) - i128::from(earlier)) as f64;
    f64: |later, earlier| later - earlier;
}

pub(super) fn check_seconds(seconds: f64) -> Result<(), String> {
    if seconds >= 0.0 {
        Ok(())
    } else {
        Err(format!("the seconds must be 0 or more, and not {seconds}"))
    }
}
