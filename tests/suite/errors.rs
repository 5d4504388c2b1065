//! What an error tells a program.

use std::error::Error as _;
use std::panic::{RefUnwindSafe, UnwindSafe};

use udaf::Error;
use udaf::arrow::error::ArrowError;
use udaf::prelude::*;

use crate::support::Folder;

fn copy_of<T: Clone + Send + Sync + UnwindSafe + RefUnwindSafe>(error: T) -> T {
    error.clone()
}

#[test]
fn the_source_is_the_error_of_the_system_or_the_library() {
    let folder = Folder::new();
    let missing = copy_of(Frame::read(folder.path("none.csv")).unwrap_err());
    let cause = missing.source().unwrap().downcast_ref::<std::io::Error>().unwrap();
    assert_eq!(cause.kind(), std::io::ErrorKind::NotFound);

    let damaged = Frame::read(folder.file("a.parquet", "no Parquet in here")).unwrap_err();
    assert!(damaged.source().unwrap().is::<parquet::errors::ParquetError>());

    let arrow = Error::from(ArrowError::DivideByZero);
    assert!(matches!(arrow.source().unwrap().downcast_ref(), Some(ArrowError::DivideByZero)));
    assert!(Frame::from_batches([]).unwrap_err().source().is_none());
}
