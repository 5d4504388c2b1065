//! How a file is known again, so that its rows do not go into a state twice.

mod digest;
mod earlier_records;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use flate2::read::MultiGzDecoder;
use percent_encoding::percent_decode_str;
use udaf_core::Result;

use self::digest::{Beginning, Digester, Known, PlainText, preamble};
use self::earlier_records::EarlierDigests;
use super::listing::{Listed, first_bytes};
use crate::contribution::{Contents, Contribution, Ledger};
use crate::place::InFile;

const PART_BYTES: u64 = 1 << 18;

/// The files that are in the states already.
#[derive(Default)]
pub(super) struct Earlier<'a> {
    by_contents: Known<'a>,
    /// Those whose record has no [`Contents`].
    by_bytes: Known<'a>,
}

impl<'a> Earlier<'a> {
    pub(super) fn new(ledger: &'a Ledger) -> Self {
        let mut earlier = Self::default();
        for file in ledger.entries() {
            match (&file.contents, &file.digest) {
                (Some(contents), _) => earlier.by_contents.add(&contents.digest, file),
                (None, Some(digest)) => earlier.by_bytes.add(digest, file),
                (None, None) => {}
            }
        }
        earlier
    }

    /// The record of a file. An error if it is an earlier one: as it was, as a copy, or grown.
    pub(super) fn identify(&self, listed: &Listed, is_text: bool) -> Result<Contribution> {
        let path = &listed.path;
        let mut as_read = partition_of(path);
        as_read.drain(..as_read.len().saturating_sub(listed.partition.len()));
        let real = partition_of(&path.canonicalize().in_file(path)?);
        let partition = if real.ends_with(&as_read) { real } else { as_read.clone() };
        let is_packed = is_text && first_bytes(path).in_file(path)?.starts_with(&[0x1f, 0x8b]);

        let mut earlier = EarlierDigests::new(&self.by_bytes, &partition);
        let mut own = Digester::new(&preamble(&as_read), &self.by_bytes);
        let mut contents = Digester::new("", &self.by_contents);
        let EarlierDigests { packed, unpacked, plain } = &mut earlier;
        let mut text = PlainText::default();
        let mut read = || {
            let mut file: Box<dyn Read> = Box::new(File::open(path)?);
            if is_packed {
                each_part(file, |part| {
                    packed.iter_mut().chain([&mut own]).for_each(|digester| digester.write(part))
                })?;
                file = Box::new(MultiGzDecoder::new(File::open(path)?));
            }
            each_part(file, |part| {
                let raw = unpacked.iter_mut().chain((!is_packed).then_some(&mut own));
                raw.for_each(|digester| digester.write(part));
                match is_text {
                    true => text.write(part, |part| {
                        let all = plain.iter_mut().chain([&mut contents]);
                        all.for_each(|digester| digester.write(part))
                    }),
                    false => contents.write(part),
                }
            })
        };
        read().in_file(path)?;
        let digest = contents.digest();
        // An earlier copy may have had it.
        if is_text {
            let all = plain.iter_mut().chain([&mut contents]);
            all.for_each(|digester| digester.write(text.missing_break()));
        }

        let file = Contribution {
            name: path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            digest: Some(own.digest()),
            contents: Some(Contents { digest, partition }),
        };
        let by_bytes = earlier.beginnings((!as_read.is_empty()).then_some(&file.name), is_text);
        let by_contents = contents.beginnings().filter(|found| !(is_text && found.shares_no_row));
        let shared = by_contents.chain(by_bytes).find(|found| !found.file.is_apart_from(&file));
        match shared {
            Some(Beginning { file: earlier, is_whole: true, .. }) => Err(file.repeats(earlier)),
            Some(Beginning { file: earlier, .. }) => Err(file.extends(earlier)),
            None => Ok(file.clone()),
        }
    }
}

/// The `name=value` folders above a file, spelt as records have always had them.
fn partition_of(path: &Path) -> Vec<String> {
    let decode = |text: &str| {
        percent_decode_str(text).decode_utf8_lossy().replace("__HIVE_DEFAULT_PARTITION__", "")
    };
    let folders = path.parent().into_iter().flatten().map(|folder| folder.to_string_lossy());
    folders.filter(|folder| folder.contains('=')).map(|folder| decode(&folder)).collect()
}

fn each_part(mut reader: impl Read, mut take: impl FnMut(&[u8])) -> io::Result<()> {
    let mut part = Vec::new();
    while reader.by_ref().take(PART_BYTES).read_to_end(&mut part)? > 0 {
        take(&part);
        part.clear();
    }
    Ok(())
}
