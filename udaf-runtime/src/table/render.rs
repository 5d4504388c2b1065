//! Draws rows as Spark's `show` does.

use arrow_array::RecordBatch;
use arrow_schema::Schema;
use udaf_core::__runtime::names::escape_controls;
use udaf_core::engine::value::format_cell;
use unicode_width::UnicodeWidthStr;

const LEAST_COLUMN_WIDTH: usize = 3;
const ELLIPSIS: &str = "...";
/// Cells up to this wide always line up.
const ORDINARY_WIDTH: usize = 128;
/// Wider ones do while the padded column stays within this size, or this many times its text.
const SMALL_COLUMN: usize = 1 << 20;
const MOST_GROWTH: usize = 8;

fn cut(text: String, width: usize) -> String {
    if width == 0 || text.chars().count() <= width {
        return text;
    }
    let ellipsis = if width > ELLIPSIS.len() { ELLIPSIS } else { "" };
    text.chars().take(width - ellipsis.len()).chain(ellipsis.chars()).collect()
}

/// A cell that is out of all proportion juts out, so that the other rows are not padded to match.
fn column_width(cells: &[usize]) -> usize {
    let room = SMALL_COLUMN.max(MOST_GROWTH * cells.iter().sum::<usize>());
    let most = ORDINARY_WIDTH.max(room / cells.len());
    cells.iter().copied().filter(|&width| width <= most).fold(LEAST_COLUMN_WIDTH, usize::max)
}

pub(super) fn render(
    schema: &Schema,
    batches: &[RecordBatch],
    most_rows: usize,
    cell_width: usize,
) -> String {
    let header: Vec<String> =
        schema.fields().iter().map(|field| escape_controls(field.name())).collect();
    let mut positions =
        batches.iter().flat_map(|batch| (0..batch.num_rows()).map(move |row| (batch, row)));
    let cells = |(batch, row): (&RecordBatch, usize)| {
        batch
            .columns()
            .iter()
            .map(|column| cut(escape_controls(&format_cell(column, row)), cell_width))
            .collect()
    };
    let rows: Vec<Vec<String>> = positions.by_ref().take(most_rows).map(cells).collect();
    let width = |column: usize| {
        let cells = rows.iter().chain([&header]).map(|row| row[column].width());
        column_width(&cells.collect::<Vec<_>>())
    };
    let widths: Vec<usize> = (0..header.len()).map(width).collect();

    let rule = format!(
        "+{}+\n",
        widths.iter().map(|&width| "-".repeat(width)).collect::<Vec<_>>().join("+")
    );
    let line = |row: &Vec<String>| {
        let pad = |(cell, width): (&String, &usize)| {
            let padding = " ".repeat(width.saturating_sub(cell.width()));
            if cell_width == 0 { format!("{cell}{padding}") } else { padding + cell }
        };
        format!("|{}|\n", row.iter().zip(&widths).map(pad).collect::<Vec<_>>().join("|"))
    };
    let mut text =
        format!("{rule}{}{rule}{}{rule}", line(&header), rows.iter().map(line).collect::<String>());
    if positions.next().is_some() {
        text +=
            &format!("only showing top {most_rows} row{}\n", if most_rows == 1 { "" } else { "s" });
    }
    text
}
