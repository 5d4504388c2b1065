//! How a file is known again, so that it does not go into a state twice.

use std::fs::File;
use std::hash::Hasher;
use std::io::{BufRead, BufReader};

use twox_hash::XxHash64;
use udaf_core::Result;

use super::listing::Listed;
use crate::contribution::Contribution;
use crate::place::InFile;

/// A file is known by its contents and its partition, so that a copy under another name is a repeat too.
pub(super) fn identify(listed: &Listed) -> Result<Contribution> {
    let mut hasher = XxHash64::with_seed(0);
    listed.partition.iter().for_each(|(name, value)| {
        hasher.write(format!("{name}={}/", value.as_deref().unwrap_or_default()).as_bytes())
    });
    let mut file =
        BufReader::with_capacity(1 << 18, File::open(&listed.path).in_file(&listed.path)?);
    while let bytes @ [_, ..] = file.fill_buf().in_file(&listed.path)? {
        hasher.write(bytes);
        let length = bytes.len();
        file.consume(length);
    }
    let name = listed.path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    Ok(Contribution { name, digest: Some(format!("{:016x}-{}", hasher.finish(), listed.size)) })
}
