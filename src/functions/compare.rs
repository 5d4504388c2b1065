//! The least and the greatest.

use std::cmp::Ordering;

use crate::{Any, Column, Udaf};

/// SQL's order, in which NaN is the greatest float.
pub(super) trait Comparable: Column + Clone {
    fn compare(&self, other: &Self) -> Ordering;
}

impl Comparable for i64 {
    #[inline]
    fn compare(&self, other: &Self) -> Ordering {
        self.cmp(other)
    }
}

impl Comparable for f64 {
    #[inline]
    fn compare(&self, other: &Self) -> Ordering {
        self.partial_cmp(other).unwrap_or_else(|| self.is_nan().cmp(&other.is_nan()))
    }
}

impl Comparable for Any {
    #[inline]
    fn compare(&self, other: &Self) -> Ordering {
        self.cmp(other)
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

        #[derive(Udaf, Clone, Default)]
        pub(super) struct $by {
            value: Option<Any>,
            key: Option<Any<1>>,
        }

        #[udaf::aggregate]
        impl $by {
            #[reduce]
            fn add(&mut self, x: Option<&Any>, y: &Any<1>) {
                if self
                    .key
                    .as_ref()
                    .is_none_or(|key| (y, x).cmp(&(key, self.value.as_ref())) == $better)
                {
                    *self = Self { value: x.cloned(), key: Some(y.clone()) };
                }
            }

            #[merge]
            fn combine(&mut self, other: &Self) {
                other.key.iter().for_each(|key| self.add(other.value.as_ref(), key));
            }

            #[finish]
            fn best(&self) -> Option<Any> {
                self.value.clone()
            }
        }
    };
}
extreme!(Min, MinBy, Ordering::Less);
extreme!(Max, MaxBy, Ordering::Greater);

/// Trims only when it holds `2k` values, so that a row costs the same for any `k`.
#[derive(Udaf, Clone)]
pub(super) struct TopK {
    candidates: Vec<Any>,
    /// At least `k` candidates are this great.
    floor: Option<Any>,
}

#[udaf::aggregate]
impl TopK {
    #[zero]
    fn new(#[param] k: u32) -> Result<Self, &'static str> {
        if k == 0 {
            Err("k must be at least 1")
        } else {
            Ok(Self { candidates: Vec::new(), floor: None })
        }
    }

    #[reduce]
    fn add(&mut self, x: &Any, #[param] k: u32) {
        if self.floor.as_ref().is_none_or(|floor| x > floor) {
            self.candidates.push(x.clone());
            if self.candidates.len() / 2 >= k as usize {
                self.trim(k);
                self.floor = self.candidates.last().cloned();
            }
        }
    }

    #[merge]
    fn combine(&mut self, other: &Self, #[param] k: u32) {
        other.candidates.iter().for_each(|x| self.add(x, k));
    }

    #[finish]
    fn greatest(&mut self, #[param] k: u32) -> Vec<Any> {
        self.trim(k);
        self.candidates.clone()
    }

    fn trim(&mut self, k: u32) {
        self.candidates.sort_by(|left, right| right.cmp(left));
        self.candidates.truncate(k as usize);
    }
}
