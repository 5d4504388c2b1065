//! A limit on processor time, so that a busy machine tries the same inputs as an idle one.

use std::time::Duration;

#[cfg(any(target_os = "linux", target_os = "macos"))]
fn now() -> Duration {
    use rustix::time::{ClockId, clock_gettime};
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
fn now() -> Duration {
    static START: std::sync::OnceLock<std::time::Instant> = std::sync::OnceLock::new();
    START.get_or_init(std::time::Instant::now).elapsed()
}

pub(super) fn timed<T>(work: impl FnOnce() -> T) -> (T, Duration) {
    let start = now();
    (work(), now().saturating_sub(start))
}

pub(super) struct Budget {
    end: Duration,
}

impl Budget {
    pub(super) fn of(time: Duration) -> Self {
        Self { end: now() + time }
    }

    fn left(&self) -> Duration {
        self.end.saturating_sub(now())
    }

    /// One of this many equal shares of what is left.
    pub(super) fn share(&self, shares: usize) -> Self {
        Self::of(self.left().div_f64(shares as f64))
    }

    pub(super) fn allows(&self, cost: Duration) -> bool {
        cost < self.left()
    }

    pub(super) fn is_spent(&self) -> bool {
        self.left().is_zero()
    }
}

pub(super) const DEFAULT_CASES: u32 = 256;
