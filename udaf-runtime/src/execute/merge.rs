//! The final stage for one partition.

use udaf_core::__runtime::names::quote;
use udaf_core::engine::value::format_cell;
use udaf_core::{Error, Result, error};

use super::exchange::Exchange;
use super::piece::{Folder, Piece, load};
use super::run::Run;
use crate::groups::GroupSet;
use crate::trace::Path;

/// The parts that a partition is split into when it does not fit.
const FAN_OUT: usize = 16;

pub(super) fn finish(
    run: &Run<'_>,
    mut pieces: Vec<Piece>,
    sink: &dyn Fn(GroupSet) -> Result<()>,
) -> Result<()> {
    // The groups of one piece all differ.
    if matches!(pieces[..], [Piece::Groups(_)])
        && (run.settings.memory_limit.is_none() || pieces[0].memory() <= run.merge_bytes)
        && let Some(Piece::Groups(groups)) = pieces.pop()
    {
        return sink(groups);
    }
    let mut folder = Folder::new(run, pieces);
    while folder.step()? {
        let Some(limit) = run.settings.memory_limit else { continue };
        let held = folder.table.memory();
        if folder.table.group_count() > 1
            && held > run.merge_bytes
            && (!folder.rest.is_empty() || held > limit)
        {
            return repartition(run, folder, sink);
        }
        if held - folder.table.key_memory() > limit {
            return Err(too_large(folder.table.into_groups()?, limit));
        }
    }
    folder.table.ensure_global_group()?;
    sink(folder.table.into_groups()?)
}

/// Splits by a fresh hash, and finishes each part in turn.
fn repartition(
    run: &Run<'_>,
    Folder { table, rest, .. }: Folder<'_>,
    sink: &dyn Fn(GroupSet) -> Result<()>,
) -> Result<()> {
    run.settings.tuning.trace.note(Path::Repartition);
    let exchange = Exchange::new(run, FAN_OUT, run.merge_bytes / 2);
    exchange.add_groups(0, table.into_groups()?)?;
    for piece in rest {
        let piece = if let Piece::Spilled(spilled) = &piece { load(run, spilled)? } else { piece };
        match piece {
            Piece::Rows(rows) => exchange.add_rows(0, rows)?,
            Piece::Groups(groups) => exchange.add_groups(0, groups)?,
            Piece::Spilled(_) => unreachable!("it was just loaded"),
        }
    }
    exchange.into_partitions().try_for_each(|pieces| finish(run, pieces, sink))
}

fn too_large(mut group: GroupSet, limit: usize) -> Error {
    let key: Vec<String> = group.keys.columns.iter().map(|column| format_cell(column, 0)).collect();
    let owner = if key.is_empty() {
        "the whole input".to_owned()
    } else {
        format!("the group {}", quote(&key.join(", ")))
    };
    let largest = group
        .accumulators
        .iter_mut()
        .map(|accumulator| (accumulator.memory(), accumulator.bound().signature().name.clone()))
        .max();
    let name = largest.unwrap_or_default().1;
    error!(
        Memory,
        "aggregate `{name}`: the buffers of {owner} outgrow the memory limit of {limit} bytes, \
         and one group cannot be split; raise the limit"
    )
}
