//! Replaces a file atomically: readers see the old one or the new one, whole.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use udaf_core::{Result, error};

use super::draft::Draft;

/// A new file beside the target, which goes away unless it is committed.
pub(crate) struct Replacement {
    file: BufWriter<Draft>,
    target: PathBuf,
}

/// Where a path leads, through any links, even if nothing is there yet.
pub(crate) fn resolve(path: &Path) -> Result<PathBuf> {
    let absolute = std::path::absolute(path)?;
    match (absolute.canonicalize(), absolute.parent(), absolute.file_name()) {
        (Ok(existing), ..) => Ok(existing),
        (_, Some(folder), Some(name)) => Ok(folder.canonicalize()?.join(name)),
        (Err(cause), ..) => Err(cause.into()),
    }
}

impl Replacement {
    pub(crate) fn new(path: &Path) -> Result<Self> {
        let target = resolve(path)?;
        let existing = target.metadata().ok();
        if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
            return Err(error!(Io, "this is not a plain file, so it cannot be replaced"));
        }
        let draft = Draft::new(folder_of(&target))?;
        existing.map_or(Ok(()), |existing| draft.file.set_permissions(existing.permissions()))?;
        Ok(Self { file: BufWriter::with_capacity(1 << 16, draft), target })
    }

    pub(crate) fn target(&self) -> &Path {
        &self.target
    }

    /// Waits until no other process is replacing a file here. The turn lasts until it is dropped.
    pub(crate) fn take_turn(&mut self) -> Result<File> {
        // The slow part of a commit is done ahead, so that turns are short.
        self.sync()?;
        // The target itself is replaced, so it cannot carry the lock.
        let folder = folder_of(&self.target);
        let turn = if cfg!(unix) {
            File::open(folder)?
        } else {
            File::options().create(true).append(true).open(folder.join(".udaf.lock"))?
        };
        turn.lock()?;
        Ok(turn)
    }

    pub(super) fn sync(&mut self) -> io::Result<()> {
        self.file.flush()?;
        self.file.get_ref().file.sync_all()
    }

    pub(crate) fn commit(mut self) -> Result<()> {
        self.sync()?;
        self.file.into_parts().0.rename(folder_of(&self.target), &self.target)?;
        if cfg!(unix) {
            File::open(folder_of(&self.target))?.sync_all()?;
        }
        Ok(())
    }
}

fn folder_of(target: &Path) -> &Path {
    target.parent().unwrap_or(target)
}

impl Write for Replacement {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
