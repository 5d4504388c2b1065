//! Files of any formats, read as one table.

use std::path::Path;
use std::sync::{Arc, Mutex};

use arrow_schema::Field;
use udaf_core::__runtime::names::{self, quote};
use udaf_core::engine::catch_panic;
use udaf_core::{Result, error};

use super::binary::FileSummary;
use super::catalog::{Catalog, Entry};
use super::identity::Earlier;
use super::listing::{Format, Listed, format_of, list};
use super::options::{Files, TextOptions};
use super::text::{self, Cell, Guess, TextFile};
use super::{Authority, Request, Role, Scan, Source, SourceColumn, arrow, parquet};
use crate::contribution::{Contribution, Ledger};
use crate::parallel;
use crate::place::{InFile, file_name};
use crate::settings::Settings;

pub(crate) struct FileSource {
    pub(super) files: Arc<[InputFile]>,
    pub(super) options: Arc<TextOptions>,
    pub(super) catalog: Catalog,
    /// For each file, the catalog entry of each of its own columns, then of its partition columns.
    pub(super) places: Arc<[FileColumns]>,
    knowledge: Knowledge,
    /// The catalog with what scans have learnt, if they have.
    revised: Mutex<Option<Catalog>>,
}

/// What the types of text are known from. Each step costs a pass, so there are only these.
#[derive(Clone, Copy, PartialEq)]
enum Knowledge {
    Sample,
    /// Also the first chunks that did not fit.
    Misfit,
    Survey,
}

pub(super) struct InputFile {
    pub(super) listed: Listed,
    pub(super) contents: Contents,
}

pub(super) enum Contents {
    Text(TextFile),
    Binary { format: Format, layout: FileSummary },
}

pub(super) struct FileColumns {
    pub(super) names: Vec<String>,
    pub(super) own: Vec<usize>,
    pub(super) partition: Vec<usize>,
}

impl InputFile {
    pub(super) fn has_rows(&self) -> bool {
        match &self.contents {
            Contents::Text(text) => text.has_rows(),
            Contents::Binary { layout, .. } => !layout.is_empty,
        }
    }

    fn text(&self) -> Option<&TextFile> {
        if let Contents::Text(text) = &self.contents { Some(text) } else { None }
    }
}

impl FileSource {
    pub(crate) fn paths(&self) -> impl Iterator<Item = &std::path::Path> {
        self.files.iter().map(|file| file.listed.path.as_path())
    }

    pub(crate) fn open(Files { paths, text: options }: Files) -> Result<Self> {
        options.check()?;
        let open = |listed: Listed| {
            let contents =
                format_of(&listed.path, options.always_csv).and_then(|format| match format {
                    Format::Csv | Format::Tsv | Format::JsonLines => {
                        TextFile::open(&listed.path, format, &options).map(Contents::Text)
                    }
                    _ => inspect(&listed.path, format)
                        .map(|layout| Contents::Binary { format, layout }),
                });
            Ok(InputFile { contents: contents.in_file(&listed.path)?, listed })
        };
        let files =
            parallel::map(Settings::default().thread_count()?, list(&paths)?.into_iter(), open)?;
        text::check_headers(files.iter().filter_map(InputFile::text), &options)?;
        let source = Self::catalogued(files.into(), Arc::new(options), Knowledge::Sample)?;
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
        knowledge: Knowledge,
    ) -> Result<Self> {
        let threads = Settings::default().thread_count()?;
        // A survey shares out the chunks of each file, and samples share out the files.
        let whole = (knowledge == Knowledge::Survey).then_some(threads);
        let observe = |file: &InputFile| {
            file.text()
                .map_or(Ok(Vec::new()), |text| text.observe(whole, &options))
                .in_file(&file.listed.path)
        };
        let observed = parallel::map(whole.map_or(threads, |_| 1), files.iter(), observe)?;
        let mut catalog = Catalog::default();
        let mut places = Vec::new();
        for (InputFile { listed, contents }, observed) in files.iter().zip(observed) {
            let names = match contents {
                Contents::Text(_) => observed.iter().map(|(name, _)| name.as_str()).collect(),
                Contents::Binary { layout, .. } => names::of_fields(layout.schema.fields()),
            };
            let own = catalog.place(&names);
            own.iter()
                .zip(&observed)
                .for_each(|(&entry, (_, guess))| catalog.entries[entry].add_guess(guess));
            let partition = catalog
                .place(&listed.partition.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>());
            for (&entry, (column, value)) in
                partition.iter().zip(&listed.partition).filter(|(entry, _)| !own.contains(entry))
            {
                let mut guess = Guess::new(&options);
                let place = |_| format!("{}: column {}", file_name(&listed.path), quote(column));
                guess.observe([Cell::of_folder(value.as_deref())].into_iter(), &options, place);
                catalog.entries[entry].add_guess(&guess);
            }
            places.push(FileColumns {
                names: names.into_iter().map(str::to_owned).collect(),
                own,
                partition,
            });
        }
        add_stored_types(&mut catalog, &files, &places);
        // JSON Lines without rows names no columns.
        if let Some(schema) = options.schema.as_ref().filter(|_| catalog.entries.is_empty()) {
            catalog.place(&names::of_fields(schema.fields()));
        }
        Ok(Self {
            files,
            options,
            catalog,
            places: places.into(),
            knowledge,
            revised: Mutex::default(),
        })
    }

    fn with_catalog(&self, catalog: Catalog) -> Self {
        Self {
            files: Arc::clone(&self.files),
            options: Arc::clone(&self.options),
            catalog,
            places: Arc::clone(&self.places),
            knowledge: self.knowledge,
            revised: Mutex::default(),
        }
    }

