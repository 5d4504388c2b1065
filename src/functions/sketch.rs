//! Estimates in bounded memory, on Apache DataSketches. They are stored in its binary formats.

use std::cell::RefCell;
use std::marker::PhantomData;

use datasketches::common::SearchCriteria;
use datasketches::hash::value::raw_bytes;
use datasketches::hll::{HllSketch, HllType, HllUnion};
use datasketches::kll::KllSketch;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::quantile::check_fraction;
use crate::{Any, Column, Udaf, Value};

/// 4,096 registers.
const REGISTER_BITS: u8 = 12;
const KLL_SIZE: u16 = 200;

#[derive(Clone, Serialize, Deserialize)]
#[serde(into = "ByteBuf", try_from = "ByteBuf")]
struct Registers(HllUnion);

impl Default for Registers {
    fn default() -> Self {
        Self(HllUnion::new(REGISTER_BITS).expect("the size is in range"))
    }
}

impl From<Registers> for ByteBuf {
    fn from(registers: Registers) -> Self {
        registers.0.serialize(HllType::Hll6).into()
    }
}

impl TryFrom<ByteBuf> for Registers {
    type Error = datasketches::error::Error;

    fn try_from(bytes: ByteBuf) -> Result<Self, Self::Error> {
        let mut registers = Self::default();
        registers.0.update(&HllSketch::deserialize(&bytes)?);
        Ok(registers)
    }
}

fn registers_size(registers: &Registers) -> usize {
    registers.0.estimated_size()
}

/// The bytes that are hashed for a value. `docs/stored-state.md` specifies them, so they never change.
fn spell(value: &Value, bytes: &mut Vec<u8>) {
    let length = |length: usize| (length as u64).to_le_bytes();
    let time = |time: &chrono::DateTime<chrono::Utc>| {
        (i128::from(time.timestamp()) * 1_000_000_000 + i128::from(time.timestamp_subsec_nanos()))
            .to_le_bytes()
    };
    bytes.push(u8::from(!value.is_null()));
    match value {
        Value::Bool(flag) => bytes.push(u8::from(*flag)),
        Value::Int(units) | Value::Decimal { units, .. } => bytes.extend(units.to_le_bytes()),
        Value::WideInt(number) => bytes.extend(length(32).iter().chain(&number.to_le_bytes())),
        Value::Float(number) => bytes.extend(canonical_bits(*number).to_le_bytes()),
        Value::String(text) => bytes.extend(length(text.len()).iter().chain(text.as_bytes())),
        Value::Binary(binary) => bytes.extend(length(binary.len()).iter().chain(binary)),
        Value::Date(date) => bytes.extend(date.to_epoch_days().to_le_bytes()),
        Value::Timestamp(local) => bytes.extend(time(&local.and_utc())),
        Value::Instant(instant) => bytes.extend(time(instant)),
        Value::List(values) | Value::Struct(values) => {
            bytes.extend(length(values.len()));
            values.iter().for_each(|value| spell(value, bytes));
        }
        Value::Map(entries) => {
            bytes.extend(length(entries.len()));
            entries
                .iter()
                .flat_map(|(key, value)| [key, value])
                .for_each(|value| spell(value, bytes));
        }
        _ => {}
    }
}

/// With one NaN and one zero.
fn canonical_bits(number: f64) -> i64 {
    if number.is_nan() { 0x7ff8 << 48 } else { (number + 0.0).to_bits().cast_signed() }
}

#[derive(Udaf, Clone, Default)]
pub(super) struct ApproxCountDistinct {
    #[udaf(serde, heap_size = registers_size)]
    registers: Registers,
}

#[udaf::aggregate]
impl ApproxCountDistinct {
    #[reduce]
    fn add(&mut self, x: &Any) {
        thread_local!(static SPELLING: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) });
        SPELLING.with_borrow_mut(|bytes| {
            bytes.clear();
            spell(x.value(), bytes);
            self.registers.0.update_value(raw_bytes::from_slice(bytes));
        });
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
