//! Files of any formats, read as one table.

use std::sync::{Arc, Mutex};

use arrow_array::{ArrayRef, UInt32Array};
use arrow_schema::{Field, SchemaRef};
use arrow_select::take::take;
use udaf_core::__private::names::{self, quote};
use udaf_core::{Result, error};

use super::binary::{self, BinaryScan};
use super::catalog::Catalog;
use super::identity::identify;
use super::listing::{Format, Listed, format_of, list};
use super::options::{Files, TextOptions};
use super::text::{self, Cell, Guess, Misfit, Reading, TextFile};
use super::{Request, Scan, Source, SourceColumn, Task, Tasks};
use crate::batch::Batch;
use crate::contribution::Contribution;
use crate::place::{InFile, file_name};
use crate::types::{coerce, plain_type};
use crate::{parallel, settings::Settings};

pub(crate) struct FileSource {
    files: Arc<[InputFile]>,
    options: Arc<TextOptions>,
    catalog: Catalog,
    /// For each file, the catalog entry of each of its own columns, then of its partition columns.
    places: Vec<FileColumns>,
    is_surveyed: bool,
    /// The catalog with what scans have learnt, if they have.
    revised: Mutex<Option<Catalog>>,
}

struct InputFile {
    listed: Listed,
    contents: Contents,
}

enum Contents {
    Text(TextFile),
    Binary { format: Format, schema: SchemaRef, is_empty: bool },
}

#[derive(Clone)]
struct FileColumns {
    names: Vec<String>,
    own: Vec<usize>,
    partition: Vec<usize>,
}

/// Where one file keeps a column.
#[derive(Clone)]
enum Origin {
    /// This one of those that are decoded.
    Decoded(usize),
    /// One value for every row.
    Constant(ArrayRef),
}

impl FileSource {
    pub(crate) fn open(Files { paths, text: options }: Files) -> Result<Self> {
        let open = |listed: Listed| {
            let contents =
                format_of(&listed.path, options.always_csv).and_then(|format| match format {
                    Format::Csv | Format::Tsv | Format::JsonLines => {
                        TextFile::open(&listed.path, format, &options).map(Contents::Text)
                    }
                    _ => binary::inspect(&listed.path, format)
                        .map(|(schema, is_empty)| Contents::Binary { format, schema, is_empty }),
                });
            Ok(InputFile { contents: contents.in_file(&listed.path)?, listed })
        };
        let files =
            parallel::map(Settings::default().thread_count()?, list(&paths)?.into_iter(), open)?;
        let source = Self::catalogued(files.into(), Arc::new(options), false)?;
        if source.catalog.entries.is_empty() {
            return Err(error!(Data, "the file is empty")).in_file(&source.files[0].listed.path);
        }
        // A type may be given for a JSON key that only comes late.
        source
            .with_given_types()
            .or_else(|error| if source.could_learn() { source.survey() } else { Err(error) })
    }

    fn catalogued(
        files: Arc<[InputFile]>,
        options: Arc<TextOptions>,
        is_surveyed: bool,
    ) -> Result<Self> {
        let observe = |file: &InputFile| match &file.contents {
            Contents::Text(text) => text.observe(is_surveyed, &options),
            Contents::Binary { .. } => Ok(Vec::new()),
        };
        let observed = parallel::map(Settings::default().thread_count()?, files.iter(), observe)?;
        let mut catalog = Catalog::default();
        let mut places = Vec::new();
        for (InputFile { listed, contents }, observed) in files.iter().zip(observed) {
            let names = match contents {
                Contents::Text(_) => observed.iter().map(|(name, _)| name.as_str()).collect(),
                Contents::Binary { schema, .. } => names::of_fields(schema.fields()),
            };
            let own = catalog.place(&names, &options);
            let partition = catalog.place(
                &listed.partition.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>(),
                &options,
            );
            let name = file_name(&listed.path);
            match contents {
                Contents::Text(_) => own
                    .iter()
                    .zip(&observed)
                    .for_each(|(&entry, (_, guess))| catalog.entries[entry].guess.merge(guess)),
                Contents::Binary { schema, .. } => {
                    own.iter().zip(schema.fields()).for_each(|(&entry, field)| {
                        catalog.entries[entry].add_stored_type(field.data_type(), &name)
                    })
                }
            }
            for (&entry, (column, value)) in
                partition.iter().zip(&listed.partition).filter(|(entry, _)| !own.contains(entry))
            {
                catalog.entries[entry].guess.observe(Cell::plain(value), &options, || {
                    format!("{name}: column {}", quote(column))
                });
            }
            places.push(FileColumns {
                names: names.into_iter().map(str::to_owned).collect(),
                own,
                partition,
            });
        }
        Ok(Self { files, options, catalog, places, is_surveyed, revised: Mutex::default() })
    }

