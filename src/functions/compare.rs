//! The least and the greatest.

use std::cmp::Ordering;

use super::Key;
use crate::{Any, AnyAs, Column, Udaf};

/// SQL's order, in which NaN is the greatest float.
pub(super) trait Comparable: Column + Clone {
    fn compare(&self, other: &Self) -> Ordering;
}

macro_rules! comparable {
    ($($type:ty),*) => {$(
        impl Comparable for $type {
            #[inline]
            fn compare(&self, other: &Self) -> Ordering {
                self.cmp(other)
            }
        }
    )*};
}
comparable!(i64, Any, AnyAs<i64>, AnyAs<i128>, AnyAs<String>);

impl Comparable for f64 {
    #[inline]
    fn compare(&self, other: &Self) -> Ordering {
        self.partial_cmp(other).unwrap_or_else(|| self.is_nan().cmp(&other.is_nan()))
    }
}

macro_rules! extreme {
    ($type:ident, $by:ident, $better:path) => {
        #[derive(Udaf, Clone)]
        pub(super) struct $type<T: Comparable> {
            best: Option<T>,
        }

        #[udaf::aggregate]
        impl<T: Comparable> $type<T> {
            #[zero]
            fn new() -> Self {
                Self { best: None }
            }

            #[reduce]
            fn add(&mut self, x: &T) {
                if self.best.as_ref().is_none_or(|best| x.compare(best) == $better) {
                    self.best = Some(x.clone());
                }
            }

            #[merge]
            fn combine(&mut self, other: &Self) {
                other.best.iter().for_each(|x| self.add(x));
            }

            #[finish]
            fn best(&self) -> Option<T> {
                self.best.clone()
            }
        }

        #[derive(Udaf, Clone)]
        pub(super) struct $by<X: Key, Y: Key> {
            value: Option<X>,
            key: Option<Y>,
        }

        #[udaf::aggregate]
        impl<X: Key, Y: Key> $by<X, Y> {
            #[zero]
            fn new() -> Self {
                Self { value: None, key: None }
            }

            #[reduce]
            #[inline]
            fn add(&mut self, x: Option<&X>, y: &Y) {
                let is_better =
                    |key: &Y| y.cmp(key).then_with(|| x.cmp(&self.value.as_ref())) == $better;
                if self.key.as_ref().is_none_or(is_better) {
                    *self = Self { value: x.cloned(), key: Some(y.clone()) };
                }
            }

            #[merge]
            fn combine(&mut self, other: &Self) {
                other.key.iter().for_each(|key| self.add(other.value.as_ref(), key));
            }

            #[finish]
            fn best(&self) -> Option<X> {
                self.value.clone()
            }
        }
    };
}
extreme!(Min, MinBy, Ordering::Less);
extreme!(Max, MaxBy, Ordering::Greater);

/// Trims only when it holds `2k` values, so that a row costs the same for any `k`.
#[derive(Udaf, Clone)]
pub(super) struct TopK<T: Key> {
    candidates: Vec<T>,
    /// At least `k` candidates are this great.
    floor: Option<T>,
}

#[udaf::aggregate]
impl<T: Key> TopK<T> {
    #[zero]
    fn new(#[param] k: u32) -> Result<Self, &'static str> {
        if k == 0 {
            Err("k must be at least 1")
        } else {
            Ok(Self { candidates: Vec::new(), floor: None })
        }
    }

    #[reduce]
    fn add(&mut self, x: &T, #[param] k: u32) {
        if self.floor.as_ref().is_none_or(|floor| x > floor) {
            self.admit(x, k);
        }
    }

    fn admit(&mut self, x: &T, k: u32) {
        if self.candidates.is_empty() {
            self.candidates.reserve_exact(2 * k.min(8) as usize);
        }
        self.candidates.push(x.clone());
        if self.candidates.len() / 2 >= k as usize {
            self.trim(k);
            self.floor = self.candidates.last().cloned();
        }
    }

    #[merge]
    fn combine(&mut self, other: &Self, #[param] k: u32) {
        other.candidates.iter().for_each(|x| self.add(x, k));
    }

    #[finish]
    fn greatest(&mut self, #[param] k: u32) -> Vec<T> {
        self.trim(k);
        self.candidates.clone()
    }

    fn trim(&mut self, k: u32) {
        self.candidates.sort_by(|left, right| right.cmp(left));
        self.candidates.truncate(k as usize);
    }
}
