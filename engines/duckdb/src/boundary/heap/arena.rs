//! The buffers that one thread has made for one call, up to its first result.
//!
//! An arena goes when DuckDB has freed all its groups. One that has been idle for longer than it was
//! busy is probably of a query that has ended, but may be of a result that is being read slowly. So
//! it is moved to a file, and comes back if it is asked for.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockWriteGuard, Weak};
use std::time::{Duration, Instant};

use udaf::Result;
use udaf::engine::{BoundAggregate, error};

use super::parking::{self, Parked};
use super::ropes::{Ropes, Share};
use crate::boundary::lock;

const LEAST_IDLE: Duration = Duration::from_millis(20);
const MOST_GROUPS: u32 = 1 << 31;

static ARENAS: Mutex<BTreeMap<usize, Arc<Arena>>> = Mutex::new(BTreeMap::new());

thread_local! {
    /// The arenas that this thread may still add to.
    static OPEN: RefCell<Vec<Weak<Arena>>> = const { RefCell::new(Vec::new()) };
}

#[derive(Clone, Copy)]
pub(super) struct Place {
    pub(super) arena: usize,
    pub(super) index: u32,
}

impl Place {
    pub(super) fn is_beside(&self, other: &Self) -> bool {
        self.arena == other.arena
    }
}

pub(super) fn indexes(places: &[Place]) -> Vec<u32> {
    places.iter().map(|own| own.index).collect()
}

/// A thread that takes both its locks takes `status` first.
pub(super) struct Arena {
    id: usize,
    /// The overload whose buffers it holds.
    pub(super) owner: usize,
    pub(super) call: Arc<BoundAggregate>,
    made: Instant,
    status: Mutex<Status>,
    ropes: RwLock<Ropes>,
}

impl Arena {
    pub(super) fn write(&self) -> RwLockWriteGuard<'_, Ropes> {
        self.ropes.write().unwrap_or_else(PoisonError::into_inner)
    }

    /// The threads of a window all read the same groups, and seldom have to wait.
    pub(super) fn share(&self, groups: &[u32], shares: &mut Vec<Share>) -> Result<()> {
        let ropes = self.ropes.read().unwrap_or_else(PoisonError::into_inner);
        if !ropes.has_waiting_rows(groups) && ropes.too_large_to_copy(groups).is_empty() {
            return ropes.share(groups, shares);
        }
        drop(ropes);
        let mut ropes = self.write();
        ropes.catch_up(groups)?;
        ropes.too_large_to_copy(groups).into_iter().try_for_each(|group| ropes.close(group))?;
        RwLockWriteGuard::downgrade(ropes).share(groups, shares)
    }
}

struct Status {
    parked: Option<Parked>,
    added: u32,
    freed: u32,
    visits: usize,
    is_sealed: bool,
    used: Instant,
}

/// Keeps the arenas that a callback has used in memory, until it is dropped.
#[derive(Default)]
pub(super) struct Visit(Vec<Arc<Arena>>);

impl Visit {
    pub(super) fn arena(&mut self, id: usize) -> Result<&Arena> {
        if let Some(at) = self.0.iter().position(|own| own.id == id) {
            return Ok(&self.0[at]);
        }
        let arena = lock(&ARENAS).get(&id).cloned().ok_or_else(|| {
            error!(Memory, "its groups were dropped, as the result lay unread while many others were abandoned; run the query again")
        })?;
        let mut status = lock(&arena.status);
        if let Some(parked) = &status.parked {
            *arena.write() = parked.read(&arena.call)?;
            status.parked = None;
        }
        status.visits += 1;
        drop(status);
        Ok(self.0.push_mut(arena))
    }

    /// `work` is given what adds an empty group to this thread's arena for the call.
    pub(super) fn add(
        &mut self,
        owner: usize,
        call: &Arc<BoundAggregate>,
        work: impl FnOnce(&mut dyn FnMut() -> Place),
    ) -> Result<()> {
        loop {
            let arena = open_arena(owner, call);
            let mut status = lock(&arena.status);
            // Another thread may have sealed it since.
            status.is_sealed |= status.added > MOST_GROUPS;
            if !status.is_sealed {
                work(&mut || {
                    status.added += 1;
                    Place { arena: arena.id, index: status.added - 1 }
                });
                drop(status);
                return self.arena(arena.id).map(drop);
            }
        }
    }

