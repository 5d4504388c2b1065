//! Takes rows out of a case for as long as it still fails.

use std::time::Duration;

use super::budget::Budget;
use super::trial::Case;

const SHRINK_TIME: Duration = Duration::from_millis(400);
/// Above this, trying each row alone costs too much.
const FEW_ROWS: usize = 48;

pub(super) fn shrink(mut case: Case, fails: impl Fn(&Case) -> bool) -> Case {
    let budget = Budget::of(SHRINK_TIME);
    let remove = |case: &mut Case, rows| {
        let smaller = case.without(rows);
        let is_kept = !budget.is_spent() && fails(&smaller);
        if is_kept {
            *case = smaller;
        }
        is_kept
    };
    for index in [2, 0, 1] {
        // Halves what is cut from the part's end, from all of it down to one row.
        let mut cut = case.parts()[index].len();
        while cut > 0 {
            let part = case.parts()[index].clone();
            if cut > part.len() || !remove(&mut case, part.end - cut..part.end) {
                cut = if cut == 1 { 0 } else { cut.div_ceil(2) };
            }
        }
    }
    if case.rows.len() <= FEW_ROWS {
        for row in (0..case.rows.len()).rev() {
            remove(&mut case, row..row + 1);
        }
    }
    case
}
