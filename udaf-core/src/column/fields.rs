//! What struct columns share, whether derived or tuples.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, StructArray};
use arrow_buffer::NullBuffer;
use arrow_schema::{DataType, Field, Fields};

use crate::names::quote;
use crate::types::arrays::downcast;
use crate::types::{SOURCE_COLUMN, has_default};
use crate::{Error, Result, error};

/// A struct whose fields are the columns of a table. Derive it; its members are private.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a row type",
    label = "expected a struct that derives `Row`",
    note = "add `#[derive(Row)]` to the struct"
)]
pub trait Row {
    #[doc(hidden)]
    fn row_fields() -> Fields;
}

/// One field of a struct column, found by name.
pub struct FieldReader<R> {
    reader: R,
    /// The rows that have no value, although the field's type needs one.
    missing: Option<NullBuffer>,
    field: Arc<Field>,
}

impl<R> FieldReader<R> {
    pub(super) fn open(
        parent: &ArrayRef,
        name: &str,
        nullable: bool,
        reader: impl FnOnce(&ArrayRef) -> Result<R>,
    ) -> Result<Self> {
        let parent = downcast::<StructArray>(parent)?;
        let (index, field) = parent
            .fields()
            .find(name)
            .ok_or_else(|| error!(Data, "the field {} is missing", quote(name)))?;
        let array = parent.column(index);
        Ok(Self {
            reader: reader(array)
                .map_err(|error| error.within(format_args!("field {}", quote(name))))?,
            missing: array.logical_nulls().filter(|nulls| !nullable && nulls.null_count() > 0),
            field: Arc::clone(field),
        })
    }

    /// The reader, if `row` has a value.
    #[inline]
    pub fn at(&self, row: usize) -> Result<&R> {
        if self.is_missing(row) { Err(null_in(&self.field)) } else { Ok(&self.reader) }
    }

    /// Whether `row` was stored before this `#[udaf(default)]` field existed.
    #[inline]
    pub fn predates_field(&self, row: usize) -> bool {
        self.is_missing(row) && has_default(&self.field)
    }

    #[inline]
    fn is_missing(&self, row: usize) -> bool {
        self.missing.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }
}

#[cold]
fn null_in(field: &Field) -> Error {
    let column = quote(field.metadata().get(SOURCE_COLUMN).unwrap_or(field.name()));
    error!(
        Data,
        "the column {column} has a null, but the field {} is not an `Option`",
        quote(field.name())
    )
}

/// Whether a struct column has a field of this name.
pub fn has_field(parent: &ArrayRef, name: &str) -> bool {
    matches!(parent.data_type(), DataType::Struct(fields) if fields.find(name).is_some())
}

/// The struct type with these fields.
pub fn struct_type<const N: usize>(fields: [Field; N]) -> DataType {
    DataType::Struct(fields.into_iter().collect())
}
