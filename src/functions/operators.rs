//! One operator between all the values.

use crate::Udaf;

macro_rules! operator {
    ($type:ident, $value:ty, $operator:tt) => {
        #[derive(Udaf, Clone, Default)]
        pub(super) struct $type {
            value: Option<$value>,
        }

        #[udaf::aggregate]
        impl $type {
            #[reduce]
            fn add(&mut self, x: $value) {
                self.value = Some(self.value.map_or(x, |value| value $operator x));
            }

            #[merge]
            fn combine(&mut self, other: &Self) {
                other.value.into_iter().for_each(|x| self.add(x));
            }

            #[finish]
            fn value(&self) -> Option<$value> {
                self.value
            }
        }
    };
}
operator!(BoolAnd, bool, &);
operator!(BoolOr, bool, |);
operator!(BitAnd, i64, &);
operator!(BitOr, i64, |);
operator!(BitXor, i64, ^);
operator!(Product, f64, *);
