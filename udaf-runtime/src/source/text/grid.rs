//! The wanted cells of one chunk, still as text.

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Spelling {
    /// A field of delimited text, which may be anything.
    Plain,
    /// A field of quotes and at most spaces: a text among texts, and else a null.
    QuotedBlank,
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
    /// The value in a folder's name.
    pub(in crate::source) fn of_folder(value: Option<&'a str>) -> Self {
        let is_blank = value.is_some_and(|text| text.trim_ascii().is_empty());
        let spelling = if is_blank { Spelling::QuotedBlank } else { Spelling::Plain };
        Self { text: value.unwrap_or_default(), spelling }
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
    /// The cells past its end are plain.
    pub(super) spellings: Vec<Spelling>,
}

impl GridColumn {
    #[inline]
    pub(super) fn push(&mut self, cell: Cell<'_>) {
        self.spell_next(cell.spelling);
        self.text.push_str(cell.text);
        self.ends.push(self.text.len() as u32);
    }

    #[inline]
    pub(super) fn spell_next(&mut self, spelling: Spelling) {
        self.spellings.resize(self.ends.len(), Spelling::Plain);
        self.spellings.push(spelling);
    }

    #[inline]
    pub(super) fn cells(&self) -> impl ExactSizeIterator<Item = Cell<'_>> {
        (0..self.ends.len()).map(|row| self.cell(row))
    }

    #[inline]
    pub(super) fn cell(&self, row: usize) -> Cell<'_> {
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
}
