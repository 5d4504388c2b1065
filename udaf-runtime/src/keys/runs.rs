//! Finds runs of equal keys, as sorted input has, so that each is looked up once.
//!
//! Neighbours of one width are equal for as long as their bytes match those one width further on.

use super::column::{KeyColumn, Values};

/// The pairs of neighbours that are tried before all the rows are.
const SAMPLES: usize = 16;
const SHORTEST_USEFUL_RUN: usize = 6;

/// The first row of each run, if the runs are long enough to pay.
pub(super) fn starts(columns: &[KeyColumn], rows: usize) -> Option<Vec<u32>> {
    let step = (rows / SAMPLES).max(1) | 1;
    let changes = |&row: &usize| columns.iter().any(|column| column.changes_at(row));
    if rows < SAMPLES || (1..rows).step_by(step).filter(changes).nth(SAMPLES / 8).is_some() {
        return None;
    }
    let mut starts = vec![0];
    for column in columns {
        match &column.values {
            Values::Narrow(values) => mark(bytemuck::cast_slice(values), 4, 0, &mut starts),
            Values::Wide(values) => mark(bytemuck::cast_slice(values), 8, 0, &mut starts),
            Values::Text(offsets, bytes) => mark_text(offsets, bytes, &mut starts),
        }
        let valid = column.nulls.iter().flat_map(|nulls| nulls.valid_slices());
        let edges = valid.flat_map(|(start, end)| [start, end]).filter(|&edge| edge < rows);
        starts.extend(edges.map(|edge| edge as u32));
    }
    starts.sort();
    starts.dedup();
    (starts.len() * SHORTEST_USEFUL_RUN <= rows).then_some(starts)
}

impl KeyColumn {
    fn changes_at(&self, row: usize) -> bool {
        match &self.values {
            Values::Narrow(values) => values[row - 1] != values[row],
            Values::Wide(values) => values[row - 1] != values[row],
            Values::Text(offsets, bytes) => {
                let text = |row: usize| &bytes[offsets[row] as usize..offsets[row + 1] as usize];
                text(row - 1) != text(row)
            }
        }
    }
}

fn mark_text(offsets: &[i32], bytes: &[u8], starts: &mut Vec<u32>) {
    let mut row = 0;
    while let rest @ [start, next, ..] = &offsets[row..] {
        let width = next - start;
        let differs = |pairs: &[i32]| {
            pairs.iter().zip(&pairs[1..]).fold(0, |differs, (a, b)| differs | (b - a) ^ width) != 0
        };
        // Whole blocks first, since their test has no branch and is vectorised.
        let mut count = 0;
        for block in [32, 1] {
            while rest.get(count..=count + block).is_some_and(|pairs| !differs(pairs)) {
                count += block;
            }
        }
        starts.push(row as u32);
        mark(&bytes[*start as usize..rest[count] as usize], width as usize, row, starts);
        row += count;
    }
}

/// Adds the rows that differ from the one before, among values of `width` bytes from `first_row` on.
fn mark(bytes: &[u8], width: usize, first_row: usize, starts: &mut Vec<u32>) {
    let mut run = 0;
    while let Some(later) = bytes.get((run + 1) * width..).filter(|later| !later.is_empty()) {
        let alike = common_prefix(&bytes[run * width..], later);
        if alike == later.len() {
            break;
        }
        run += 1 + alike / width;
        starts.push((first_row + run) as u32);
    }
}

fn common_prefix(left: &[u8], right: &[u8]) -> usize {
    let blocks = left.as_chunks::<16>().0.iter().zip(right.as_chunks::<16>().0);
    let whole = 16 * blocks.take_while(|(left, right)| left == right).count();
    whole + left[whole..].iter().zip(&right[whole..]).take_while(|(a, b)| a == b).count()
}