    /// Keeps the groups of later queries out of these arenas, so that they can fall idle.
    pub(super) fn seal(self) {
        self.0.iter().for_each(|own| lock(&own.status).is_sealed = true);
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        for arena in &self.0 {
            let mut status = lock(&arena.status);
            (status.visits, status.used) = (status.visits - 1, Instant::now());
        }
    }
}

fn open_arena(owner: usize, call: &Arc<BoundAggregate>) -> Arc<Arena> {
    static LAST_ID: AtomicUsize = AtomicUsize::new(0);
    let is_open = |own: &Arc<Arena>| !lock(&own.status).is_sealed;
    let is_wanted = |own: &Arc<Arena>| Arc::ptr_eq(&own.call, call) && is_open(own);
    if let Some(found) =
        OPEN.with_borrow(|open| open.iter().filter_map(Weak::upgrade).find(is_wanted))
    {
        return found;
    }
    park_idle();
    let (id, now) = (LAST_ID.fetch_add(1, Relaxed) + 1, Instant::now());
    let status =
        Status { parked: None, added: 0, freed: 0, visits: 0, is_sealed: false, used: now };
    let (status, ropes) = (status.into(), Ropes::new(call).into());
    let arena = Arc::new(Arena { id, owner, call: Arc::clone(call), made: now, status, ropes });
    lock(&ARENAS).insert(id, Arc::clone(&arena));
    OPEN.with_borrow_mut(|open| {
        open.retain(|own| own.upgrade().is_some_and(|own| is_open(&own)));
        open.push(Arc::downgrade(&arena));
    });
    arena
}

fn park_idle() {
    static LAST_ROUND: Mutex<Option<Instant>> = Mutex::new(None);
    let Ok(mut last) = LAST_ROUND.try_lock() else { return };
    if last.is_some_and(|last| last.elapsed() < LEAST_IDLE) {
        return;
    }
    let (all, mut round): (Vec<_>, _) =
        (lock(&ARENAS).values().cloned().collect(), parking::Round::default());
    for arena in all {
        let Ok(mut status) = arena.status.try_lock() else { continue };
        let is_idle = status.used.elapsed() > LEAST_IDLE.max(2 * (status.used - arena.made));
        if status.parked.is_some() || status.visits > 0 || !is_idle {
            continue;
        }
        // What cannot be written stays in memory, and is tried again much later.
        let mut ropes = arena.write();
        match round.park(&mut ropes) {
            Ok(parked) => {
                (status.parked, status.is_sealed) = (Some(parked), true);
                *ropes = Ropes::new(&arena.call);
            }
            Err(_) => status.used = Instant::now(),
        }
    }
    if round.has_started_a_file() {
        discard(|own| {
            own.status
                .try_lock()
                .is_ok_and(|own| own.parked.as_ref().is_some_and(Parked::is_expired))
        });
    }
    *last = Some(Instant::now());
}

pub(super) fn discard(is_gone: impl Fn(&Arena) -> bool) {
    let gone: Vec<_> = lock(&ARENAS).extract_if(.., |_, own| is_gone(own)).collect();
    // The buffers' own destructors run with no lock held.
    drop(gone);
}

pub(super) fn free(places: &[Place]) {
    for run in places.chunk_by(Place::is_beside) {
        let Some(arena) = lock(&ARENAS).get(&run[0].arena).cloned() else { continue };
        let mut status = lock(&arena.status);
        status.freed += run.len() as u32;
        let is_empty = status.freed == status.added;
        // A group that is in a file stays there, and goes with its arena.
        let freed =
            (!is_empty && status.parked.is_none()).then(|| arena.write().take(&indexes(run)));
        status.is_sealed |= is_empty;
        drop((status, freed));
        if is_empty {
            lock(&ARENAS).remove(&arena.id);
        }
    }
}
