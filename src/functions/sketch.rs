//! Estimates in bounded memory, on Apache DataSketches. They are stored in its binary formats.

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
#[serde(into = "ByteBuf", try_from = "ByteBuf", bound = "")]
struct Registers<T: Spelt>(HllUnion, PhantomData<T>);

impl<T: Spelt> Default for Registers<T> {
    fn default() -> Self {
        Self(HllUnion::new(REGISTER_BITS).expect("the size is in range"), PhantomData)
    }
}

impl<T: Spelt> From<Registers<T>> for ByteBuf {
    fn from(registers: Registers<T>) -> Self {
        registers.0.serialize(HllType::Hll6).into()
    }
}

impl<T: Spelt> TryFrom<ByteBuf> for Registers<T> {
    type Error = datasketches::error::Error;

    fn try_from(bytes: ByteBuf) -> Result<Self, Self::Error> {
        let mut registers = Self::default();
        registers.0.update(&HllSketch::deserialize(&bytes)?);
        Ok(registers)
    }
}

fn registers_size<T: Spelt>(registers: &Registers<T>) -> usize {
    registers.0.estimated_size()
}

#[derive(Udaf, Clone)]
pub(super) struct ApproxCountDistinct<T: Spelt> {
    #[udaf(serde, heap_size = registers_size)]
    registers: Registers<T>,
}

#[udaf::aggregate]
impl<T: Spelt> ApproxCountDistinct<T> {
    #[zero]
    fn new() -> Self {
        Self { registers: Registers::default() }
    }

    #[reduce]
    #[inline]
    fn add(&mut self, x: &T) {
        self.registers.0.update_value(Spelling(x));
    }

    #[merge]
    fn combine(&mut self, other: &Self) {
        self.registers.0.update(&other.registers.0.to_sketch(HllType::Hll8));
    }

    /// This estimator depends on the registers alone, and not on the order of the values.
    #[finish]
    fn estimate(&self) -> i64 {
        self.registers.0.composite_estimate().round() as i64
    }
}

/// A number that maps to an `i64` of the same order, and back.
pub(super) trait Ranked: Column + Copy {
    fn to_rank(self) -> i64;
    fn from_rank(rank: i64) -> Self;
}

impl Ranked for i64 {
    fn to_rank(self) -> i64 {
        self
    }

    fn from_rank(rank: i64) -> Self {
        rank
    }
}

/// The bits of negative floats run backwards. Flipping them is its own inverse.
fn flip_negative(bits: i64) -> i64 {
    if bits < 0 { bits ^ i64::MAX } else { bits }
}

impl Ranked for f64 {
    fn to_rank(self) -> i64 {
        flip_negative(canonical_bits(self))
    }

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

#[derive(Udaf, Clone)]
pub(super) struct ApproxPercentile<T: Ranked> {
    #[udaf(serde, heap_size = ranks_size)]
    ranks: Ranks<T>,
}

// The sketch drops values at random.
#[udaf::aggregate(volatile)]
impl<T: Ranked> ApproxPercentile<T> {
    #[zero]
    fn new(#[param] p: f64) -> Result<Self, String> {
        check_fraction(p).map(|()| Self::of_size(KLL_SIZE))
    }

    /// Exact up to `size` values.
    pub(super) fn of_size(size: u16) -> Self {
        Self { ranks: Ranks(KllSketch::new(size).expect("the size is in range"), PhantomData) }
    }

    #[reduce]
    pub(super) fn add(&mut self, x: T) {
        self.ranks.0.update(x.to_rank());
    }

    #[merge]
    pub(super) fn combine(&mut self, other: &Self) {
        self.ranks.0.merge(&other.ranks.0);
    }

    /// The least value that has a share of at least `p` at or below it.
    #[finish]
    pub(super) fn quantile(&self, #[param] p: f64) -> Option<T> {
        self.ranks.0.quantile(p, SearchCriteria::Inclusive).ok()?.map(T::from_rank)
    }
}
