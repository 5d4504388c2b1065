//! The files that a result was made from, which writing it must not harm.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use udaf_core::__runtime::names::quote;
use udaf_core::{Result, error};

use crate::place::InFile;
use crate::write::resolve;

/// What one frame reads, as absolute paths.
#[derive(Debug)]
struct Inputs {
    files: Vec<PathBuf>,
    /// The folders that were given, and those inside them that have data, since they may be links.
    folders: BTreeSet<PathBuf>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Provenance {
    inputs: Vec<Arc<Inputs>>,
    /// The state files that it is built on.
    states: BTreeSet<PathBuf>,
    /// The ids of the states that it has merged in, wherever they are stored.
    pub(crate) merged: BTreeSet<String>,
    /// The ids of the earlier states of one running aggregation.
    pub(crate) earlier: Option<Arc<Mutex<BTreeSet<String>>>>,
    /// Whether the user has allowed it to replace any state.
    pub(crate) replaces: bool,
    /// Whether it has every row and column of the inputs, and so may take the place of one.
    pub(crate) is_lossless: bool,
    /// Whether an earlier query, whose result this one reads, has dropped some.
    pub(crate) has_lost: bool,
}

/// Whether two resolved paths are one file, or would be.
pub(crate) fn is_same(left: &Path, right: &Path) -> bool {
    // Opening anything but a plain file could block.
    left == right
        || left.is_file()
            && right.is_file()
            && same_file::is_same_file(left, right).unwrap_or(false)
}

/// Whether reading a folder passes over this path inside it.
fn is_hidden(inside: &Path) -> bool {
    let is_partition = |part: &Path, name: &str| part != inside && name.contains('=');
    inside.ancestors().any(|part| {
        let name = part.file_name().unwrap_or_default().to_string_lossy();
        name.starts_with('.') || name.starts_with('_') && !is_partition(part, &name)
    })
}

impl Provenance {
    /// That of a running aggregation, each of whose states may replace its earlier ones.
    pub(crate) fn of_running(&self) -> Self {
        Self { earlier: Some(Arc::default()), ..self.clone() }
    }
    /// `files` are those that were found at the `given` paths.
    pub(crate) fn of_inputs<'a>(
        given: &[PathBuf],
        files: impl Iterator<Item = &'a Path>,
    ) -> Result<Self> {
        let absolute = |path: &Path| std::path::absolute(path).in_file(path);
        let files: Vec<PathBuf> = files.map(absolute).collect::<Result<_>>()?;
        let given = given.iter().filter(|path| path.is_dir()).map(|path| absolute(path));
        let mut folders: BTreeSet<PathBuf> = given.collect::<Result<_>>()?;
        for file in &files {
            let above = file.ancestors().skip(1);
            if let Some(depth) = above.clone().position(|folder| folders.contains(folder)) {
                folders.extend(above.take(depth).map(Path::to_owned));
            }
        }
        Ok(Self { inputs: vec![Arc::new(Inputs { files, folders })], ..Self::default() })
    }

    pub(crate) fn of_state(path: &Path) -> Result<Self> {
        Ok(Self { states: [resolve(path)?].into(), ..Self::default() })
    }

    /// That of a frame over a result.
    pub(crate) fn as_input(&self) -> Self {
        Self { has_lost: !self.is_lossless, is_lossless: false, ..self.clone() }
    }

    pub(crate) fn add(&mut self, other: &Self) {
        self.inputs.extend(other.inputs.iter().cloned());
        self.inputs.dedup_by(|later, earlier| Arc::ptr_eq(later, earlier));
        self.states.extend(other.states.iter().cloned());
        self.merged.extend(other.merged.iter().cloned());
    }

    pub(crate) fn is_built_on(&self, target: &Path) -> bool {
        self.states.iter().any(|state| is_same(state, target))
    }

    fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.inputs.iter().flat_map(|inputs| &inputs.files)
    }

    /// Refuses a target that is an input, or would be one the next time.
    pub(crate) fn check_inputs(&self, path: &Path) -> Result<()> {
        let target = resolve(path)?;
        if target.is_file() && self.files().any(|file| is_same(file, &target)) {
            if !self.is_lossless {
                return Err(error!(
                    Plan,
                    "this file is an input, and its rows would be lost; write to another file"
                ));
            }
            if self.files().count() == 1 {
                return Ok(());
            }
        }
        let mut folders = self.inputs.iter().flat_map(|inputs| &inputs.folders);
        let holds_target = |folder: &&PathBuf| {
            let real = folder.canonicalize();
            real.is_ok_and(|real| target.strip_prefix(real).is_ok_and(|inside| !is_hidden(inside)))
        };
        folders.find(holds_target).map_or(Ok(()), |folder| {
            Err(error!(
                Plan,
                "this is inside the input folder {}, and would be read as data next time; write \
                 outside it, or begin the name with `_`",
                quote(&folder.file_name().unwrap_or(folder.as_os_str()).to_string_lossy())
            ))
        })
    }

    /// Refuses also a state that the result is built on, since a result cannot be added to.
    pub(crate) fn check_output(&self, path: &Path) -> Result<()> {
        if self.is_built_on(&resolve(path)?) {
            return Err(error!(
                Plan,
                "this file is a state that the result is made from, and would be lost; write to \
                 another file"
            ));
        }
        self.check_inputs(path)
    }
}
