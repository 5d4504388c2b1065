//! A state on disk: an Arrow IPC file with a seal where Arrow's readers never look.
//!
//! ```text
//! ARROW1 | batches | end of stream | marker (8) | checksum (8) | footer | footer length (4) | ARROW1
//! ```

use std::fs::File;
use std::hash::Hasher;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::{Arc, Mutex};

use arrow_array::RecordBatch;
use arrow_ipc::writer::FileWriter;
use arrow_schema::SchemaRef;
use twox_hash::XxHash64;
use udaf_core::__runtime::names::quote;
use udaf_core::{Result, error};

use super::manifest::Manifest;
use super::parts::{Parts, Permit, SMALL_BYTES};
use super::verified::Verified;
use crate::contribution::Ledger;
use crate::ipc::{Medium, Reader};
use crate::parallel::{lock, unlock};
use crate::provenance::Provenance;
use crate::write::Replacement;

const MARKER: &[u8; 8] = b"UDAFSEAL";
const SEAL_BYTES: u64 = 16;
/// The footer's length and Arrow's magic.
const TRAILER_BYTES: usize = 10;

/// Hashes what passes through, or holds it back.
struct Sealing<W> {
    inner: W,
    hasher: XxHash64,
    held: Option<Vec<u8>>,
}

impl<W> Sealing<W> {
    fn new(inner: W) -> Self {
        Self { inner, hasher: XxHash64::with_seed(0), held: None }
    }
}

impl<W: Write> Write for Sealing<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if let Some(held) = &mut self.held {
            return held.write(bytes);
        }
        self.inner.write(bytes).inspect(|&written| self.hasher.write(&bytes[..written]))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}

fn footer_bytes(trailer: &[u8]) -> Option<u64> {
    let (length, magic) = trailer.last_chunk::<TRAILER_BYTES>()?.split_first_chunk()?;
    (magic == b"ARROW1").then(|| u64::from(u32::from_le_bytes(*length)) + TRAILER_BYTES as u64)
}

pub(crate) struct StateWriter {
    writer: Mutex<FileWriter<Sealing<Replacement>>>,
    schema: SchemaRef,
    provenance: Provenance,
}

/// How a save ended, short of failing.
pub(crate) enum Saved {
    Done,
    /// Another run has added this to the file since it was loaded.
    Overtaken(String),
}

impl Saved {
    pub(crate) fn or_refuse(self) -> Result<()> {
        match self {
            Self::Done => Ok(()),
            Self::Overtaken(name) => Err(error!(
                State,
                "another run has added {} since this state was loaded, and saving would lose it; \
                 load the state and run again",
                quote(&name)
            )),
        }
    }
}

impl StateWriter {
    pub(crate) fn create(path: &Path, schema: SchemaRef, provenance: &Provenance) -> Result<Self> {
        provenance.check_inputs(path)?;
        let file = Replacement::new(path)?;
        // It is checked again at the end. This spares the work of a run that would be refused.
        if !provenance.is_built_on(file.target()) {
            replaced(file.target(), &Manifest::of(&schema)?, provenance)?;
        }
        let writer = Mutex::new(FileWriter::try_new(Sealing::new(file), &schema)?);
        Ok(Self { writer, schema, provenance: provenance.clone() })
    }

    pub(crate) fn write(&self, batch: &RecordBatch) -> Result<()> {
        Ok(lock(&self.writer).write(batch)?)
    }

    pub(crate) fn finish(self) -> Result<Saved> {
        let mut writer = unlock(self.writer);
        writer.get_mut().held = Some(Vec::new());
        let Sealing { inner: mut file, mut hasher, held } = writer.into_inner()?;
        let ending = held.unwrap_or_default();
        let footer = footer_bytes(&ending).expect("an Arrow file ends with its footer") as usize;
        let (end_of_stream, footer) = ending.split_at(ending.len() - footer);
        [end_of_stream, MARKER, footer].into_iter().for_each(|part| hasher.write(part));
        [end_of_stream, MARKER, &hasher.finish().to_le_bytes(), footer]
            .into_iter()
            .try_for_each(|part| file.write_all(part))?;

        let (_turn, manifest) = (file.take_turn()?, Manifest::of(&self.schema)?);
        if let Some(current) = replaced(file.target(), &manifest, &self.provenance)? {
            manifest.check_covers(&current)?;
            let mut own = Ledger::default();
            own.add(&manifest.contributions)?;
            if let Some(lost) = current
                .contributions
                .into_iter()
                .find(|contribution| own.find(contribution).is_none())
            {
                return Ok(Saved::Overtaken(lost.name));
            }
        }
        if let Some(earlier) = &self.provenance.earlier {
            lock(earlier).insert(manifest.id.clone());
        }
        file.commit().map(|()| Saved::Done)
    }
}

