//! A frame that moves over batches gives what a fresh buffer of its rows does.

use std::sync::Arc;

use rand::prelude::*;
use udaf::arrow::array::{ArrayRef, BooleanArray, Int64Array};
use udaf::arrow::datatypes::DataType;
use udaf::engine::{BoundAggregate, Operand, Sweep, value};
use udaf::functions::{collect_list, count_distinct, first, sum};
use udaf::{AggregateFunction, Result, Value};

const ROWS: usize = 600;

fn bound(function: &AggregateFunction) -> Result<Arc<BoundAggregate>> {
    function.bind(&[Operand::column("x", DataType::Int64)])
}

fn check(function: &AggregateFunction, fold: impl Fn(&[i64]) -> Value) -> Result<()> {
    for seed in 0..24 {
        let (mut random, slides) = (StdRng::seed_from_u64(seed), seed % 3 > 0);
        let numbers: Vec<i64> = (0..ROWS).map(|_| random.random_range(0..9)).collect();
        let kept: Vec<bool> = (0..ROWS).map(|_| seed % 2 == 0 || random.random()).collect();
        let mut sweep = Sweep::new(&bound(function)?, slides)?;
        let (mut frame, mut appended, mut expected) = (0..0, 0, Vec::new());
        while frame.end < ROWS {
            frame.end = ROWS.min(frame.end + [0, 1, 1, 2, 30].choose(&mut random).unwrap());
            if random.random_ratio(1, 12) {
                frame.start = frame.end;
            } else if slides {
                frame.start = frame.end.min(frame.start + random.random_range(0..9));
            }
            while appended < frame.end {
                let rows = appended..ROWS.min(appended + random.random_range(0..50));
                let column: ArrayRef = Arc::new(Int64Array::from(numbers[rows.clone()].to_vec()));
                let filter = BooleanArray::from(kept[rows.clone()].to_vec());
                sweep.append(vec![column], rows.len(), (seed % 2 > 0).then_some(&filter))?;
                appended = rows.end;
            }
            sweep.move_to(frame.clone())?;
            sweep.note_result()?;
            let rows = frame.clone().filter(|&row| kept[row]);
            expected.push(fold(&rows.map(|row| numbers[row]).collect::<Vec<_>>()));
        }
        let results = sweep.take_results()?;
        let found = (0..results.len()).map(|row| value::read(&results, row));
        assert_eq!(found.collect::<Result<Vec<_>>>()?, expected, "seed {seed}");
    }
    Ok(())
}

#[test]
fn small_buffers_and_large_ones_with_retract_and_without() -> Result<()> {
    let number = |own: Option<i64>| own.map_or(Value::Null, Value::from);
    check(&sum(), |rows| number(rows.iter().copied().reduce(|a, b| a + b)))?;
    check(&first(), |rows| number(rows.first().copied()))?;
    check(&collect_list(), |rows| Value::List(rows.iter().map(|&own| own.into()).collect()))?;
    check(&count_distinct(), |rows| ((0..9).filter(|own| rows.contains(own)).count() as i64).into())
}

#[test]
fn a_frame_cannot_fall_or_pass_the_rows() -> Result<()> {
    let mut sweep = Sweep::new(&bound(&sum())?, false)?;
    sweep.append(vec![Arc::new(Int64Array::from(vec![1, 2, 3]))], 3, None)?;
    sweep.move_to(0..2)?;
    for frame in [0..1, 0..4, 1..3] {
        assert!(sweep.move_to(frame).unwrap_err().to_string().contains("a frame cannot move"));
    }
    Ok(())
}
