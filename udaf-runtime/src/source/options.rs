//! Files to read, and how to read the text among them.

use std::path::{Path, PathBuf};

use arrow_schema::{DataType, Field, Schema};
use udaf_core::__runtime::checked_date_format;
use udaf_core::{Result, error};

/// Files or folders to read, each in the format that its name or first bytes show.
///
/// The options apply to text files, and always win over what is detected.
#[derive(Clone, Debug)]
#[must_use]
pub struct Files {
    pub(crate) paths: Vec<PathBuf>,
    pub(super) text: TextOptions,
}

/// One file or folder that is delimited text, whatever it is named.
#[derive(Clone, Debug)]
#[must_use]
pub struct Csv {
    paths: Vec<PathBuf>,
    text: TextOptions,
}

#[derive(Clone, Debug, Default)]
pub(super) struct TextOptions {
    pub(super) always_csv: bool,
    pub(super) no_header: bool,
    pub(super) delimiter: Option<char>,
    pub(super) escape: Option<char>,
    pub(super) no_quote: bool,
    pub(super) pad_rows: bool,
    pub(super) thousands: Option<char>,
    pub(super) nulls: Vec<String>,
    pub(super) decimal_comma: bool,
    pub(super) skip_rows: Option<usize>,
    pub(super) skipped_labels: Vec<String>,
    pub(super) encoding: Option<String>,
    pub(super) date_format: Option<String>,
    pub(super) types: Vec<Field>,
    pub(super) schema: Option<Schema>,
}

impl TextOptions {
    pub(super) fn check(&self) -> Result<()> {
        let is_unusable = |mark: char| !mark.is_ascii() || matches!(mark, '\n' | '\r' | '\0');
        let fault = match *self {
            Self { delimiter: Some(mark), .. } if is_unusable(mark) || mark == '"' => {
                format!(
                    "{mark:?} cannot separate fields: use one ASCII character other than a quote"
                )
            }
            Self { escape: Some(mark), .. }
                if is_unusable(mark) || self.delimiter == Some(mark) =>
            {
                format!("{mark:?} cannot escape a quote: use one ASCII character, such as `\\`")
            }
            Self { escape: Some(_), no_quote: true, .. } => {
                "the `escape` option works inside quotes, which the `no_quote` option turns off"
                    .to_owned()
            }
            Self { thousands: Some(mark), .. } if mark.is_alphanumeric() || "+-".contains(mark) => {
                format!("{mark:?} cannot separate thousands")
            }
            Self { thousands: Some(','), decimal_comma: true, .. } => {
                "the `thousands` option and the `decimal_comma` option cannot both name the comma"
                    .to_owned()
            }
            Self { date_format: Some(ref format), .. }
                if let Err(fault) = checked_date_format(format) =>
            {
                format!("in the `date_format` option, {fault}")
            }
            _ => return Ok(()),
        };
        Err(error!(Plan, "{fault}"))
    }

    /// None unless the options settle it.
    pub(super) fn decimal_mark(&self) -> Option<char> {
        match self.thousands {
            _ if self.decimal_comma => Some(','),
            Some('.') => Some(','),
            thousands => thousands.map(|_| '.'),
        }
    }

    /// The type that the user has given a column.
    pub(super) fn type_of(&self, column: &str) -> Option<&DataType> {
        let is_named = |field: &&Field| field.name().trim().eq_ignore_ascii_case(column.trim());
        self.given_types().filter(is_named).last().map(Field::data_type)
    }

    /// A later one overrules an earlier.
    pub(super) fn given_types(&self) -> impl Iterator<Item = &Field> {
        let schema = self.schema.iter().flat_map(|schema| schema.fields()).map(AsRef::as_ref);
        schema.chain(&self.types)
    }
}

impl Files {
    /// These files and folders, in this order.
    pub fn new(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        Self {
            paths: paths.into_iter().map(|path| path.as_ref().to_owned()).collect(),
            text: TextOptions::default(),
        }
    }
}

impl Csv {
    /// This file, or the files of this folder.
    pub fn new(path: impl AsRef<Path>) -> Self {
        Self {
            paths: vec![path.as_ref().to_owned()],
            text: TextOptions { always_csv: true, ..TextOptions::default() },
        }
    }
}

macro_rules! text_options {
    ($($type:ty),*) => {$(
        impl $type {
            /// The first row is data. The columns are named `_c0`, `_c1` and so on.
            pub fn no_header(mut self) -> Self {
                self.text.no_header = true;
                self
            }

            /// The ASCII character between fields.
            pub fn delimiter(mut self, delimiter: char) -> Self {
                self.text.delimiter = Some(delimiter);
                self
            }

            /// Inside quotes, this ASCII character makes the next one plain, as Spark's `\` does.
            ///
            /// Giving one, even `"`, also vouches that quotes around several lines are meant.
            pub fn escape(mut self, escape: char) -> Self {
                self.text.escape = Some(escape);
                self
            }

            /// Quotes are plain text, so no field holds a delimiter or a line break.
            pub fn no_quote(mut self) -> Self {
                self.text.no_quote = true;
                self
            }

            /// A row may leave out its last fields, which are then null.
            pub fn pad_rows(mut self) -> Self {
                self.text.pad_rows = true;
                self
            }

            /// The mark between thousands, as in `1,234.5`. If it is `.`, the decimal mark is `,`.
            pub fn thousands(mut self, separator: char) -> Self {
                self.text.thousands = Some(separator);
                self
            }

            /// A text that marks a missing value, as an empty field does. There may be several.
            pub fn null(mut self, marker: &str) -> Self {
                self.text.nulls.push(marker.trim().to_owned());
                self
            }

            /// Numbers are written as `1,5` or `1.234,5`.
            pub fn decimal_comma(mut self) -> Self {
                self.text.decimal_comma = true;
                self
            }

            /// Exactly this many lines stand above the header, or above the data if there is none.
            pub fn skip_rows(mut self, lines: usize) -> Self {
                self.text.skip_rows = Some(lines);
                self
            }

            /// In delimited text, leaves out each row in which a field is just this, such as `Total`.
            pub fn skip_rows_with(mut self, label: &str) -> Self {
                self.text.skipped_labels.push(label.trim().to_owned());
                self
            }

            /// The text's encoding, such as `windows-1252` or `shift_jis`. A byte-order mark needs none.
            pub fn encoding(mut self, label: &str) -> Self {
                self.text.encoding = Some(label.to_owned());
                self
            }

            /// How dates are written, in chrono's notation, such as `%d/%m/%Y`. ISO dates are still read.
            ///
            /// `%s` is seconds since 1970 and `%s%3f` milliseconds, in columns that are used as times.
            pub fn date_format(mut self, format: &str) -> Self {
                self.text.date_format = Some(checked_date_format(format).unwrap_or_else(|_| format.to_owned()));
                self
            }

            /// Parses a column straight to this type. A value that does not fit is an error.
            pub fn column_type(mut self, column: &str, data_type: DataType) -> Self {
                self.text.types.push(Field::new(column, data_type, true));
                self
            }

            /// The types of the columns. Without a header it names them too, by position.
            pub fn schema(mut self, schema: Schema) -> Self {
                self.text.schema = Some(schema);
                self
            }
        }
    )*};
}
text_options!(Files, Csv);

impl From<Csv> for Files {
    fn from(Csv { paths, text }: Csv) -> Self {
        Self { paths, text }
    }
}

impl<P: AsRef<Path>> From<P> for Files {
    fn from(path: P) -> Self {
        Self::new([path])
    }
}
