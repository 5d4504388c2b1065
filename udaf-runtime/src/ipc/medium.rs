//! Bytes that any number of threads can read, each at a place of its own.

use std::fs::File;
use std::io;

use arrow_buffer::{Buffer, MutableBuffer};
use udaf_core::Result;

pub(crate) trait Medium: Send + Sync {
    fn size(&self) -> Result<u64>;

    /// The range must lie within the size.
    fn read_range(&self, start: u64, length: usize) -> Result<Buffer>;
}

impl Medium for Buffer {
    fn size(&self) -> Result<u64> {
        Ok(self.len() as u64)
    }

    fn read_range(&self, start: u64, length: usize) -> Result<Buffer> {
        Ok(self.slice_with_length(start as usize, length))
    }
}

impl Medium for File {
    fn size(&self) -> Result<u64> {
        Ok(self.metadata()?.len())
    }

    fn read_range(&self, start: u64, length: usize) -> Result<Buffer> {
        let mut buffer = MutableBuffer::from_len_zeroed(length);
        fill(self, start, &mut buffer)?;
        Ok(buffer.into())
    }
}

#[cfg(unix)]
fn fill(file: &File, start: u64, buffer: &mut [u8]) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, buffer, start)
}

#[cfg(not(unix))]
fn fill(mut file: &File, start: u64, buffer: &mut [u8]) -> io::Result<()> {
    use std::io::{Read, Seek};

    // The readers of a file share its position.
    static TURN: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let _turn = crate::parallel::lock(&TURN);
    file.seek(io::SeekFrom::Start(start))?;
    file.read_exact(buffer)
}
