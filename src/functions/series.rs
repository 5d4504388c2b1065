//! Aggregates over a series in time. Each gives one answer for rows in any order.

use super::Key;
use super::compare::{Max, MaxBy, Min, MinBy};
use super::moment::{Moment, check_seconds};
use super::moments::ratio;
use crate::{Any, Row, Udaf};

#[derive(Row, Clone, Copy)]
struct Held<T> {
    first: T,
    last: T,
    value: f64,
    /// The sum of each earlier value times the seconds for which it held.
    area: f64,
}

#[derive(Udaf, Clone)]
pub(super) struct TimeWeightedAvg<T: Moment> {
    held: Option<Held<T>>,
}

#[udaf::aggregate(sorted_by = time)]
impl<T: Moment> TimeWeightedAvg<T> {
    #[zero]
    fn new() -> Self {
        Self { held: None }
    }

    #[reduce]
    fn add(&mut self, time: T, x: f64) {
        self.extend(Held { first: time, last: time, value: x, area: 0.0 });
    }

    #[merge]
    fn append(&mut self, later: &Self) {
        later.held.into_iter().for_each(|later| self.extend(later));
    }

    fn extend(&mut self, later: Held<T>) {
        self.held = Some(self.held.map_or(later, |own| {
            let gap = later.first.seconds_since(own.last);
            let between = if gap == 0.0 { 0.0 } else { own.value * gap };
            Held { first: own.first, area: own.area + between + later.area, ..later }
        }));
    }

    #[finish]
    fn mean(&self) -> Option<f64> {
        let Held { first, last, area, .. } = self.held?;
        ratio(area, last.seconds_since(first))
    }
}

#[derive(Row, Clone, Copy)]
struct Rise {
    first: f64,
    last: f64,
    total: f64,
}

#[derive(Udaf, Clone, Default)]
pub(super) struct CounterIncrease {
    rise: Option<Rise>,
}

#[udaf::aggregate(sorted_by = time)]
impl CounterIncrease {
    #[reduce]
    fn add(&mut self, _time: &Any, x: f64) {
        self.extend(Rise { first: x, last: x, total: 0.0 });
    }

    #[merge]
    fn append(&mut self, later: &Self) {
        later.rise.into_iter().for_each(|later| self.extend(later));
    }

    fn extend(&mut self, later: Rise) {
        self.rise = Some(self.rise.map_or(later, |own| {
            let step = if later.first < own.last { later.first } else { later.first - own.last };
            Rise { first: own.first, last: later.last, total: own.total + step + later.total }
        }));
    }

    #[finish]
    fn total(&self) -> Option<f64> {
        self.rise.map(|rise| rise.total)
    }
}

#[derive(Udaf, Clone)]
pub(super) struct SessionCount<T: Moment> {
    ends: Option<(T, T)>,
    sessions: i64,
}

#[udaf::aggregate(sorted_by = time)]
impl<T: Moment> SessionCount<T> {
    #[zero]
    fn new() -> Self {
        Self { ends: None, sessions: 0 }
    }

    #[check]
    fn check(#[param] gap_seconds: f64) -> Result<(), String> {
        check_seconds(gap_seconds)
    }

    #[reduce]
    fn add(&mut self, time: T, #[param] gap_seconds: f64) {
        self.extend((time, time), 1, gap_seconds);
    }

    #[merge]
    fn append(&mut self, later: &Self, #[param] gap_seconds: f64) {
        later.ends.into_iter().for_each(|ends| self.extend(ends, later.sessions, gap_seconds));
    }

    fn extend(&mut self, (start, end): (T, T), sessions: i64, gap_seconds: f64) {
        let goes_on = self.ends.is_some_and(|(_, last)| start.seconds_since(last) <= gap_seconds);
        self.sessions += sessions - i64::from(goes_on);
        self.ends = Some((self.ends.map_or(start, |(first, _)| first), end));
    }

    #[finish]
    fn count(&self) -> i64 {
        self.sessions
    }
}

#[derive(Row)]
pub(super) struct Candle {
    open: f64,
    high: f64,
    low: f64,
    close: f64,
}

#[derive(Udaf, Clone)]
pub(super) struct Ohlc<T: Key> {
    open: MinBy<f64, T>,
    high: Max<f64>,
    low: Min<f64>,
    close: MaxBy<f64, T>,
}

#[udaf::aggregate]
impl<T: Key> Ohlc<T> {
    #[zero]
    fn new() -> Self {
        Self {
            open: MinBy::default(),
            high: Max::default(),
            low: Min::default(),
            close: MaxBy::default(),
        }
    }

    #[reduce]
    fn add(&mut self, time: &T, price: f64) {
        self.open.add(&price, time);
        self.high.add(&price);
        self.low.add(&price);
        self.close.add(&price, time);
    }

    #[merge]
    fn combine(&mut self, other: &Self) {
        self.open.merge(&other.open);
        self.high.merge(&other.high);
        self.low.merge(&other.low);
        self.close.merge(&other.close);
    }

    #[finish]
    fn candle(&self) -> Option<Candle> {
        let (open, close) = (self.open.value()?, self.close.value()?);
        Some(Candle { open, high: self.high.value()?, low: self.low.value()?, close })
    }
}