    fn with_catalog(&self, catalog: Catalog) -> Self {
        Self {
            files: Arc::clone(&self.files),
            options: Arc::clone(&self.options),
            catalog,
            places: self.places.clone(),
            is_surveyed: self.is_surveyed,
            revised: Mutex::default(),
        }
    }

    fn with_given_types(&self) -> Result<Self> {
        let mut catalog = self.catalog.clone();
        let schema =
            self.options.schema.iter().flat_map(|schema| schema.fields()).map(AsRef::as_ref);
        schema.chain(&self.options.types).try_for_each(|field| catalog.give_type(field))?;
        Ok(self.with_catalog(catalog))
    }

    fn could_learn(&self) -> bool {
        let has_late_keys =
            |file: &InputFile| matches!(&file.contents, Contents::Text(text) if text.is_json());
        !self.is_surveyed
            && (self.files.iter().any(has_late_keys)
                || self.catalog.entries.iter().any(|entry| entry.guess.is_undecided()))
    }

    fn survey(&self) -> Result<Self> {
        let mut surveyed =
            Self::catalogued(Arc::clone(&self.files), Arc::clone(&self.options), true)?
                .with_given_types()?;
        self.catalog.given_types().for_each(|field| surveyed.catalog.suggest_type(&field));
        Ok(surveyed)
    }

    /// Records what a value that did not fit has shown, for the next attempt.
    fn learn(&self, entry: usize, guess: &Guess) {
        parallel::lock(&self.revised).get_or_insert_with(|| self.catalog.clone()).entries[entry]
            .guess
            .merge(guess);
    }

    fn tasks<'a>(
        &'a self,
        index: usize,
        request: &Request,
        readings: &Arc<[Reading]>,
    ) -> Result<Tasks<'a>> {
        let (InputFile { listed, contents }, columns) = (&self.files[index], &self.places[index]);
        let position = |entry: usize| columns.own.iter().position(|&own| own == entry);
        let mut decoded: Vec<usize> =
            request.columns.iter().filter_map(|&entry| position(entry)).collect();
        decoded.sort_unstable();
        let mut wanted: Vec<(usize, usize)> =
            decoded.iter().map(|&position| (position, columns.own[position])).collect();
        let mut origins = Vec::new();
        for (&entry, reading) in request.columns.iter().zip(readings.iter()) {
            let name = &self.catalog.entries[entry].name;
            origins.push(
                match (
                    wanted.iter().position(|wanted| wanted.1 == entry),
                    columns.partition.iter().position(|&own| own == entry),
                    contents,
                ) {
                    (Some(decoded), ..) => Origin::Decoded(decoded),
                    (_, Some(folder), _) => Origin::Constant(
                        text::convert_one(&listed.partition[folder].1, reading, &self.options)
                            .map_err(|error| {
                                error.within(format_args!("column {}", quote(name)))
                            })?,
                    ),
                    // A key that the sample lacks may still come later.
                    (.., Contents::Text(text)) if text.is_json() => {
                        wanted.push((usize::MAX, entry));
                        Origin::Decoded(wanted.len() - 1)
                    }
                    _ if columns.own.is_empty() => return Ok(Box::new(std::iter::empty())),
                    _ => {
                        return Err(error!(
                            Data,
                            "the column {}, which other files have, is missing",
                            quote(name)
                        ));
                    }
                },
            );
        }
        let tasks = match contents {
            Contents::Text(text) => {
                let column = |&(position, entry): &(usize, usize)| text::Wanted {
                    position,
                    name: columns
                        .names
                        .get(position)
                        .unwrap_or(&self.catalog.entries[entry].name)
                        .clone(),
                    reading: readings[request
                        .columns
                        .iter()
                        .position(|&asked| asked == entry)
                        .unwrap_or_default()]
                    .clone(),
                };
                let asked = wanted.iter().map(column).collect();
                text.tasks(asked, &self.options, move |Misfit { column, guess }| {
                    self.learn(wanted[column].1, &guess)
                })?
            }
            Contents::Binary { format, schema, .. } => {
                let scan = BinaryScan {
                    path: &listed.path,
                    size: listed.size,
                    schema,
                    columns: decoded,
                    sole_key: request.sole_key.and_then(position),
                };
                if *format == Format::Parquet {
                    scan.parquet_tasks()?
                } else {
                    scan.arrow_tasks(*format, request.task_rows)?
                }
            }
        };
        let (origins, readings): (Arc<[Origin]>, _) = (origins.into(), Arc::clone(readings));
        Ok(Box::new(tasks.map(move |task| {
            let (Task { weight, read }, origins, readings) =
                (task?, Arc::clone(&origins), Arc::clone(&readings));
            Ok(Task::new(weight, move |sink| {
                read(&mut |batch| sink(arrange(&batch, &origins, &readings).in_file(&listed.path)?))
            }))
        })))
    }
}

