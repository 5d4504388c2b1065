//! Estimates in bounded memory, on Apache DataSketches. They are stored in its binary formats.

use std::borrow::Borrow;
use std::marker::PhantomData;

use datasketches::common::SearchCriteria;
use datasketches::hll::{HllSketch, HllType, HllUnion};
use datasketches::kll::KllSketch;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::quantile::check_fraction;
use super::spelling::{Spelling, Spelt, canonical_bits};
use crate::{Column, Udaf};

/// 4,096 registers.
const REGISTER_BITS: u8 = 12;
const KLL_SIZE: u16 = 200;

#[derive(Clone, Serialize, Deserialize)]
#[serde(into = "ByteBuf", try_from = "ByteBuf", bound = "T: Clone")]
struct Registers<T>(HllUnion, PhantomData<T>);

impl<T> Default for Registers<T> {
    fn default() -> Self {
        Self(HllUnion::new(REGISTER_BITS).expect("the size is in range"), PhantomData)
    }
}

impl<T> From<Registers<T>> for ByteBuf {
    fn from(registers: Registers<T>) -> Self {
        registers.0.serialize(HllType::Hll6).into()
    }
}

impl<T> TryFrom<ByteBuf> for Registers<T> {
    type Error = datasketches::error::Error;

    fn try_from(bytes: ByteBuf) -> Result<Self, Self::Error> {
        let mut registers = Self::default();
        registers.0.update(&HllSketch::deserialize(&bytes)?);
        Ok(registers)
    }
}

fn registers_size<T>(registers: &Registers<T>) -> usize {
    registers.0.estimated_size()
}

/// A HyperLogLog estimate of the number of different values, with a standard error of 1.6%.
///
/// `T` is `i64`, `f64`, `String` or [`Any`](crate::Any).
#[derive(Udaf, Clone)]
pub struct DistinctSketch<T: Clone> {
    #[udaf(serde, heap_size = registers_size)]
    registers: Registers<T>,
}

impl<T: Clone> Default for DistinctSketch<T> {
    fn default() -> Self {
        Self { registers: Registers::default() }
    }
}

#[udaf::aggregate(name = "approx_count_distinct")]
impl<T: Column + Clone + Spelt> DistinctSketch<T> {
    /// Adds a value. A `&str` will do for a `String`.
    #[inline]
    pub fn add<Q: Spelt + ?Sized>(&mut self, x: &Q)
    where
        T: Borrow<Q>,
    {
        self.registers.0.update_value(Spelling(x));
    }

    #[reduce]
    #[inline]
    fn add_row(&mut self, x: &T) {
        self.add::<T>(x);
    }

    /// Adds the values of another.
    #[merge]
    pub fn merge(&mut self, other: &Self) {
        self.registers.0.update(&other.registers.0.to_sketch(HllType::Hll8));
    }

    /// The estimate, which does not depend on the order of the values.
    #[finish]
    pub fn estimate(&self) -> i64 {
        self.registers.0.composite_estimate().round() as i64
    }
}

/// A number that maps to an `i64` of the same order, and back.
pub trait Ranked: Column + Copy {
    fn to_rank(self) -> i64;
    fn from_rank(rank: i64) -> Self;
}

impl Ranked for i64 {
    #[inline]
    fn to_rank(self) -> i64 {
        self
    }

    #[inline]
    fn from_rank(rank: i64) -> Self {
        rank
    }
}

/// The bits of negative floats run backwards. Flipping them is its own inverse.
#[inline]
fn flip_negative(bits: i64) -> i64 {
    if bits < 0 { bits ^ i64::MAX } else { bits }
}

impl Ranked for f64 {
    #[inline]
    fn to_rank(self) -> i64 {
        flip_negative(canonical_bits(self))
    }

    #[inline]
    fn from_rank(rank: i64) -> Self {
        Self::from_bits(flip_negative(rank).cast_unsigned())
    }
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(into = "ByteBuf", try_from = "ByteBuf", bound = "")]
struct Ranks<T: Ranked>(KllSketch<i64>, PhantomData<T>);

impl<T: Ranked> From<Ranks<T>> for ByteBuf {
    fn from(ranks: Ranks<T>) -> Self {
        ranks.0.serialize().into()
    }
}

impl<T: Ranked> TryFrom<ByteBuf> for Ranks<T> {
    type Error = datasketches::error::Error;

    fn try_from(bytes: ByteBuf) -> Result<Self, Self::Error> {
        KllSketch::deserialize(&bytes).map(|sketch| Self(sketch, PhantomData))
    }
}

fn ranks_size<T: Ranked>(ranks: &Ranks<T>) -> usize {
    ranks.0.estimated_size()
}

/// A KLL sketch of `i64` or `f64` values. It is exact up to 200 of them.
///
/// Past that, it drops values at random, so an aggregate that holds one is `volatile`. A quantile's
/// rank is then within 1.4% of the one asked for, in 99 runs of 100.
#[derive(Udaf, Clone)]
pub struct QuantileSketch<T: Ranked> {
    #[udaf(serde, heap_size = ranks_size)]
    ranks: Ranks<T>,
}

impl<T: Ranked> Default for QuantileSketch<T> {
    fn default() -> Self {
        Self::of_size(KLL_SIZE)
    }
}

#[udaf::aggregate(name = "approx_percentile", volatile)]
impl<T: Ranked> QuantileSketch<T> {
    #[check]
    fn check(#[param] p: f64) -> Result<(), String> {
        check_fraction(p)
    }

    /// Exact up to `size` values.
    pub(super) fn of_size(size: u16) -> Self {
        Self { ranks: Ranks(KllSketch::new(size).expect("the size is in range"), PhantomData) }
    }

    /// Adds a value.
    #[reduce]
    pub fn add(&mut self, x: T) {
        self.ranks.0.update(x.to_rank());
    }

    /// Adds the values of another.
    #[merge]
    pub fn merge(&mut self, other: &Self) {
        self.ranks.0.merge(&other.ranks.0);
    }

    /// The least value that has a share of at least `p` at or below it; `None` if there are no
    /// values, or `p` is not from 0 to 1.
    #[finish]
    pub fn quantile(&self, #[param] p: f64) -> Option<T> {
        self.ranks.0.quantile(p, SearchCriteria::Inclusive).ok()?.map(T::from_rank)
    }
}