/// The state at the target, if the new one is built on it, and so must lose nothing of it.
/// Any other state there is an error, unless it may be replaced.
fn replaced(target: &Path, new: &Manifest, provenance: &Provenance) -> Result<Option<Manifest>> {
    let current = || Manifest::of(Reader::file(verify(target)?)?.schema());
    if provenance.is_built_on(target) && target.exists() {
        return current().map(Some);
    }
    if provenance.replaces || !is_state(target) {
        return Ok(None);
    }
    let is_earlier =
        |id: &String| provenance.earlier.as_ref().is_some_and(|earlier| lock(earlier).contains(id));
    match current() {
        Ok(current) if current.id == new.id || is_earlier(&current.id) => Ok(None),
        Ok(current) if provenance.merged.contains(&current.id) => Ok(Some(current)),
        _ => Err(error!(
            State,
            "this file holds a state that was not merged in, and its groups would be lost; add to it \
             with the `update` option, or write over it with the `replacing` option"
        )),
    }
}

/// Refuses to write a result over a state.
pub(crate) fn check_not_a_state(path: &Path) -> Result<()> {
    match is_state(path) {
        true => Err(error!(
            State,
            "this file holds a state, which would be lost; write to another file"
        )),
        false => Ok(()),
    }
}

fn is_state(path: &Path) -> bool {
    // Opening anything but a plain file could block.
    path.is_file() && File::open(path).is_ok_and(|mut file| seal(&mut file).is_ok())
}

/// Where the seal starts, and its checksum.
fn seal(file: &mut File) -> Result<(u64, Vec<u8>)> {
    let size = file.seek(SeekFrom::End(0))?;
    let unsealed = || error!(State, "this is not a state file, or it is cut short or damaged");
    let trailer_start = size.checked_sub(TRAILER_BYTES as u64).ok_or_else(unsealed)?;
    let seal_start = footer_bytes(&file.read_range(trailer_start, TRAILER_BYTES)?)
        .and_then(|footer| size.checked_sub(footer + SEAL_BYTES))
        .ok_or_else(unsealed)?;
    let seal = file.read_range(seal_start, SEAL_BYTES as usize)?;
    Ok((seal_start, seal.strip_prefix(MARKER).ok_or_else(unsealed)?.to_vec()))
}

/// No byte is parsed before the checksum has vouched for it.
fn verify(path: &Path) -> Result<Verified> {
    let mut file = File::open(path)?;
    let ((seal_start, checksum), size) = (seal(&mut file)?, file.seek(SeekFrom::End(0))?);
    let mut hasher = XxHash64::with_seed(0);
    let verified = Verified::new(file, size, |start, part| {
        let within = |offset: u64| offset.saturating_sub(start).min(part.len() as u64) as usize;
        hasher.write(&part[..within(seal_start + MARKER.len() as u64)]);
        hasher.write(&part[within(seal_start + SEAL_BYTES)..]);
    })?;
    if hasher.finish().to_le_bytes() != *checksum {
        return Err(error!(State, "the state file is damaged: its checksum does not match"));
    }
    Ok(verified)
}

pub(super) fn open(path: &Path) -> Result<Parts> {
    let file = verify(path)?;
    let size = file.size()?;
    // Elsewhere a file that is open may be impossible to replace, which an update must do.
    let permit = (cfg!(unix) && size > SMALL_BYTES as u64).then(Permit::take).flatten();
    let reader = match permit {
        Some(_) => Reader::file(file)?,
        None => Reader::file(file.read_range(0, size as usize)?)?,
    };
    Parts::of_file(Arc::clone(reader.schema()), reader.of_state(), permit)
}