/// One file's columns in the order and the types of the whole input.
fn arrange(batch: &Batch, origins: &[Origin], readings: &[Reading]) -> Result<Batch> {
    let column = |(origin, reading): (&Origin, &Reading)| match origin {
        Origin::Decoded(index)
            if plain_type(batch.columns[*index].data_type()) == reading.data_type =>
        {
            Ok(Arc::clone(&batch.columns[*index]))
        }
        Origin::Decoded(index) => coerce(&batch.columns[*index], &reading.data_type),
        Origin::Constant(value) => Ok(take(value, &UInt32Array::from_value(0, batch.rows), None)?),
    };
    Ok(Batch {
        columns: origins.iter().zip(readings).map(column).collect::<Result<_>>()?,
        rows: batch.rows,
    })
}

impl Source for FileSource {
    fn columns(&self) -> Vec<SourceColumn> {
        self.catalog.entries.iter().map(|entry| entry.column(&self.options)).collect()
    }

    fn scan(&self, request: Request) -> Result<Scan<'_>> {
        let entries = request.columns.iter().map(|&entry| &self.catalog.entries[entry]);
        let readings: Arc<[Reading]> = entries
            .map(|entry| entry.check().map(|()| entry.reading(&self.options)))
            .collect::<Result<_>>()?;
        let tasks = self.files.iter().enumerate().flat_map(move |(index, file)| {
            self.tasks(index, &request, &readings)
                .in_file(&file.listed.path)
                .unwrap_or_else(|error| Box::new(std::iter::once(Err(error))))
        });
        Ok(Scan {
            tasks: Box::new(tasks),
            weight: Some(self.files.iter().map(|file| file.listed.size).sum()),
        })
    }

    fn widened(&self) -> Option<Arc<dyn Source>> {
        let revised = parallel::lock(&self.revised).clone()?;
        let differs = revised
            .entries
            .iter()
            .zip(&self.catalog.entries)
            .any(|(new, old)| !new.reading(&self.options).is_same(&old.reading(&self.options)));
        differs.then(|| Arc::new(self.with_catalog(revised)) as _)
    }

    fn surveyed(&self) -> Result<Option<Arc<dyn Source>>> {
        self.could_learn().then(|| Ok(Arc::new(self.survey()?) as _)).transpose()
    }

    fn with_types(&self, types: &[Field]) -> Option<Arc<dyn Source>> {
        let mut catalog = self.catalog.clone();
        types.iter().for_each(|field| catalog.suggest_type(field));
        Some(Arc::new(self.with_catalog(catalog)))
    }

    fn has_names(&self) -> bool {
        !self.options.no_header || self.options.schema.is_some()
    }

    fn contributions(&self, threads: usize) -> Result<Vec<Contribution>> {
        let has_rows = |file: &&InputFile| match &file.contents {
            Contents::Text(text) => text.has_rows(),
            Contents::Binary { is_empty, .. } => !is_empty,
        };
        parallel::map(threads, self.files.iter().filter(has_rows), |file| identify(&file.listed))
    }
}
