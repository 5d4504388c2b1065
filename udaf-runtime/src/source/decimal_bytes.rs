//! Parquet's decimals of a few bytes each, which its own reader widens with a call for each value.
//!
//! The reader is told that they are plain bytes, and they are widened here.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, Decimal128Array};
use arrow_schema::{DataType, Schema};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::basic::Type::FIXED_LEN_BYTE_ARRAY;
use parquet::file::metadata::{FileMetaData, ParquetMetaData};
use parquet::schema::types::{SchemaDescriptor, Type};

const WIDEST: usize = size_of::<i128>();

/// A footer in which such decimals among these columns are bytes, if there are any.
pub(super) fn as_bytes(
    footer: &ArrowReaderMetadata,
    columns: &[usize],
) -> Option<ArrowReaderMetadata> {
    let root = footer.parquet_schema().root_schema();
    let (mut stored, mut fields) = (root.get_fields().to_vec(), footer.schema().fields().to_vec());
    for &column in columns {
        if let Type::PrimitiveType {
            basic_info,
            physical_type: FIXED_LEN_BYTE_ARRAY,
            type_length,
            ..
        } = stored[column].as_ref()
            && matches!(fields[column].data_type(), DataType::Decimal128(..))
            && (1..=WIDEST as i32).contains(type_length)
        {
            let field = fields[column].as_ref().clone();
            fields[column] =
                Arc::new(field.with_data_type(DataType::FixedSizeBinary(*type_length)));
            let bytes = Type::primitive_type_builder(basic_info.name(), FIXED_LEN_BYTE_ARRAY)
                .with_repetition(basic_info.repetition())
                .with_length(*type_length);
            stored[column] = Arc::new(bytes.build().ok()?);
        }
    }
    if stored == root.get_fields() {
        return None;
    }
    let root = Type::group_type_builder(root.name()).with_fields(stored).build().ok()?;
    let (stored, old) = (Arc::new(SchemaDescriptor::new(Arc::new(root))), footer.metadata());
    let (version, rows) = (old.file_metadata().version(), old.file_metadata().num_rows());
    let file = FileMetaData::new(version, rows, None, None, stored, None);
    let metadata = Arc::new(ParquetMetaData::new(file, old.row_groups().to_vec()));
    let options = ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(fields)));
    ArrowReaderMetadata::try_new(metadata, options).ok()
}

/// The column in the file's own type, if it was read as bytes.
pub(super) fn restored(column: &ArrayRef, own: &DataType) -> ArrayRef {
    let (Some(array), DataType::Decimal128(..)) = (column.as_fixed_size_binary_opt(), own) else {
        return Arc::clone(column);
    };
    // Each value is loaded with the bytes after it, which the shift drops as it extends the sign.
    let width = array.value_length() as usize;
    let padded = [array.value_data(), &[0; WIDEST]].concat();
    let units = padded.array_windows::<WIDEST>().step_by(width).take(array.len());
    let units = units.map(|bytes| i128::from_be_bytes(*bytes) >> (8 * (WIDEST - width)));
    let decimals = Decimal128Array::new(units.collect::<Vec<_>>().into(), array.nulls().cloned());
    Arc::new(decimals.with_data_type(own.clone()))
}
