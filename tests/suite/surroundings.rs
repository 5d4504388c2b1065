//! The macros compile without warnings in awkward places.
#![deny(warnings, clippy::pedantic, unused_qualifications)]

use crate::support::{column, frame, results};

mod shadowed {
    #![no_implicit_prelude]
    #![allow(dead_code, non_camel_case_types)]

    struct Result;
    struct Option;
    struct Some;
    struct None;
    struct Ok;
    struct Err;
    struct Default;
    struct Vec;
    struct bool;
    struct usize;
    mod core {}
    mod std {}

    #[derive(::udaf::Row)]
    pub struct Borrowed<'a> {
        text: &'a str,
        #[udaf(default)]
        r#type: i64,
    }

    #[derive(::udaf::Column, ::core::clone::Clone, ::core::default::Default)]
    pub struct Newtype(i64);

    #[derive(::udaf::Udaf, ::core::clone::Clone, ::core::default::Default)]
    pub struct Shadowed {
        #[udaf(default)]
        r#type: Newtype,
        #[udaf(serde)]
        row: u8,
    }

    #[::udaf::aggregate]
    impl Shadowed {
        #[reduce]
        fn r#loop(&mut self, buffer: &Borrowed<'_>, #[param] constants: i64) {
            self.r#type.0 += buffer.r#type * constants;
        }

        #[merge]
        fn merge(&mut self, row: &Self) {
            self.r#type.0 += row.r#type.0;
        }

        #[finish]
        fn finish(&self) -> i64 {
            self.r#type.0
        }
    }
}

mod facade {
    pub use udaf as inner;
}

macro_rules! total {
    ($name:ident, $type:ty) => {
        #[derive(udaf::Udaf, Clone, Default)]
        #[udaf(crate = facade::inner)]
        struct $name($type);

        #[udaf::aggregate(crate = facade::inner)]
        impl $name {
            #[cfg(not(test))]
            #[reduce]
            fn never(&mut self) {}

            #[cfg(test)]
            #[reduce]
            fn add(&mut self, (left, right): ($type, $type)) {
                self.0 += left * right;
            }

            #[merge]
            fn combine(&mut self, other: &$name) {
                self.0 += other.0;
            }

            #[finish]
            fn total(&self) -> $type {
                self.0
            }
        }
    };
}

type Alias = i64;
total!(FromMacro, Alias);

#[derive(udaf::Udaf, Clone, Default)]
struct Unit;

#[derive(udaf::Udaf, Clone)]
struct Bins<T, const N: usize = 2>
where
    T: Copy,
{
    bins: [T; N],
    unit: Unit,
}

#[udaf::aggregate]
impl<T, const N: usize> Bins<T, N>
where
    T: udaf::Column + Copy + Default + std::ops::AddAssign,
{
    #[zero]
    fn new() -> Self {
        Self { bins: [T::default(); N], unit: Unit }
    }

    #[reduce]
    fn add<'a>(&'a mut self, bin: u8, x: &'a T) {
        self.bins[usize::from(bin) % N] += *x;
    }

    #[merge]
    fn combine(&mut self, other: &Self) {
        self.bins.iter_mut().zip(other.bins).for_each(|(own, other)| *own += other);
    }

    #[finish]
    fn finish(&mut self) -> [T; N] {
        self.bins
    }
}

#[test]
fn they_also_run() {
    use udaf::AggregateExt;

    let rows = frame([
        ("text", crate::support::texts(["a", "b"])),
        ("type", column([1u8, 2])),
        ("pair", column([(2i64, 3i64), (4, 5)])),
    ]);
    let calls = [
        shadowed::Shadowed::with(10).of(["text", "type"]),
        FromMacro::of(["pair"]),
        Bins::<i32>::of(["type", "type"]),
    ];
    assert_eq!(results(&rows.agg(calls)), ["30|26|[2, 1]"]);
}
