//! `f_finish`: the scalar function that finishes each state value alone.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, UInt32Array, new_null_array};
use arrow_schema::{DataType, Field, Fields};
use arrow_select::concat::concat;
use arrow_select::take::take;

use super::body::ScalarOverload;
use crate::engine::CallCache;
use crate::function::operand_list::OperandList;
use crate::kernel::groups::Groups;
use crate::overload::operand::Operand;
use crate::{Result, Signature, error};

/// One overload for each of the `f_merge` that these are calls of.
pub(super) fn overloads(calls: &Arc<CallCache>) -> Vec<Arc<ScalarOverload>> {
    let lists = calls.function().operand_lists();
    let declared =
        |own: OperandList<'_>| overload(calls, own.fields().cloned().collect(), own.signature);
    lists.into_iter().map(declared).collect()
}

/// The overload that takes these operands as they are. `f_merge` converts them.
pub(super) fn for_operands(
    calls: &Arc<CallCache>,
    operands: &[Operand],
) -> Result<Arc<ScalarOverload>> {
    let given = operands.iter().map(|own| Field::new(&own.name, own.data_type.clone(), true));
    Ok(overload(calls, given.collect(), &calls.function().signature_for(operands)?))
}

fn overload(
    calls: &Arc<CallCache>,
    arguments: Fields,
    signature: &Signature,
) -> Arc<ScalarOverload> {
    let (calls, constants) = (Arc::clone(calls), signature.constants.len());
    let run = move |columns: &[ArrayRef], rows: usize, _, output: &DataType| {
        finish(&calls, columns, constants, rows, output)
    };
    let output = signature.output.clone().with_nullable(true);
    Arc::new(ScalarOverload { arguments, output, run: Box::new(run), identity: None })
}

fn finish(
    calls: &CallCache,
    columns: &[ArrayRef],
    constant_count: usize,
    rows: usize,
    output: &DataType,
) -> Result<ArrayRef> {
    let (leading, constants) = columns.split_at(columns.len() - constant_count);
    let states = &leading[0];
    if states.logical_null_count() == rows {
        return Ok(new_null_array(output, rows));
    }
    let Ok(constants) = constants.iter().map(Operand::repeated).collect::<Result<Vec<_>>>() else {
        let one = |row| {
            let columns: Vec<_> = columns.iter().map(|column| column.slice(row, 1)).collect();
            finish(calls, &columns, constant_count, 1, output)
        };
        let results = (0..rows).map(one).collect::<Result<Vec<_>>>()?;
        return Ok(concat(&results.iter().map(AsRef::as_ref).collect::<Vec<_>>())?);
    };
    let types = leading.iter().map(|column| Operand::column("state", column.data_type().clone()));
    let call = calls.bind(&types.chain(constants).collect::<Vec<_>>())?;
    if call.signature().output.data_type() != output {
        return Err(error!(Plan, "give a list constant as a list, and not as text"));
    }

    // A null state gives a null, and its zero is never finished.
    let (nulls, mut count) = (states.logical_nulls(), 0);
    let place = |row| {
        nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)).then(|| {
            count += 1;
            count - 1
        })
    };
    let places: UInt32Array = (0..rows).map(place).collect();
    let mut buffers = call.zeros(count as usize)?;
    buffers.reduce(&leading[..1], Groups::Each(places.values()), None)?;
    Ok(take(&buffers.finish(0..count as usize)?, &places, None)?)
}
