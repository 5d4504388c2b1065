//! States in an engine's memory.
#![allow(unsafe_code, reason = "an adapter cannot be written without it")]

use udaf::arrow::datatypes::DataType;
use udaf::engine::{ForeignState, Operand, value};
use udaf::{Result, Value, functions};

use crate::support::column;

#[test]
fn a_call_with_clauses_stays_within_the_size_of_its_function() -> Result<()> {
    const UNTOUCHED: u64 = 0xA5A5_A5A5_A5A5_A5A5;
    let function = functions::count();
    let call = function.bind(&[Operand::column("x", DataType::Int64)])?;
    let call = call.with_clauses(true, &[])?;
    let (words, mut memory) = (ForeignState::bytes(&function) / 8, [UNTOUCHED; 64]);
    let states = [ForeignState::at(memory.as_mut_ptr().cast()); 3];
    // SAFETY: the memory is far larger than any state.
    let (result, beyond) = unsafe {
        states[0].initialize();
        ForeignState::reduce(&call, &[column([5i64, 5, 7])], &states)?;
        let result = ForeignState::finish(&states[..1], || call.result_of_nothing())?;
        ForeignState::destroy(&states[..1]);
        (result, &memory[words..])
    };
    assert_eq!(value::read(&result, 0)?, Value::Int(2));
    assert!(beyond.iter().all(|word| *word == UNTOUCHED), "{beyond:x?}");
    Ok(())
}

#[test]
fn a_state_that_is_merged_into_and_then_from_gives_all_its_rows() -> Result<()> {
    let call = functions::sum().bind(&[Operand::column("x", DataType::Int64)])?;
    let words = ForeignState::bytes_for(&call) / 8;
    let mut memory = vec![0u64; 4 * words];
    let first = memory.as_mut_ptr();
    let [a, b, c, empty] =
        [0, 1, 2, 3].map(|at| ForeignState::at(first.wrapping_add(at * words).cast()));
    let all = [a, b, c, empty];
    // SAFETY: each state has room for this call, and is initialized.
    let results = unsafe {
        all.iter().for_each(|state| state.initialize());
        ForeignState::reduce(&call, &[column([1i64, 10, 100])], &[a, b, c])?;
        ForeignState::merge(&[b, empty, c], &[a, b, empty])?;
        let results = ForeignState::finish(&all, || call.result_of_nothing())?;
        ForeignState::destroy(&all);
        results
    };
    assert_eq!(&results, &column([1i64, 11, 111, 11]));
    Ok(())
}
