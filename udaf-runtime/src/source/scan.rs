//! The tasks of one file, which give its rows in the columns and types of the whole input.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, UInt32Array, make_array, new_null_array};
use arrow_schema::DataType;
use arrow_select::take::take;
use udaf_core::__runtime::names::quote;
use udaf_core::engine::types::{cast_exactly, type_name};
use udaf_core::{Result, error};

use super::binary::BinaryScan;
use super::catalog::Entry;
use super::files::{Contents, FileSource};
use super::listing::Format;
use super::parquet::{BATCH_ROWS, Cuts};
use super::text::{self, Cell, Reading, Wanted};
use super::{Authority, Request, Task, Tasks};
use crate::batch::{Batch, Need, plain_type};
use crate::place::InFile;
use crate::types::{coerce, fit};

/// Where one file keeps a column.
enum Origin {
    /// This one of the arrays that are decoded.
    Decoded(usize),
    /// One value for every row.
    Constant(ArrayRef),
    /// Values that are not null and are never read, enough for a batch.
    Filler(ArrayRef),
}

fn filler(data_type: &DataType) -> Option<ArrayRef> {
    let is_flat = data_type.is_primitive() || data_type.is_string() || data_type.is_binary();
    let null = is_flat.then(|| new_null_array(data_type, BATCH_ROWS))?;
    null.into_data().into_builder().nulls(None).build().ok().map(make_array)
}

