//! Buffers of every size and alignment, in an accumulator, a window and an engine's memory.
//! `scripts/check-unsafe` runs these under valgrind.
#![allow(unsafe_code, reason = "an adapter cannot be written without it")]

use std::sync::Arc;

use udaf::arrow::array::{ArrayRef, AsArray, BooleanArray};
use udaf::arrow::datatypes::{DataType, Int64Type};
use udaf::engine::{BoundAggregate, ForeignState, Groups, Operand, Window};
use udaf::prelude::*;
use udaf::{AggregateFunction, Result};

use crate::support::{assert_fails, column};

/// A sum in a buffer of some shape. It checks its own alignment, and refuses to merge a 13.
macro_rules! shaped_sum {
    ($name:ident, $alignment:literal, $sum:ty, $padding:ty, $fill:expr) => {
        #[derive(Udaf, Clone, Default)]
        #[repr(align($alignment))]
        struct $name {
            sum: $sum,
            padding: $padding,
        }

        #[udaf::aggregate]
        impl $name {
            #[reduce]
            fn add(&mut self, x: i64) {
                assert!(std::hint::black_box(std::ptr::from_mut(self)).is_aligned());
                (self.sum, self.padding) = (self.sum + <$sum>::try_from(x).unwrap(), $fill);
            }

            #[merge]
            fn combine(&mut self, other: Self) {
                assert!(other.sum != 13, "unlucky");
                self.sum += other.sum;
            }

            #[finish]
            fn sum(&mut self) -> i64 {
                assert!(std::hint::black_box(std::ptr::from_mut(self)).is_aligned());
                i64::try_from(self.sum).unwrap()
            }
        }
    };
}
shaped_sum!(Odd, 1, i32, [i32; 2], [1; 2]);
shaped_sum!(Wide, 16, i128, bool, true);
shaped_sum!(Aligned, 128, i128, bool, true);
shaped_sum!(Large, 8, i128, [[i64; 32]; 2], [[1; 32]; 2]);
shaped_sum!(Owning, 8, i32, String, "text".into());
shaped_sum!(AlignedAndOwning, 64, i128, String, "text".into());

/// It takes no memory.
#[derive(Udaf, Clone, Default)]
struct Nothing;

#[udaf::aggregate]
impl Nothing {
    #[reduce]
    fn add(&mut self, _x: i64) {}

    #[merge]
    fn combine(&mut self, _other: &Self) {}

    #[finish]
    fn sum(&self) -> i64 {
        0
    }
}

/// Each function, with what a row of 1 adds to its result.
fn each_shape(
    check: impl Fn(&AggregateFunction, &Arc<BoundAggregate>, i64) -> Result<()>,
) -> Result<()> {
    let shapes = [
        (AggregateFunction::new::<Odd>(), 1),
        (AggregateFunction::new::<Wide>(), 1),
        (AggregateFunction::new::<Aligned>(), 1),
        (AggregateFunction::new::<Large>(), 1),
        (AggregateFunction::new::<Owning>(), 1),
        (AggregateFunction::new::<AlignedAndOwning>(), 1),
        (AggregateFunction::new::<Nothing>(), 0),
    ];
    shapes.iter().try_for_each(|(function, weight)| {
        check(function, &function.bind(&[Operand::column("x", DataType::Int64)])?, *weight)
    })
}

fn numbers(results: &ArrayRef) -> Vec<i64> {
    results.as_primitive::<Int64Type>().values().to_vec()
}

/// Even numbers, so that no sum is 13.
fn evens(rows: usize) -> Vec<i64> {
    (0..rows as i64).map(|row| 2 * row).collect()
}

/// The groups of 120 rows: mixed, in runs, and all alike.
fn orders() -> [Vec<u32>; 3] {
    [(0..120).map(|row| row % 3).collect(), (0..120).map(|row| row / 40).collect(), vec![1; 120]]
}

fn plain_sums(ids: &[u32], counts: impl Fn(usize) -> bool, weight: i64) -> Vec<i64> {
    let mut sums = vec![0; 3];
    for (row, x) in evens(ids.len()).into_iter().enumerate().filter(|(row, _)| counts(*row)) {
        sums[ids[row] as usize] += weight * x;
    }
    sums
}

