//! Puts a file's name ahead of an error.

use std::path::Path;

use udaf_core::__runtime::names::escape_controls;
use udaf_core::{Error, ErrorKind, Result};

pub(crate) fn file_name(path: &Path) -> String {
    escape_controls(&path.to_string_lossy())
}

pub(crate) trait InFile<T> {
    fn in_file(self, path: &Path) -> Result<T>;
}

impl<T, E: Into<Error>> InFile<T> for Result<T, E> {
    fn in_file(self, path: &Path) -> Result<T> {
        self.map_err(|error| error.into().within(file_name(path)))
    }
}

pub(crate) fn parquet_error(error: parquet::errors::ParquetError) -> Error {
    match error {
        parquet::errors::ParquetError::External(cause) if cause.is::<std::io::Error>() => {
            Error::caused_by(ErrorKind::Io, cause)
        }
        other => Error::caused_by(ErrorKind::Data, other.into()),
    }
}