    fn with_given_types(&self) -> Result<Self> {
        let mut catalog = self.catalog.clone();
        self.options.given_types().try_for_each(|field| catalog.give_type(field))?;
        Ok(self.with_catalog(catalog))
    }

    fn could_learn(&self) -> bool {
        let has_late_keys = self.files.iter().filter_map(InputFile::text).any(TextFile::is_json);
        self.knowledge != Knowledge::Survey
            && (has_late_keys || self.catalog.entries.iter().any(Entry::is_undecided))
    }

    fn survey(&self) -> Result<Self> {
        let (files, options) = (Arc::clone(&self.files), Arc::clone(&self.options));
        let mut surveyed =
            Self::catalogued(files, options, Knowledge::Survey)?.with_given_types()?;
        surveyed.catalog.inherit(&self.catalog);
        Ok(surveyed)
    }

    /// Records what a value that did not fit has shown, for the next attempt.
    pub(super) fn learn(&self, entry: usize, lesson: impl FnOnce(&mut Entry)) {
        let mut revised = parallel::lock(&self.revised);
        lesson(&mut revised.get_or_insert_with(|| self.catalog.clone()).entries[entry]);
    }
}

/// A writer that has no rows may not know the types, so its file counts only for columns that no other has.
fn add_stored_types(catalog: &mut Catalog, files: &[InputFile], places: &[FileColumns]) {
    let mut has_rows = vec![false; catalog.entries.len()];
    for (_, columns) in files.iter().zip(places).filter(|(file, _)| file.has_rows()) {
        columns.own.iter().for_each(|&entry| has_rows[entry] = true);
    }
    for (InputFile { listed, contents }, columns) in files.iter().zip(places) {
        let Contents::Binary { layout, .. } = contents else { continue };
        let name = file_name(&listed.path);
        for (&entry, field) in columns.own.iter().zip(layout.schema.fields()) {
            if !(layout.is_empty && std::mem::replace(&mut has_rows[entry], true)) {
                catalog.entries[entry].add_stored_type(field, &name);
            }
        }
        layout
            .int96_columns
            .iter()
            .for_each(|&column| catalog.entries[columns.own[column]].is_int96 = true);
    }
}

impl Source for FileSource {
    fn columns(&self) -> Vec<SourceColumn> {
        self.catalog.entries.iter().map(|entry| entry.column(&self.options)).collect()
    }

    fn scan(&self, request: Request) -> Result<Scan<'_>> {
        let reading = |(&entry, &role): (&usize, &Role)| {
            Ok((entry, self.catalog.entries[entry].checked_reading(role, &self.options)?))
        };
        let readings =
            request.columns.iter().zip(&request.roles).map(reading).collect::<Result<_>>()?;
        let row_groups = self.files.iter().map(|file| match &file.contents {
            Contents::Binary { layout, .. } => layout.row_groups.as_deref(),
            Contents::Text(_) => None,
        });
        let uncut: usize = row_groups.clone().map(|own| own.map_or(1, <[_]>::len)).sum();
        let most_parts = request.least_tasks.div_ceil(uncut.max(1));
        let cuts = parquet::Cuts { most_parts, least_rows: request.task_rows };
        let parts =
            |row_groups: &[usize]| row_groups.iter().map(|&rows| cuts.parts(rows)).sum::<usize>();
        let tasks = self.files.iter().enumerate().flat_map(move |(index, file)| {
            self.tasks(index, &request, cuts, &readings)
                .in_file(&file.listed.path)
                .unwrap_or_else(|error| Box::new(std::iter::once(Err(error))))
        });
        Ok(Scan {
            task_count: row_groups.map(|own| own.map(parts)).sum(),
            tasks: Box::new(tasks),
            weight: Some(
                self.files.iter().filter(|file| file.has_rows()).map(|file| file.listed.size).sum(),
            ),
        })
    }

    fn widened(&self) -> Result<Option<Arc<dyn Source>>> {
        let differs = |revised: &Catalog| {
            let mut pairs = revised.entries.iter().zip(&self.catalog.entries);
            pairs.any(|(new, old)| !new.reads_as(old, &self.options))
        };
        let Some(revised) = parallel::lock(&self.revised).clone().filter(differs) else {
            return Ok(None);
        };
        let widened = self.with_catalog(revised);
        Ok(Some(Arc::new(match self.knowledge {
            Knowledge::Sample => Self { knowledge: Knowledge::Misfit, ..widened },
            Knowledge::Misfit => widened.survey()?,
            Knowledge::Survey => widened,
        })))
    }

    fn surveyed(&self) -> Result<Option<Arc<dyn Source>>> {
        self.could_learn().then(|| Ok(Arc::new(self.survey()?) as _)).transpose()
    }

    fn with_types(&self, types: &[Field], authority: Authority) -> Option<Arc<dyn Source>> {
        let mut catalog = self.catalog.clone();
        types.iter().for_each(|field| catalog.suggest_type(field, authority));
        Some(Arc::new(self.with_catalog(catalog)))
    }

    fn has_names(&self) -> bool {
        !self.options.no_header || self.options.schema.is_some()
    }

    fn contributions(&self, earlier: &Ledger, threads: usize) -> Result<Vec<Contribution>> {
        let earlier = Earlier::new(earlier);
        parallel::map(threads, self.files.iter().filter(|file| file.has_rows()), |file| {
            earlier.identify(&file.listed, file.text().is_some())
        })
    }
}

fn inspect(path: &Path, format: Format) -> Result<FileSummary> {
    catch_panic(|| match format {
        Format::Parquet => parquet::inspect(path),
        _ => arrow::inspect(path, format).map(|(schema, is_empty)| FileSummary {
            schema,
            is_empty,
            int96_columns: Vec::new(),
            full_columns: Vec::new(),
            row_groups: None,
        }),
    })
}
