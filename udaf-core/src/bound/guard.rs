//! Runs an author's code, and says in an error which aggregate and method it came from.

use super::{BoundAggregate, named};
use crate::author::aggregate::Methods;
use crate::panic::catch_panic;
use crate::value::collation::Collation;
use crate::{Error, ErrorKind, Result};

/// What an accumulator was doing, for messages.
#[derive(Clone, Copy)]
pub(crate) enum Step {
    Zero,
    Reduce,
    Batch,
    Retract,
    Merge,
    Finish,
    Encode,
    Clone,
    Measure,
}

impl Step {
    fn describe(self, methods: &Methods) -> String {
        let (role, method) = match self {
            Self::Zero => ("zero", methods.zero),
            Self::Reduce => ("reduce", methods.reduce),
            Self::Batch => ("batch reduce", methods.batch),
            Self::Retract => ("retract", methods.retract),
            Self::Merge => ("merge", methods.merge),
            Self::Finish => ("finish", methods.finish),
            Self::Encode => ("its buffer's encoder", ""),
            Self::Clone => ("its buffer's `clone`", ""),
            Self::Measure => ("measuring its buffer", ""),
        };
        if method.is_empty() || method == role {
            role.to_owned()
        } else {
            format!("{role} (`{method}`)")
        }
    }
}

impl BoundAggregate {
    #[inline]
    pub(crate) fn guard<T>(&self, step: Step, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.caught(work).map_err(|error| self.failed(step, error))
    }

    #[inline]
    pub(super) fn caught<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        catch_panic(|| Collation::during(self.collation, work))
    }

    #[cold]
    pub(super) fn failed(&self, step: Step, error: Error) -> Error {
        match error.kind() {
            ErrorKind::Function | ErrorKind::Panic => error.within_function(format_args!(
                "aggregate `{}` failed in {}",
                self.name,
                step.describe(&self.methods)
            )),
            _ => named(&self.name, error),
        }
    }
}
