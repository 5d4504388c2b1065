//! The closures in an expression, whose captured values its text does not show.

use serde::{Deserialize, Serialize};
use udaf_core::__runtime::names::quote;
use udaf_core::{Result, error};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Closure {
    pub(crate) function: String,
    pub(crate) identity: String,
}

/// None if a stored state does not record them.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Closures(pub(crate) Option<Vec<Closure>>);

impl Closures {
    pub(crate) fn has_any(&self) -> bool {
        self.0.as_ref().is_some_and(|closures| !closures.is_empty())
    }

    /// An error unless these are the `stored` ones, as far as both are known.
    pub(crate) fn check(&self, stored: &Self) -> Result<()> {
        let (Some(own), Some(stored)) = (&self.0, &stored.0) else { return Ok(()) };
        let same = own.iter().zip(stored).take_while(|(own, stored)| own == stored).count();
        let (closure, remedy) = match (own.get(same), stored.get(same)) {
            (None, None) => return Ok(()),
            (_, Some(stored)) => (
                stored,
                format!(
                    "if they are the same values, say so with `.identified({:?})`",
                    stored.identity
                ),
            ),
            (Some(own), None) => (own, "in the state it captured nothing".to_owned()),
        };
        Err(error!(
            State,
            "the function {} may have captured other values here than in the state; {remedy}. For \
             a new state, pass the values as constants, or name them with `identified`",
            quote(&closure.function)
        ))
    }
}
