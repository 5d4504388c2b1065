//! A file that is being written, and is not left behind however its writer ends.
//!
//! On Linux it has no name until it is complete. Elsewhere, and on file systems that cannot do
//! that, it has a hidden name and is locked: one that nobody has locked has lost its writer.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use tempfile::{Builder, NamedTempFile, TempPath};

const PREFIX: &str = ".udaf-";
const SUFFIX: &str = ".tmp";
const RANDOM_BYTES: usize = 6;

pub(super) struct Draft {
    pub(super) file: File,
    name: Option<TempPath>,
}

fn hidden<T>(
    folder: &Path,
    make: impl FnMut(&Path) -> io::Result<T>,
) -> io::Result<NamedTempFile<T>> {
    Builder::new().prefix(PREFIX).rand_bytes(RANDOM_BYTES).suffix(SUFFIX).make_in(folder, make)
}

/// Nothing depends on this, so what cannot be removed is left.
fn remove_abandoned(folder: &Path) {
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        let name = entry.file_name();
        let random = name.to_str().and_then(|name| name.strip_prefix(PREFIX)?.strip_suffix(SUFFIX));
        if random.is_some_and(|random| random.len() == RANDOM_BYTES)
            && entry.file_type().is_ok_and(|kind| kind.is_file())
            && let Ok(file) = File::open(entry.path())
            && file.try_lock_shared().is_ok()
        {
            let _ = std::fs::remove_file(entry.path());
        }
    }
}

/// Where locks fail, they fail for `remove_abandoned` too.
fn claim(file: &File) {
    let _ = file.lock();
}

impl Draft {
    pub(super) fn new(folder: &Path) -> io::Result<Self> {
        remove_abandoned(folder);
        match unnamed::create(folder).inspect(claim) {
            Some(file) => Ok(Self { file, name: None }),
            None => Self::named(folder),
        }
    }

    fn named(folder: &Path) -> io::Result<Self> {
        loop {
            let (file, name) = hidden(folder, |path| File::create_new(path))?.into_parts();
            claim(&file);
            // Until it was locked, another run could take it for abandoned.
            if name.try_exists()? {
                return Ok(Self { file, name: Some(name) });
            }
        }
    }

    /// Takes the place of a file in the same folder, atomically.
    pub(super) fn rename(self, folder: &Path, target: &Path) -> io::Result<()> {
        let name = match self.name {
            Some(name) => name,
            // A link cannot replace a file, so it has a hidden name for a moment.
            None => hidden(folder, |path| unnamed::link(&self.file, path))?.into_temp_path(),
        };
        Ok(name.persist(target)?)
    }
}

impl Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

#[cfg(target_os = "linux")]
mod unnamed {
    use std::fs::File;
    use std::os::fd::AsRawFd;
    use std::path::{Path, PathBuf};

    use rustix::fs::{AtFlags, CWD, Mode, OFlags};

    fn handle(file: &File) -> PathBuf {
        format!("/proc/self/fd/{}", file.as_raw_fd()).into()
    }

    pub(super) fn create(folder: &Path) -> Option<File> {
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        let file = File::from(rustix::fs::open(folder, flags, Mode::from_raw_mode(0o666)).ok()?);
        handle(&file).exists().then_some(file)
    }

    pub(super) fn link(file: &File, path: &Path) -> std::io::Result<()> {
        Ok(rustix::fs::linkat(CWD, handle(file), CWD, path, AtFlags::SYMLINK_FOLLOW)?)
    }
}

#[cfg(not(target_os = "linux"))]
mod unnamed {
    use std::fs::File;
    use std::path::Path;

    pub(super) fn create(_: &Path) -> Option<File> {
        None
    }

    pub(super) fn link(_: &File, _: &Path) -> std::io::Result<()> {
        Err(std::io::ErrorKind::Unsupported.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_named_draft_stays_while_its_writer_lives_and_no_longer() -> io::Result<()> {
        let folder = tempfile::tempdir()?;
        let folder = folder.path();
        let (mut live, dead) = (Draft::named(folder)?, Draft::named(folder)?);
        let abandoned = dead.name.unwrap().keep()?;
        drop(dead.file);
        std::fs::write(folder.join(".udaf-my notes.tmp"), "")?;

        drop(Draft::new(folder)?);
        assert!(!abandoned.exists());
        live.write_all(b"whole")?;
        live.rename(folder, &folder.join("out"))?;
        assert_eq!(std::fs::read(folder.join("out"))?, b"whole");
        assert_eq!(folder.read_dir()?.count(), 2);
        Ok(())
    }
}
