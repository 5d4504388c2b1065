//! Each law, as pairs of ways to reach what must be one result.

use std::cell::RefCell;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_schema::Fields;

use self::Way::{Finished, Merged, Reduced, Retracted, Stored, Zero};
use super::equality::Equality;
use super::inputs::Case;
use crate::function::bound::BoundAggregate;
use crate::kernel::rows::Groups;
use crate::types::format_cell;
use crate::{Accumulator, Error, ErrorKind, Result, Signature, Value, error, value};

pub(super) struct Law {
    pub(super) name: &'static str,
    pub(super) applies: fn(&Signature) -> bool,
    /// The error is the evidence.
    pub(super) try_on: fn(&Subject, &Case) -> Result<(), String>,
}

/// A way to make a buffer.
#[derive(Clone)]
enum Way<'a> {
    Zero,
    Reduced(Box<Self>, &'a [Vec<Value>]),
    Retracted(Box<Self>, &'a [Vec<Value>]),
    Merged(Box<Self>, Box<Self>),
    Finished(Box<Self>),
    Stored(Box<Self>),
}

fn fold(rows: &[Vec<Value>]) -> Way<'_> {
    Zero.then(rows)
}

impl<'a> Way<'a> {
    fn then(self, rows: &'a [Vec<Value>]) -> Self {
        Reduced(Box::new(self), rows)
    }

    fn merge(self, other: Self) -> Self {
        Merged(Box::new(self), Box::new(other))
    }
}

pub(super) const LAWS: [Law; 8] = [
    Law {
        name: "finish can be repeated",
        applies: |_| true,
        try_on: |subject, [a, b, _]| {
            subject.compare(&fold(a), &Finished(Box::new(fold(a))))?;
            subject.compare(&fold(a).then(b), &Finished(Box::new(fold(a))).then(b))
        },
    },
    Law {
        name: "the encoding round-trips",
        applies: |_| true,
        try_on: |subject, [a, b, _]| {
            subject.compare(&fold(a), &Stored(Box::new(fold(a))))?;
            subject.compare(&fold(a).then(b), &Stored(Box::new(fold(a))).then(b))
        },
    },
    Law {
        name: "zero is an identity",
        applies: |_| true,
        try_on: |subject, [a, ..]| {
            subject
                .compare(&fold(a), &fold(a).merge(Zero))
                .and_then(|()| subject.compare(&fold(a), &Zero.merge(fold(a))))
        },
    },
    Law {
        name: "merge is commutative",
        applies: |signature| !signature.ordered,
        try_on: |subject, [a, b, _]| {
            subject.compare(&fold(a).merge(fold(b)), &fold(b).merge(fold(a)))
        },
    },
    Law {
        name: "merge is associative",
        applies: |_| true,
        try_on: |subject, [a, b, c]| {
            subject.compare(
                &fold(a).merge(fold(b)).merge(fold(c)),
                &fold(a).merge(fold(b).merge(fold(c))),
            )
        },
    },
    Law {
        name: "every split equals the sequential fold",
        applies: |_| true,
        try_on: |subject, case @ [a, b, c]| {
            subject.compare(&fold(&case[..2].concat()), &fold(a).merge(fold(b)))?;
            subject.compare(&fold(&case.concat()), &fold(a).merge(fold(b)).merge(fold(c)))
        },
    },
    Law {
        name: "reduce works after merge",
        applies: |_| true,
        try_on: |subject, case @ [a, b, c]| {
            subject.compare(&fold(&case.concat()), &fold(a).merge(fold(b)).then(c))
        },
    },
    Law {
        name: "retract undoes reduce",
        applies: |signature| signature.retracts,
        try_on: |subject, case @ [a, b, c]| {
            // Rows that are refused never enter a window.
            if subject.buffer(&fold(&case.concat())).is_err() {
                return Ok(());
            }
            let entered = case[..2].concat();
            subject.compare(&fold(b), &Retracted(Box::new(fold(&entered)), a))?;
            subject.compare(
                &fold(b).then(c),
                &Retracted(Box::new(Finished(Box::new(fold(&entered)))), a).then(c),
            )
        },
    },
];

/// One call, with the types of its rows.
pub(super) struct Subject {
    call: Arc<BoundAggregate>,
    fields: Fields,
    equality: Equality,
    /// The last error, until several rows have given a result.
    only_errors: RefCell<Result<(), Option<Error>>>,
}

