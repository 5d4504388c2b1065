//! Each law, as pairs of ways to reach what must be one result.

use std::ops::Range;

use self::Way::{
    Batched, Earlier, Finished, InWindows, Merged, OverDistinct, Reduced, Retracted, Stored,
    Upgraded, Zero,
};
use crate::bound::BoundAggregate;

/// Some consecutive rows of a case.
pub(super) type Part = Range<usize>;
pub(super) type Pair = [Way; 2];

pub(super) struct Law {
    pub(super) name: &'static str,
    applies: fn(&BoundAggregate) -> bool,
    pub(super) pairs: fn([Part; 3]) -> Vec<Pair>,
}

/// A way to make a buffer.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Way {
    Zero,
    /// The zero of the aggregate that windows run.
    InWindows,
    /// By the aggregate that takes each different one of these rows once.
    OverDistinct(Part),
    /// By an earlier version.
    Earlier(Part),
    /// That, upgraded.
    Upgraded(Part),
    /// By the row reduce, however many rows there are.
    Reduced(Box<Self>, Part),
    /// By the batch reduce, however few.
    Batched(Box<Self>, Part),
    Retracted(Box<Self>, Part),
    Merged(Box<Self>, Box<Self>),
    Finished(Box<Self>),
    Stored(Box<Self>),
}

pub(super) fn fold(rows: &Part) -> Way {
    Zero.then(rows)
}

/// One pass over these parts and any between them.
pub(super) fn through(first: &Part, last: &Part) -> Way {
    fold(&(first.start..last.end))
}

impl Way {
    /// The rows that have gone into it. They are consecutive, though merges may have swapped them.
    pub(super) fn rows(&self) -> Part {
        let both = |left: Part, right: Part| match (left.is_empty(), right.is_empty()) {
            (true, _) => right,
            (_, true) => left,
            _ => left.start.min(right.start)..left.end.max(right.end),
        };
        match self {
            Zero | InWindows => 0..0,
            OverDistinct(rows) | Earlier(rows) | Upgraded(rows) => rows.clone(),
            Reduced(before, rows) | Batched(before, rows) => both(before.rows(), rows.clone()),
            Retracted(before, rows) => rows.end..before.rows().end.max(rows.end),
            Merged(left, right) => both(left.rows(), right.rows()),
            Finished(before) | Stored(before) => before.rows(),
        }
    }

    fn then(self, rows: &Part) -> Self {
        Reduced(Box::new(self), rows.clone())
    }

    fn batched(self, rows: &Part) -> Self {
        Batched(Box::new(self), rows.clone())
    }

    fn without(self, rows: &Part) -> Self {
        Retracted(Box::new(self), rows.clone())
    }

    pub(super) fn merge(self, other: Self) -> Self {
        Merged(Box::new(self), Box::new(other))
    }

    pub(super) fn finished(self) -> Self {
        Finished(Box::new(self))
    }

    fn stored(self) -> Self {
        Stored(Box::new(self))
    }
}

pub(super) fn laws_of(call: &BoundAggregate) -> impl Iterator<Item = &'static Law> {
    LAWS.into_iter().filter(|law| (law.applies)(call))
}

/// Whether a wrong merge is what breaks the law of this name.
pub(super) fn is_of_merge(name: &str) -> bool {
    let has_merge = |law: &Law| {
        (law.pairs)(Default::default()).as_flattened().iter().any(|way| matches!(way, Merged(..)))
    };
    LAWS.into_iter().any(|law| law.name == name && has_merge(law))
}

fn merges(call: &BoundAggregate) -> bool {
    !call.signature().lacks_merge
}

pub(super) static SPLIT: Law = Law {
    name: "every split equals the sequential fold",
    applies: merges,
    pairs: |[a, b, c]| {
        vec![
            [through(&a, &b), fold(&a).merge(fold(&b))],
            [through(&a, &c), fold(&a).merge(fold(&b)).merge(fold(&c))],
        ]
    },
};

pub(super) static RETRACT: Law = Law {
    name: "retract undoes reduce",
    applies: |call| call.signature().retracts,
    pairs: |[a, b, c]| {
        vec![
            [fold(&b), through(&a, &b).without(&a)],
            [fold(&b).then(&c), through(&a, &b).finished().without(&a).then(&c)],
        ]
    },
};

pub(super) static WINDOWS: Law = Law {
    name: "windows give the same results",
    applies: |call| call.in_windows.is_some(),
    pairs: |[a, b, c]| {
        let both = InWindows.then(&(a.start..b.end));
        vec![
            [through(&a, &b), both.clone()],
            [fold(&b).then(&c), both.finished().without(&a).then(&c)],
        ]
    },
};

/// No law: only where it holds is the upgrade checked.
pub(super) static SAME_AS_EARLIER: Law = Law {
    name: "an earlier version gives the same results",
    applies: |_| true,
    pairs: |[a, _, c]| vec![[through(&a, &c), Earlier(a.start..c.end)]],
};

pub(super) static UPGRADE: Law = Law {
    name: "an upgraded buffer behaves like a new one",
    applies: |_| true,
    pairs: |[a, b, _]| {
        vec![[fold(&a), Upgraded(a.clone())], [through(&a, &b), Upgraded(a.clone()).then(&b)]]
    },
};

static LAWS: [&Law; 12] = [
    &Law {
        name: "finish can be repeated",
        applies: |_| true,
        pairs: |[a, b, _]| {
            vec![[fold(&a), fold(&a).finished()], [fold(&a).then(&b), fold(&a).finished().then(&b)]]
        },
    },
    &Law {
        name: "the encoding round-trips",
        applies: |_| true,
        pairs: |[a, b, _]| {
            vec![[fold(&a), fold(&a).stored()], [fold(&a).then(&b), fold(&a).stored().then(&b)]]
        },
    },
    &Law {
        name: "zero is an identity",
        applies: merges,
        pairs: |[a, ..]| vec![[fold(&a), fold(&a).merge(Zero)], [fold(&a), Zero.merge(fold(&a))]],
    },
    &Law {
        name: "merge is commutative",
        applies: |call| merges(call) && !call.signature().ordered,
        pairs: |[a, b, _]| vec![[fold(&a).merge(fold(&b)), fold(&b).merge(fold(&a))]],
    },
    &Law {
        name: "merge is associative",
        applies: merges,
        pairs: |[a, b, c]| {
            vec![[
                fold(&a).merge(fold(&b)).merge(fold(&c)),
                fold(&a).merge(fold(&b).merge(fold(&c))),
            ]]
        },
    },
    &SPLIT,
    &Law {
        name: "reduce works after merge",
        applies: merges,
        pairs: |[a, b, c]| vec![[through(&a, &c), fold(&a).merge(fold(&b)).then(&c)]],
    },
    &RETRACT,
    &WINDOWS,
    &Law {
        name: "distinct rows give the same result",
        applies: |call| call.over_distinct.is_some(),
        pairs: |[a, _, c]| vec![[through(&a, &c), OverDistinct(a.start..c.end)]],
    },
    &Law {
        name: "a batch equals its rows",
        applies: |call| call.kernel.has_batch_reduce,
        pairs: |[a, b, c]| {
            vec![
                [through(&a, &c), Zero.batched(&(a.start..c.end))],
                [through(&a, &c), fold(&a).batched(&b).then(&c)],
            ]
        },
    },
    &Law {
        name: "a batch equals its rows",
        applies: |call| merges(call) && call.kernel.has_batch_reduce,
        pairs: |[a, b, c]| {
            vec![[through(&a, &c), Zero.batched(&a).merge(Zero.batched(&b)).batched(&c)]]
        },
    },
];
