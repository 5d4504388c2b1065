//! What an author wrote in an aggregate's methods, from which the law checker seeds its rows.

use std::ops::Deref;

use chrono::{DateTime, NaiveDate, NaiveDateTime, TimeDelta, Utc};

use crate::Decimal;

/// The rest of a longer constant is a table, and not a list of thresholds.
const MOST_ELEMENTS: usize = 32;

/// A constant expression.
#[derive(Clone, Debug)]
pub enum Literal {
    /// A number of any type.
    Number(f64),
    /// A string, a character or bytes.
    Text(String),
    /// A date or a time.
    Moment(NaiveDateTime),
    /// An operator, function or method, with its operands.
    Applied(&'static str, Vec<Literal>),
    /// The elements of a constant; none if its type is not known here.
    Several(Vec<Literal>),
}

#[allow(missing_docs, reason = "generated code makes the variants with these")]
impl Literal {
    pub fn text(text: &str) -> Self {
        Self::Text(text.to_owned())
    }

    pub fn applied<const N: usize>(name: &'static str, operands: [Self; N]) -> Self {
        Self::Applied(name, operands.into())
    }

    pub fn several<const N: usize>(elements: [Self; N]) -> Self {
        Self::Several(elements.into())
    }
}

/// A named constant of any type. If that is not `Spelled`, `literal` resolves to `Opaque`'s.
pub struct Named<'a, T: ?Sized>(pub &'a T);

impl<T: Spelled + ?Sized> Named<'_, T> {
    /// The constant's value.
    pub fn literal(&self) -> Literal {
        self.0.spell()
    }
}

impl<T: ?Sized> Deref for Named<'_, T> {
    type Target = Opaque;

    fn deref(&self) -> &Opaque {
        &Opaque
    }
}

/// A constant that seeds nothing.
pub struct Opaque;

impl Opaque {
    /// No value.
    pub fn literal(&self) -> Literal {
        Literal::several([])
    }
}

/// A type whose constants seed rows.
pub trait Spelled {
    /// The value.
    fn spell(&self) -> Literal;
}

macro_rules! spelled {
    ($($($type:ty),+: |$value:ident| $literal:expr;)*) => {$($(
        impl Spelled for $type {
            fn spell(&self) -> Literal {
                let $value = self;
                $literal
            }
        }
    )+)*};
}

fn seconds(seconds: f64) -> Literal {
    Literal::applied("seconds", [Literal::Number(seconds)])
}

spelled! {
    i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize, f32: |n| Literal::Number(*n as f64);
    f64: |number| Literal::Number(*number);
    str, char: |text| Literal::Text(text.to_string());
    std::time::Duration: |span| seconds(span.as_secs_f64());
    TimeDelta: |span| seconds(span.as_seconds_f64());
    NaiveDate: |date| Literal::Moment((*date).into());
    NaiveDateTime: |time| Literal::Moment(*time);
    DateTime<Utc>: |time| Literal::Moment(time.naive_utc());
}

impl<const SCALE: u8> Spelled for Decimal<SCALE> {
    fn spell(&self) -> Literal {
        Literal::Number(self.to_f64())
    }
}

impl<T: Spelled + ?Sized> Spelled for &T {
    fn spell(&self) -> Literal {
        T::spell(self)
    }
}

impl<T: Spelled> Spelled for [T] {
    fn spell(&self) -> Literal {
        Literal::Several(self.iter().take(MOST_ELEMENTS).map(T::spell).collect())
    }
}

impl<T: Spelled, const N: usize> Spelled for [T; N] {
    fn spell(&self) -> Literal {
        self.as_slice().spell()
    }
}

impl<A: Spelled, B: Spelled> Spelled for (A, B) {
    fn spell(&self) -> Literal {
        Literal::several([self.0.spell(), self.1.spell()])
    }
}

impl<T: Spelled> Spelled for std::ops::Range<T> {
    fn spell(&self) -> Literal {
        (&self.start, &self.end).spell()
    }
}

impl<T: Spelled> Spelled for std::ops::RangeInclusive<T> {
    fn spell(&self) -> Literal {
        (self.start(), self.end()).spell()
    }
}
