//! A group's buffer as pieces in order. A large piece is shared by what it is merged into, and the
//! pieces are merged only for a result, or where that makes them much smaller.

use std::ptr::NonNull;
use std::sync::{Arc, OnceLock};

use udaf::Result;
use udaf::arrow::array::ArrayRef;
use udaf::engine::ForeignState;

/// Sharing a buffer with a smaller heap than this would cost more than copying it.
const MOST_BYTES_COPIED: usize = 256;
/// Pieces are merged on trial whenever they have grown by this factor.
const TRIAL_GROWTH: usize = 4;
/// The merged buffer is kept if it is smaller by this one.
const WORTHWHILE_SHRINKING: usize = 3;

/// A state in memory of our own. All that meet each other are of one function.
pub(super) struct Buffer(NonNull<[u64]>);

// SAFETY: buffers are `Send` and `Sync`, and one is changed only by the thread that has its group.
unsafe impl Send for Buffer {}
// SAFETY: as above.
unsafe impl Sync for Buffer {}

impl Buffer {
    /// `bytes` is the size of a state of the function.
    pub(super) fn new(bytes: usize) -> Self {
        let own = Self(Box::leak(vec![0; bytes / size_of::<u64>()].into_boxed_slice()).into());
        // SAFETY: the memory has the size of a state.
        unsafe { own.state().initialize() };
        own
    }

    pub(super) fn state(&self) -> ForeignState {
        ForeignState::at(self.0.as_ptr().cast())
    }

    fn bytes(&self) -> usize {
        self.0.len() * size_of::<u64>()
    }

    fn heap_size(&self) -> Result<usize> {
        // SAFETY: the state is initialized.
        unsafe { self.state().heap_size() }
    }

    fn merge(&mut self, source: ForeignState) -> Result<()> {
        // SAFETY: both are states of one function, and this one is in use nowhere else.
        unsafe { ForeignState::merge(&[self.state()], &[source]) }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: the memory is a leaked box, and the state in it is used no more.
        unsafe {
            ForeignState::destroy(&[self.state()]);
            drop(Box::from_raw(self.0.as_ptr()));
        }
    }
}

/// One buffer or two pieces, which never change.
pub(super) struct Piece {
    buffer: Option<Buffer>,
    halves: Option<[Arc<Piece>; 2]>,
    /// The heap of all its buffers.
    bytes: usize,
    /// That of the largest part of it that has been merged.
    merged_bytes: usize,
    /// Whether its call sorts rows, which can be folded ahead of the result.
    abridges: bool,
    abridged: OnceLock<Result<Buffer>>,
}

impl Piece {
    fn of(buffer: Buffer) -> Result<Self> {
        // SAFETY: the state is initialized.
        let call = unsafe { buffer.state().call() };
        let abridges = call.is_some_and(|call| call.abridges());
        let bytes = buffer.heap_size()?;
        Ok(Self {
            buffer: Some(buffer),
            halves: None,
            bytes,
            merged_bytes: bytes,
            abridges,
            abridged: OnceLock::new(),
        })
    }

    fn after(self: Arc<Self>, before: Option<Arc<Self>>) -> Arc<Self> {
        let Some(before) = before else { return self };
        Arc::new(Self {
            buffer: None,
            bytes: before.bytes + self.bytes,
            merged_bytes: before.merged_bytes.max(self.merged_bytes),
            abridges: self.abridges,
            abridged: OnceLock::new(),
            halves: Some([before, self]),
        })
    }

    /// With `abridge`, each piece that others share is folded once, and they all merge that.
    fn merge_into(&self, target: &mut Buffer, abridge: bool) -> Result<()> {
        let mut pending = vec![(self, false)];
        while let Some((piece, is_shared)) = pending.pop() {
            match &piece.buffer {
                _ if is_shared && abridge => {
                    target.merge(piece.abridged(target.bytes())?.state())?
                }
                Some(buffer) => target.merge(buffer.state())?,
                None => {
                    let halves = piece.halves.iter().flatten().rev();
                    pending.extend(halves.map(|own| (&**own, Arc::strong_count(own) > 1)));
                }
            }
        }
        Ok(())
    }

    fn abridged(&self, buffer_bytes: usize) -> Result<&Buffer> {
        let abridge = || {
            let (mut whole, short) = (Buffer::new(buffer_bytes), Buffer::new(buffer_bytes));
            self.merge_into(&mut whole, false)?;
            // SAFETY: both are states of one function, and are this thread's alone.
            unsafe {
                let Some(call) = whole.state().call() else { return Ok(whole) };
                match ForeignState::to_accumulator(&call, &[whole.state()])?.abridged(0..1)? {
                    Some(abridged) => short.state().merge_group(&abridged, 0).map(|()| short),
                    None => Ok(whole),
                }
            }
        };
        self.abridged.get_or_init(abridge).as_ref().map_err(Clone::clone)
    }
}

