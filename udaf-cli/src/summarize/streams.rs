//! Standard input and output. The readers and writers need files, so each passes through one.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

const STANDARD: &str = "-";

/// Copies to standard output. A reader that has gone away is no failure.
pub fn print(mut bytes: impl Read) -> io::Result<()> {
    let mut output = io::stdout().lock();
    match io::copy(&mut bytes, &mut output).and_then(|_| output.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error),
        _ => Ok(()),
    }
}

pub(super) fn is_standard(path: &Path) -> bool {
    path == Path::new(STANDARD)
}

pub(super) struct Streams(TempDir);

impl Streams {
    pub(super) fn new() -> io::Result<Self> {
        TempDir::with_prefix("udaf").map(Self)
    }

    pub(super) fn folder(&self) -> &Path {
        self.0.path()
    }

    pub(super) fn read_input(&self, format: &str) -> io::Result<PathBuf> {
        let path = self.folder().join("stdin").with_extension(format);
        io::copy(&mut io::stdin().lock(), &mut File::create(&path)?).map(|_| path)
    }

    pub(super) fn output(&self, format: &str) -> PathBuf {
        self.folder().join("stdout").with_extension(format)
    }

    /// A message without the folder, which is gone when it is read.
    pub(super) fn hide(&self, message: &str) -> String {
        message.replace(&self.folder().join("").display().to_string(), "")
    }
}
