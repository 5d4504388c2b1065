//! The wanted cells of one chunk, still as text.

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Spelling {
    /// A field of delimited text, which may be anything.
    Plain,
    /// A JSON string, without its quotes and escapes.
    String,
    /// A JSON number, boolean, array or object.
    Literal,
}

/// A missing value is an empty plain cell.
#[derive(Clone, Copy)]
pub(in crate::source) struct Cell<'a> {
    pub(super) text: &'a str,
    pub(super) spelling: Spelling,
}

impl<'a> Cell<'a> {
    pub(in crate::source) fn plain(text: &'a str) -> Self {
        Self { text, spelling: Spelling::Plain }
    }

    #[inline]
    pub(super) fn is_null(self, markers: &[String]) -> bool {
        let text = self.text.trim_ascii();
        (text.is_empty() && self.spelling == Spelling::Plain)
            || markers.iter().any(|marker| marker == text)
    }

    pub(super) fn is_nested(self) -> bool {
        self.spelling == Spelling::Literal && self.text.starts_with(['[', '{'])
    }
}

#[derive(Default)]
pub(super) struct GridColumn {
    pub(super) text: String,
    /// Where each cell ends in `text`.
    pub(super) ends: Vec<u32>,
    /// Empty if every cell is plain.
    pub(super) spellings: Vec<Spelling>,
}

impl GridColumn {
    #[inline]
    pub(super) fn push(&mut self, text: &str) {
        self.text.push_str(text);
        self.ends.push(self.text.len() as u32);
    }

    #[inline]
    fn cell(&self, row: usize) -> Cell<'_> {
        let start = row.checked_sub(1).map_or(0, |previous| self.ends[previous]);
        Cell {
            text: &self.text[start as usize..self.ends[row] as usize],
            spelling: self.spellings.get(row).copied().unwrap_or(Spelling::Plain),
        }
    }
}

pub(super) struct Grid {
    pub(super) columns: Vec<GridColumn>,
    /// Where each row begins in its chunk.
    pub(super) row_starts: Vec<u32>,
}

impl Grid {
    pub(super) fn new(columns: usize) -> Self {
        Self {
            columns: std::iter::repeat_with(GridColumn::default).take(columns).collect(),
            row_starts: Vec::new(),
        }
    }

    pub(super) fn row_count(&self) -> usize {
        self.row_starts.len()
    }

    pub(super) fn row_start(&self, row: usize) -> usize {
        self.row_starts[row] as usize
    }

    pub(super) fn cell(&self, column: usize, row: usize) -> Cell<'_> {
        self.columns[column].cell(row)
    }

    #[inline]
    pub(super) fn cells(&self, column: usize) -> impl ExactSizeIterator<Item = Cell<'_>> + Clone {
        let column = &self.columns[column];
        (0..self.row_count()).map(|row| column.cell(row))
    }
}