#[test]
fn an_accumulator_reduces_moves_and_merges_each_shape() -> Result<()> {
    each_shape(|_, call, weight| {
        for (ids, step) in orders().iter().flat_map(|ids| [(ids, 1), (ids, 7)]) {
            let filter: BooleanArray = (0..ids.len()).map(|row| Some(row % step == 0)).collect();
            let mut buffers = call.accumulator();
            (1..=3).try_for_each(|groups| buffers.grow(groups))?;
            buffers.reduce(
                &[column(evens(ids.len()))],
                Groups::Each(ids),
                (step > 1).then_some(&filter),
            )?;
            let sums = plain_sums(ids, |row| row % step == 0, weight);
            assert_eq!(numbers(&buffers.finish(0..3)?), sums, "{call:?}");

            let (copy, mut first) =
                (buffers.decode(&buffers.encode(0..3)?)?, buffers.take_first(1));
            first.absorb(buffers, &[1, 0])?;
            first.absorb(copy, &[2, 2, 1])?;
            let merged = [sums[0] + sums[2], sums[1] + sums[2], sums[0] + sums[1]];
            assert_eq!(numbers(&first.finish(0..3)?), merged, "{call:?}");

            let mut taken = call.zeros(2)?;
            first.swap(&[2, 0], &mut taken)?;
            assert_eq!(numbers(&taken.finish(0..2)?), [merged[2], merged[0]], "{call:?}");
            assert_eq!(numbers(&first.finish(0..3)?), [0, merged[1], 0], "{call:?}");
        }
        Ok(())
    })
}

#[test]
fn a_merge_that_panics_frees_the_buffers_that_are_left() -> Result<()> {
    each_shape(|_, call, weight| {
        let (mut buffers, mut others) = (call.accumulator(), call.accumulator());
        others.grow(4)?;
        others.reduce(&[column([2i64, 13, 4, 6])], Groups::Each(&[0, 1, 2, 3]), None)?;
        let outcome = buffers.absorb(others, &[0, 0, 0, 1]);
        if weight > 0 {
            assert_fails(outcome, &["failed in merge", "unlucky"]);
        }
        Ok(())
    })
}

#[test]
fn a_group_that_does_not_exist_is_an_error() -> Result<()> {
    each_shape(|_, call, _| {
        for groups in [Groups::Each(&[0, 1]), Groups::Each(&[1; 64]), Groups::Single(2)] {
            let (mut buffers, rows) =
                (call.accumulator(), if let Groups::Each(ids) = groups { ids.len() } else { 2 });
            buffers.grow(usize::from(matches!(groups, Groups::Each(_))))?;
            assert_fails(
                buffers.reduce(&[column(evens(rows))], groups, None),
                &["failed in reduce"],
            );
        }
        Ok(())
    })
}

#[test]
fn a_window_slides_over_each_shape() -> Result<()> {
    each_shape(|_, call, weight| {
        let (mut window, rows) = (Window::new(call)?, evens(40));
        for end in 0..rows.len() {
            window.push(&[column([rows[end]])], 1)?;
            if end >= 11 {
                window.pop(&[column([rows[end - 11]])], 1)?;
            }
            let sum: i64 = rows[end.saturating_sub(10)..=end].iter().sum();
            assert_eq!(numbers(&window.result()?), [weight * sum], "{call:?}");
        }
        Ok(())
    })
}

#[test]
fn an_engine_holds_and_moves_each_shape() -> Result<()> {
    each_shape(|function, call, weight| {
        for ids in orders() {
            // An odd number of words, so that some states are aligned to no more than eight.
            let words = (ForeignState::bytes(function) / 8) | 1;
            let states_in = |memory: &mut Vec<u64>| {
                let first = memory.as_mut_ptr();
                [0, 1, 2, 3].map(|at| ForeignState::at(first.wrapping_add(at * words).cast()))
            };
            let (mut memory, sums) = (vec![0; 4 * words], plain_sums(&ids, |_| true, weight));
            let states = states_in(&mut memory);
            let of_rows: Vec<_> = ids.iter().map(|id| states[*id as usize]).collect();
            // SAFETY: each state has room, is initialized, and is used only where it has been moved to.
            unsafe {
                states.iter().for_each(|state| state.initialize());
                ForeignState::reduce(call, &[column(evens(ids.len()))], &of_rows)?;
                let mut moved = memory.clone();
                drop(memory);
                let states = states_in(&mut moved);
                ForeignState::merge(&[states[3]; 3], &states[..3])?;
                let results = numbers(&ForeignState::finish(&states, || call.result_of_nothing())?);
                assert_eq!(results, [&sums[..], &[sums.iter().sum()]].concat(), "{call:?}");
                let alone = states[3].finish_in_place(|| call.result_of_nothing())?;
                assert_eq!(numbers(&alone), results[3..], "{call:?}");
                ForeignState::destroy(&states);
            }
        }
        Ok(())
    })
}
