//! The buffers that one thread has made for one call, up to its first result.
//!
//! An arena goes when DuckDB has freed all its groups. One that has been idle for longer than it was
//! busy is probably of a query that has ended, but may be of a result that is being read slowly. So
//! it is moved to a file, and comes back if it is asked for.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use udaf::Result;
use udaf::engine::{BoundAggregate, error};

use super::parking::{self, Parked};
use super::rope::Rope;
use crate::boundary::lock;

const LEAST_IDLE: Duration = Duration::from_millis(20);

static ARENAS: Mutex<BTreeMap<usize, Arc<Arena>>> = Mutex::new(BTreeMap::new());

thread_local! {
    /// The arenas that this thread may still add to.
    static OPEN: RefCell<Vec<Weak<Arena>>> = const { RefCell::new(Vec::new()) };
}

#[derive(Clone, Copy)]
pub(super) struct Place {
    pub(super) arena: usize,
    pub(super) index: usize,
}

/// The overload whose buffers an arena holds.
#[derive(Clone, Copy)]
pub(super) struct Owner {
    pub(super) id: usize,
    pub(super) buffer_bytes: usize,
}

pub(super) struct Arena {
    id: usize,
    pub(super) owner: Owner,
    call: Arc<BoundAggregate>,
    made: Instant,
    groups: Mutex<Groups>,
}

struct Groups {
    /// A group that is freed leaves a gap.
    ropes: Vec<Option<Rope>>,
    parked: Option<Parked>,
    live: usize,
    visits: usize,
    is_sealed: bool,
    used: Instant,
}

/// Keeps the arenas that a callback has used in memory, until it is dropped.
#[derive(Default)]
pub(super) struct Visit(Vec<Arc<Arena>>);

impl Visit {
    fn arena(&mut self, id: usize) -> Result<&Arena> {
        if let Some(at) = self.0.iter().position(|own| own.id == id) {
            return Ok(&self.0[at]);
        }
        let arena = lock(&ARENAS).get(&id).cloned().ok_or_else(|| {
            error!(Memory, "its groups were dropped, as the result lay unread while many others were abandoned; run the query again")
        })?;
        let mut groups = lock(&arena.groups);
        if let Some(parked) = &groups.parked {
            groups.ropes = parked.read(&arena.call, arena.owner.buffer_bytes)?;
            groups.parked = None;
        }
        groups.visits += 1;
        drop(groups);
        Ok(self.0.push_mut(arena))
    }

    pub(super) fn call_of(&mut self, place: Place) -> Result<Arc<BoundAggregate>> {
        Ok(Arc::clone(&self.arena(place.arena)?.call))
    }

    pub(super) fn one<T>(
        &mut self,
        place: Place,
        work: impl FnOnce(&mut Rope) -> Result<T>,
    ) -> Result<T> {
        work(lock(&self.arena(place.arena)?.groups).rope(place)?)
    }

    pub(super) fn each(
        &mut self,
        places: &[Place],
        mut work: impl FnMut(&mut Rope) -> Result<()>,
    ) -> Result<()> {
        places.chunk_by(|left, right| left.arena == right.arena).try_for_each(|run| {
            let mut groups = lock(&self.arena(run[0].arena)?.groups);
            run.iter().try_for_each(|place| work(groups.rope(*place)?))
        })
    }

    /// `work` is given what adds an empty group to this thread's arena for the call.
    pub(super) fn add(
        &mut self,
        owner: Owner,
        call: &Arc<BoundAggregate>,
        work: impl FnOnce(&mut dyn FnMut() -> Place),
    ) -> Result<()> {
        loop {
            let arena = open_arena(owner, call);
            let mut groups = lock(&arena.groups);
            // Another thread may have sealed it since.
            if !groups.is_sealed {
                work(&mut || {
                    groups.live += 1;
                    groups.ropes.push(Some(Rope::new(arena.owner.buffer_bytes)));
                    Place { arena: arena.id, index: groups.ropes.len() - 1 }
                });
                drop(groups);
                return self.arena(arena.id).map(drop);
            }
        }
    }

    /// Keeps the groups of later queries out of these arenas, so that they can fall idle.
    pub(super) fn seal(self) {
        self.0.iter().for_each(|own| lock(&own.groups).is_sealed = true);
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        for arena in &self.0 {
            let mut groups = lock(&arena.groups);
            (groups.visits, groups.used) = (groups.visits - 1, Instant::now());
        }
    }
}

impl Groups {
    fn rope(&mut self, place: Place) -> Result<&mut Rope> {
        let rope = self.ropes.get_mut(place.index).and_then(Option::as_mut);
        rope.ok_or_else(|| error!(Plan, "DuckDB has used a group that it has freed"))
    }
}

fn open_arena(owner: Owner, call: &Arc<BoundAggregate>) -> Arc<Arena> {
    static LAST_ID: AtomicUsize = AtomicUsize::new(0);
    let is_open = |own: &Arc<Arena>| !lock(&own.groups).is_sealed;
    let is_wanted = |own: &Arc<Arena>| Arc::ptr_eq(&own.call, call) && is_open(own);
    if let Some(found) =
        OPEN.with_borrow(|open| open.iter().filter_map(Weak::upgrade).find(is_wanted))
    {
        return found;
    }
    park_idle();
    let (id, now) = (LAST_ID.fetch_add(1, Relaxed) + 1, Instant::now());
    let groups =
        Groups { ropes: Vec::new(), parked: None, live: 0, visits: 0, is_sealed: false, used: now };
    let arena =
        Arc::new(Arena { id, owner, call: Arc::clone(call), made: now, groups: groups.into() });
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
        let Ok(mut groups) = arena.groups.try_lock() else { continue };
        let is_idle = groups.used.elapsed() > LEAST_IDLE.max(2 * (groups.used - arena.made));
        if groups.parked.is_some() || groups.visits > 0 || !is_idle {
            continue;
        }
        // What cannot be written stays in memory, and is tried again much later.
        match round.park(&arena.call, &groups.ropes) {
            Ok(parked) => {
                (groups.parked, groups.ropes, groups.is_sealed) = (Some(parked), Vec::new(), true)
            }
            Err(_) => groups.used = Instant::now(),
        }
    }
    if round.has_started_a_file() {
        discard(|own| {
            own.groups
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
    for run in places.chunk_by(|left, right| left.arena == right.arena) {
        let Some(arena) = lock(&ARENAS).get(&run[0].arena).cloned() else { continue };
        let mut groups = lock(&arena.groups);
        // A group that is in a file stays there, and goes with its arena.
        let freed: Vec<_> =
            run.iter().filter_map(|own| groups.ropes.get_mut(own.index)?.take()).collect();
        groups.live -= run.len();
        let is_empty = groups.live == 0;
        groups.is_sealed |= is_empty;
        drop((groups, freed));
        if is_empty {
            lock(&ARENAS).remove(&arena.id);
        }
    }
}
