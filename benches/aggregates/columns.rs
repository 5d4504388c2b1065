//! Sums of each kind of number, and the extremes of dates, times and strings.

use udaf::Decimal;
use udaf::chrono::{NaiveDate, NaiveDateTime};
use udaf::prelude::*;

/// The sum of an expression.
macro_rules! sum {
    ($name:ident: $type:ty => |$($column:ident),*| $term:expr) => {
        #[derive(Udaf, Clone, Default)]
        pub(crate) struct $name($type);

        #[udaf::aggregate]
        impl $name {
            #[reduce]
            fn add(&mut self, $($column: $type),*) {
                self.0 += $term;
            }

            #[merge]
            fn combine(&mut self, other: &Self) {
                self.0 += other.0;
            }

            #[finish]
            fn result(&self) -> $type {
                self.0
            }
        }
    };
}
sum!(Total: Decimal<2> => |amount| amount);
sum!(IntegerSum: i64 => |x| x);
sum!(FloatSum: f64 => |x| x);
sum!(Revenue: f64 => |price, discount| price * (1.0 - discount));
sum!(Charge: f64 => |price, discount, tax| price * (1.0 - discount) * (1.0 + tax));

macro_rules! latest {
    ($name:ident of $type:ty) => {
        #[derive(Udaf, Clone, Default)]
        pub(crate) struct $name(Option<$type>);

        #[udaf::aggregate]
        impl $name {
            #[reduce]
            fn add(&mut self, when: $type) {
                self.0 = self.0.max(Some(when));
            }

            #[merge]
            fn combine(&mut self, other: &Self) {
                self.0 = self.0.max(other.0);
            }

            #[finish]
            fn result(&self) -> Option<$type> {
                self.0
            }
        }
    };
}
latest!(LastDay of NaiveDate);
latest!(LastTime of NaiveDateTime);

#[derive(Udaf, Clone, Default)]
pub(crate) struct LeastText(Option<String>);

#[udaf::aggregate]
impl LeastText {
    #[reduce]
    fn add(&mut self, text: &str) {
        if self.0.as_deref().is_none_or(|least| text < least) {
            self.0 = Some(text.to_owned());
        }
    }

    #[merge]
    fn combine(&mut self, other: &Self) {
        other.0.iter().for_each(|text| self.add(text));
    }

    #[finish]
    fn result(&self) -> Option<String> {
        self.0.clone()
    }
}
