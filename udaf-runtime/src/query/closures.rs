//! Finds the closures that some slots are computed with.

use super::scope::{RowValue, Rule, Scope};
use crate::state::{Closure, Closures, State};

impl Scope {
    /// `model` is the state whose keys are this scope's source, if it has no rows.
    pub(super) fn closures(&self, slots: &[usize], model: Option<&State>) -> Closures {
        let each = slots.iter().map(|&slot| self.closures_of(&self.slots[slot], model).0);
        Closures(each.collect::<Option<Vec<_>>>().map(|each| each.concat()))
    }

    pub(super) fn closures_of(&self, slot: &RowValue, model: Option<&State>) -> Closures {
        match (&slot.rule, model) {
            (Rule::Source(key), Some(model)) => model.manifest().keys[*key].closures.clone(),
            (Rule::Source(_) | Rule::Constant(_), _) => Closures(Some(Vec::new())),
            (Rule::Cast(inner) | Rule::Member(inner, _) | Rule::Ordered(inner, _), _) => {
                self.closures(&[*inner], model)
            }
            (Rule::Call(function, arguments), _) => {
                let own = function.identity().map(|identity| Closure {
                    function: function.name().to_owned(),
                    identity: identity.to_owned(),
                });
                let Closures(inner) = self.closures(arguments, model);
                Closures(inner.map(|inner| inner.into_iter().chain(own).collect()))
            }
        }
    }
}
