//! Running out of memory. Rust aborts when it does, and the server takes that for a crash of its own,
//! on which it ends every session.

use std::ffi::c_int;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use pgrx::{PgLogLevel, PgSqlErrorCode};
use udaf::Result;
use udaf::engine::error;

/// For a batch of rows, and for the first growth of its buffers.
const SPARE_BYTES: usize = 8 << 20;

static IS_CALLED: AtomicBool = AtomicBool::new(false);
static HAS_ABORTED: AtomicBool = AtomicBool::new(false);
static EARLIER_ACTION: OnceLock<libc::sigaction> = OnceLock::new();

/// An error unless this much more could be had. Nothing is touched, so it costs no memory.
pub(super) fn require(bytes: usize) -> Result<()> {
    let mut trial = Vec::<u8>::new();
    let outcome = trial.try_reserve_exact(bytes + SPARE_BYTES);
    std::hint::black_box(trial);
    outcome.map_err(|_| {
        error!(Memory, "out of memory: its buffers need {} MB more", bytes.div_ceil(1 << 20))
    })
}

/// While this lives, an abort ends this session alone. It is for what `require` could not foresee.
pub(super) struct Called(bool);

impl Called {
    #[inline]
    pub(super) fn new() -> Self {
        EARLIER_ACTION.get_or_init(catch_aborts);
        let outer = Self(IS_CALLED.load(Relaxed));
        IS_CALLED.store(true, Relaxed);
        outer
    }
}

impl Drop for Called {
    #[inline]
    fn drop(&mut self) {
        IS_CALLED.store(self.0, Relaxed);
    }
}

/// If so, a buffer may be half changed, and none may be dropped.
pub(super) fn has_aborted() -> bool {
    HAS_ABORTED.load(Relaxed)
}

#[cold]
fn catch_aborts() -> libc::sigaction {
    // SAFETY: zeros are an action with no flags, and the handler has the type that this means.
    unsafe {
        let [mut own, mut earlier]: [libc::sigaction; 2] = std::mem::zeroed();
        own.sa_sigaction = on_abort as extern "C" fn(c_int) as usize;
        libc::sigaction(libc::SIGABRT, &raw const own, &raw mut earlier);
        earlier
    }
}

extern "C" fn on_abort(signal: c_int) {
    // SAFETY: the earlier action was the process's own. The signal is raised by `abort` on this
    // thread, so it has interrupted nothing of the server's, which may be called.
    unsafe {
        if let Some(earlier) = EARLIER_ACTION.get() {
            libc::sigaction(signal, earlier, std::ptr::null_mut());
        }
        if IS_CALLED.load(Relaxed) {
            HAS_ABORTED.store(true, Relaxed);
            let message = c"a function has aborted, probably since it is out of memory";
            super::report(
                PgLogLevel::FATAL,
                PgSqlErrorCode::ERRCODE_OUT_OF_MEMORY,
                message.as_ptr(),
            );
        }
        libc::raise(signal);
    }
}