impl FileSource {
    /// `readings` has the catalog's entry and the reading of each column that is asked for.
    pub(super) fn tasks<'a>(
        &'a self,
        index: usize,
        request: &Request,
        cuts: Cuts,
        readings: &Arc<[(usize, Reading)]>,
    ) -> Result<Tasks<'a>> {
        let (file, columns) = (&self.files[index], &self.places[index]);
        if !file.has_rows() {
            return Ok(Box::new(std::iter::empty()));
        }
        let position = |entry: usize| columns.own.iter().position(|&own| own == entry);
        let folder = |entry: usize| columns.partition.iter().position(|&own| own == entry);
        // A JSON key that the sample lacks may still come later.
        let is_json = matches!(&file.contents, Contents::Text(text) if text.is_json());
        let need = |entry: usize| {
            let asked =
                request.columns.iter().zip(&request.needs).filter(|(own, _)| **own == entry);
            asked.map(|(_, need)| *need).min().unwrap_or(Need::Plain)
        };
        // A column of which only the nulls matter need not be decoded if it has none.
        let stand_in = |entry: usize| {
            let Contents::Binary { layout, .. } = &file.contents else { return None };
            let is_spared =
                need(entry) == Need::Validity && layout.full_columns.contains(&position(entry)?);
            let (_, reading) = readings.iter().find(|(own, _)| is_spared && *own == entry)?;
            filler(&reading.data_type)
        };
        let place = |entry: usize| {
            let late = (is_json && folder(entry).is_none()).then_some(usize::MAX);
            position(entry)
                .or(late)
                .filter(|_| stand_in(entry).is_none())
                .map(|position| (position, entry))
        };
        let mut decoded: Vec<_> = readings.iter().filter_map(|(entry, _)| place(*entry)).collect();
        decoded.sort_unstable();
        decoded.dedup();

        let (mut origins, mut arrays, mut entries) = (Vec::new(), Vec::new(), Vec::new());
        for &(entry, ref reading) in readings.iter() {
            let name = quote(&self.catalog.entries[entry].name);
            let found = place(entry).and_then(|place| decoded.binary_search(&place).ok());
            origins.push(match (found, folder(entry), &file.contents) {
                (Some(cells), _, Contents::Text(_)) => {
                    arrays.push((cells, reading.clone()));
                    entries.push(entry);
                    Origin::Decoded(arrays.len() - 1)
                }
                (Some(array), ..) => Origin::Decoded(array),
                _ if let Some(value) = stand_in(entry) => Origin::Filler(value),
                (_, Some(folder), _) => {
                    let value = Cell::of_folder(file.listed.partition[folder].1.as_deref());
                    let value = text::convert_one(value, reading, &self.options);
                    Origin::Constant(
                        value.map_err(|error| error.within(format_args!("column {name}")))?,
                    )
                }
                _ if self.predates(index, entry) => {
                    Origin::Constant(new_null_array(&reading.data_type, 1))
                }
                _ => {
                    return Err(error!(
                        Data,
                        "the column {name}, which other files have, is missing; if it has another \
                         name here, rename it, or else read these files apart"
                    ));
                }
            });
        }
        let tasks = match &file.contents {
            Contents::Text(text) => {
                let cells = decoded.into_iter().map(|(position, entry)| {
                    (
                        position,
                        columns
                            .names
                            .get(position)
                            .unwrap_or(&self.catalog.entries[entry].name)
                            .as_str(),
                    )
                });
                let wanted = Wanted { known: &columns.names, cells: cells.collect(), arrays };
                text.tasks(wanted, &self.options, move |array, guess| {
                    self.learn(entries[array], |entry| entry.add_guess(&guess))
                })?
            }
            Contents::Binary { format, layout } => {
                let scan = BinaryScan {
                    path: &file.listed.path,
                    size: file.listed.size,
                    schema: &layout.schema,
                    needs: decoded.iter().map(|(_, entry)| need(*entry)).collect(),
                    columns: decoded.into_iter().map(|(position, _)| position).collect(),
                };
                match format {
                    Format::Parquet => scan.parquet_tasks(cuts)?,
                    _ => scan.arrow_tasks(*format, request.task_rows)?,
                }
            }
        };
        let (origins, readings): (Arc<[Origin]>, _) = (origins.into(), Arc::clone(readings));
        Ok(Box::new(tasks.map(move |task| {
            let (Task { weight, read }, origins, readings) =
                (task?, Arc::clone(&origins), Arc::clone(&readings));
            Ok(Task::new(weight, move |sink| {
                read(&mut |batch| {
                    sink(self.arrange(&batch, &origins, &readings).in_file(&file.listed.path)?)
                })
            }))
        })))
    }

    /// Whether a file lacks a column because it was added later, and not because it was renamed.
    ///
    /// Programs write the names in binary files. People may misspell those in text.
    fn predates(&self, file: usize, entry: usize) -> bool {
        let is_text = matches!(self.files[file].contents, Contents::Text(_));
        let mut later = self.places.iter().filter(|other| other.own.contains(&entry));
        later.any(|other| {
            !is_text || self.places[file].own.iter().all(|own| other.own.contains(own))
        })
    }

    fn arrange(
        &self,
        batch: &Batch,
        origins: &[Origin],
        readings: &[(usize, Reading)],
    ) -> Result<Batch> {
        let column = |(origin, (entry, reading)): (&Origin, &(usize, Reading))| match origin {
            Origin::Decoded(index) => self.fitted(&batch.columns[*index], *entry, reading),
            Origin::Filler(values) if batch.rows <= values.len() => Ok(values.slice(0, batch.rows)),
            Origin::Constant(value) | Origin::Filler(value) => {
                Ok(take(value, &UInt32Array::from_value(0, batch.rows), None)?)
            }
        };
        let columns = origins.iter().zip(readings).map(column).collect::<Result<_>>()?;
        Ok(Batch { columns, rows: batch.rows })
    }

    /// One file's array in the type that all the files have.
    fn fitted(&self, array: &ArrayRef, entry: usize, reading: &Reading) -> Result<ArrayRef> {
        let (own, wanted) = (plain_type(array.data_type()), &reading.data_type);
        let Entry { name, is_int96, .. } = &self.catalog.entries[entry];
        let fitted = match (&own, wanted) {
            _ if own == *wanted => return Ok(Arc::clone(array)),
            (DataType::Timestamp(unit, _), DataType::Timestamp(_, zone)) if *is_int96 => {
                let ticks = cast_exactly(array, &DataType::Int64)?;
                coerce(&cast_exactly(&ticks, &DataType::Timestamp(*unit, zone.clone()))?, wanted)
            }
            _ => fit(array, wanted, reading.authority == Some(Authority::User)),
        };
        fitted.map_err(|cause| {
            self.learn(entry, Entry::coarsen);
            error!(
                Data,
                "the column {} is {} here, and cannot be read as {}, as it is elsewhere: {cause}; \
                 give its type with the `column_type` option, or read these files apart",
                quote(name),
                type_name(&own),
                type_name(wanted)
            )
        })
    }
}