impl Subject {
    pub(super) fn new(call: Arc<BoundAggregate>, fields: Fields, equality: Equality) -> Self {
        Self { call, fields, equality, only_errors: RefCell::new(Err(None)) }
    }

    pub(super) fn signature(&self) -> &Signature {
        self.call.signature()
    }

    fn columns(&self, rows: &[Vec<Value>]) -> Result<Vec<ArrayRef>> {
        let column = |index: usize| {
            value::build(
                self.fields[index].data_type(),
                &rows.iter().map(|row| &row[index]).collect::<Vec<_>>(),
            )
        };
        (0..self.fields.len()).map(column).collect()
    }

    fn buffer(&self, way: &Way<'_>) -> Result<Accumulator> {
        let mut buffer = match way {
            Zero => self.call.accumulator(),
            Reduced(before, _)
            | Retracted(before, _)
            | Merged(before, _)
            | Finished(before)
            | Stored(before) => self.buffer(before)?,
        };
        match way {
            Zero => buffer.grow(1)?,
            Reduced(_, rows) => {
                buffer.reduce(&self.columns(rows)?, Groups::Single(rows.len()), None)?
            }
            Retracted(_, rows) => buffer.retract(&self.columns(rows)?, rows.len())?,
            Merged(_, other) => buffer.absorb(self.buffer(other)?, &[0])?,
            Finished(_) => drop(buffer.finish(0..1)),
            Stored(_) => return buffer.decode(&buffer.encode(0..1)?),
        }
        Ok(buffer)
    }

    fn compare(&self, left: &Way<'_>, right: &Way<'_>) -> Result<(), String> {
        let [left_result, right_result] = [left, right].map(|way| self.buffer(way)?.finish(0..1));
        let agree = match (&left_result, &right_result) {
            (Ok(left), Ok(right)) => (self.equality)(left, right)
                .map_err(|error| format!("the equality cannot read the result: {error}"))?,
            (Err(left), Err(right)) => {
                left.kind() != ErrorKind::Panic && right.kind() != ErrorKind::Panic
            }
            _ => false,
        };
        let only_errors = &mut *self.only_errors.borrow_mut();
        match &left_result {
            Ok(_) if matches!(left, Reduced(_, [_, _, ..])) => *only_errors = Ok(()),
            Err(error) if only_errors.is_err() => *only_errors = Err(Some(error.clone())),
            _ => {}
        }
        let line = |way, result: &Result<ArrayRef>| {
            format!(
                "  {}\n    = {}",
                self.describe(way),
                result.as_ref().map_or_else(
                    |error| format!("error: {error}"),
                    |result| format_cell(result, 0)
                )
            )
        };
        if agree {
            Ok(())
        } else {
            Err(format!("{}\n{}", line(left, &left_result), line(right, &right_result)))
        }
    }

    pub(super) fn check_not_vacuous(&self) -> Result<()> {
        self.only_errors.borrow().clone().map_err(|error| match error {
            Some(error) => error!(
                Plan,
                "no input of two or more rows gave a result, so give `rows` or a `strategy` that \
                 the aggregate accepts: {error}"
            ),
            None => error!(Plan, "no input of two or more rows was tried, so ask for more `cases`"),
        })
    }

    fn describe(&self, way: &Way<'_>) -> String {
        let list = |rows: &[Vec<Value>]| {
            let columns = self.columns(rows).unwrap_or_default();
            let cell = |column: &ArrayRef, row: usize| match format_cell(column, row) {
                text if column.data_type().is_string() && column.is_valid(row) => {
                    format!("{text:?}")
                }
                text => text,
            };
            let row = |row| match columns
                .iter()
                .map(|column| cell(column, row))
                .collect::<Vec<_>>()
                .as_slice()
            {
                [only] => only.clone(),
                cells => format!("({})", cells.join(", ")),
            };
            format!("[{}]", (0..rows.len()).map(row).collect::<Vec<_>>().join(", "))
        };
        match way {
            Zero => "zero".to_owned(),
            Reduced(before, rows) if matches!(**before, Zero) => list(rows),
            Reduced(before, rows) => format!("reduce({}, {})", self.describe(before), list(rows)),
            Retracted(before, rows) => {
                format!("retract({}, {})", self.describe(before), list(rows))
            }
            Merged(left, right) => {
                format!("merge({}, {})", self.describe(left), self.describe(right))
            }
            Finished(before) => format!("after_finish({})", self.describe(before)),
            Stored(before) => format!("decode(encode({}))", self.describe(before)),
        }
    }
}