impl Drop for Piece {
    // A chain may be as long as a partition, which is too deep for the stack.
    fn drop(&mut self) {
        let mut pending: Vec<_> = self.halves.take().into_iter().flatten().collect();
        while let Some(piece) = pending.pop() {
            pending.extend(
                Arc::into_inner(piece).and_then(|mut own| own.halves.take()).into_iter().flatten(),
            );
        }
    }
}

/// The pieces, then the buffer that takes new rows.
pub(super) struct Rope {
    pieces: Option<Arc<Piece>>,
    open: Buffer,
}

/// What a rope gives to be merged into another.
pub(super) enum Share {
    /// It lasts while the rope is in memory.
    Small(ForeignState),
    Pieces(Arc<Piece>),
}

impl Rope {
    pub(super) fn new(buffer_bytes: usize) -> Self {
        Self { pieces: None, open: Buffer::new(buffer_bytes) }
    }

    pub(super) fn open(&self) -> ForeignState {
        self.open.state()
    }

    pub(super) fn is_shared(&self) -> bool {
        self.pieces.as_ref().is_some_and(|own| Arc::strong_count(own) > 1)
    }

    fn close(&mut self) -> Result<()> {
        // SAFETY: the state is initialized.
        if unsafe { !self.open().is_empty() } {
            let fresh = Buffer::new(self.open.bytes());
            let piece = Piece::of(std::mem::replace(&mut self.open, fresh))?;
            self.pieces = Some(Arc::new(piece).after(self.pieces.take()));
        }
        Ok(())
    }

    pub(super) fn share(&mut self) -> Result<Share> {
        if self.pieces.is_some() || self.open.heap_size()? > MOST_BYTES_COPIED {
            self.close()?;
        }
        Ok(self.pieces.clone().map_or(Share::Small(self.open()), Share::Pieces))
    }

    pub(super) fn append(&mut self, share: &Share) -> Result<()> {
        let other = match share {
            Share::Small(state) => return self.open.merge(*state),
            Share::Pieces(other) => Arc::clone(other),
        };
        self.close()?;
        let all = self.pieces.insert(other.after(self.pieces.clone()));
        if let Some(all) = Arc::get_mut(all)
            .filter(|all| !all.abridges && all.bytes >= TRIAL_GROWTH * all.merged_bytes)
        {
            let mut merged = Buffer::new(self.open.bytes());
            all.merge_into(&mut merged, false)?;
            let merged = Piece::of(merged)?;
            match merged.bytes * WORTHWHILE_SHRINKING <= all.bytes {
                true => *all = merged,
                false => all.merged_bytes = merged.bytes,
            }
        }
        Ok(())
    }

    /// They last while the rope is in memory and unchanged.
    pub(super) fn contents(&self) -> Contents {
        Contents {
            is_shared: self.is_shared(),
            pieces: self.pieces.clone(),
            ..Contents::of(&self.open)
        }
    }
}

pub(super) struct Contents {
    pieces: Option<Arc<Piece>>,
    is_shared: bool,
    open: ForeignState,
    buffer_bytes: usize,
}

impl Contents {
    pub(super) fn of(buffer: &Buffer) -> Self {
        Self { pieces: None, is_shared: false, open: buffer.state(), buffer_bytes: buffer.bytes() }
    }

    /// About what it takes to merge the pieces.
    pub(super) fn merged_bytes(&self) -> usize {
        self.pieces.as_ref().map_or(0, |own| own.bytes)
    }

    pub(super) fn abridges(&self) -> bool {
        self.pieces.as_ref().is_some_and(|own| own.abridges)
    }

    /// One state with all of it, and the buffer that this is in, if one had to be made.
    pub(super) fn whole(&self, abridge: bool) -> Result<(ForeignState, Option<Buffer>)> {
        let Some(pieces) = &self.pieces else { return Ok((self.open, None)) };
        let mut whole = Buffer::new(self.buffer_bytes);
        match abridge && self.is_shared {
            true => whole.merge(pieces.abridged(self.buffer_bytes)?.state())?,
            false => pieces.merge_into(&mut whole, abridge)?,
        }
        whole.merge(self.open)?;
        Ok((whole.state(), Some(whole)))
    }
}

/// One result for each.
///
/// # Safety
/// The ropes are of one function, and stay in memory and unchanged meanwhile.
pub(super) unsafe fn finish(
    batch: &[Contents],
    abridge: bool,
    of_nothing: impl FnOnce() -> Result<ArrayRef>,
) -> Result<ArrayRef> {
    let (states, made): (Vec<_>, Vec<_>) =
        batch.iter().map(|own| own.whole(abridge)).collect::<Result<_>>()?;
    // SAFETY: the states are of one function, and one that was made here is used nowhere else.
    unsafe {
        match &made[..] {
            [Some(only)] => only.state().finish_in_place(of_nothing),
            _ => ForeignState::finish(&states, of_nothing),
        }
    }
}
