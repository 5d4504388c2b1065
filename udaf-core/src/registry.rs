//! Functions by name.

use std::collections::{BTreeMap, BTreeSet};

use crate::function::companion::Companion;
use crate::{Aggregate, AggregateFunction, Result, ScalarFunction, error, names};

/// The functions that an engine is given. Names ignore case, and a clash is an error.
///
/// Each aggregate `f` brings its companions `f_state` and `f_merge`. It also brings `f_merge_state`,
/// `f_each` and the scalar `f_finish`, unless other functions have those names.
#[derive(Clone, Debug, Default)]
pub struct Registry {
    aggregates: BTreeMap<String, AggregateFunction>,
    scalars: BTreeMap<String, ScalarFunction>,
    /// The companions whose names an engine has taken.
    withheld: BTreeSet<String>,
}

impl Registry {
    /// An empty registry.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a derived aggregate. Instances of one generic aggregate become overloads of its name.
    pub fn with<A: Aggregate>(self) -> Result<Self> {
        self.with_aggregate(AggregateFunction::new::<A>())
    }

    /// Like [`with`](Self::with), under another name.
    pub fn with_as<A: Aggregate>(self, name: &str) -> Result<Self> {
        self.with_aggregate(AggregateFunction::new::<A>().renamed(name))
    }

    /// Adds an erased aggregate: an untyped one, or one with several overloads.
    pub fn with_aggregate(mut self, mut function: AggregateFunction) -> Result<Self> {
        let companions = Companion::ALL.into_iter();
        let companions = companions.filter(|own| !own.gives_way() && function.has(*own));
        let suffixes = companions.map(Companion::suffix).chain([""]);
        let names: Vec<String> = suffixes.map(|own| format!("{}{own}", function.name())).collect();
        if function.is_replaceable && names.iter().any(|name| self.is_taken(name)) {
            return Ok(self);
        }
        names.iter().for_each(|name| self.make_room(name));
        if let Some(sibling) = self.aggregates.remove(function.name()) {
            if !sibling.is_sibling_of(&function) {
                return Err(clash(function.name()));
            }
            function = sibling.joined(function);
        }
        function.check_overloads()?;
        names.iter().rev().try_for_each(|name| self.check_free(name))?;
        self.aggregates.insert(function.name().to_owned(), function);
        Ok(self)
    }

    /// Adds a scalar function.
    pub fn with_scalar(mut self, function: ScalarFunction) -> Result<Self> {
        self.make_room(function.name());
        self.check_free(function.name())?;
        self.scalars.insert(function.name().to_owned(), function);
        Ok(self)
    }

    /// The aggregate or companion of this name.
    pub fn aggregate(&self, name: &str) -> Result<AggregateFunction> {
        let mut all: Vec<_> = self.all_aggregates().collect();
        let known: Vec<&str> = all.iter().map(|(name, ..)| name.as_str()).collect();
        let index = names::find("aggregate", name, &known)?;
        Ok(made(all.swap_remove(index)))
    }

    /// The scalar function or companion of this name.
    pub fn scalar(&self, name: &str) -> Result<ScalarFunction> {
        let finishers: Vec<_> = self.companions(true).collect();
        let known = self.scalars.keys().chain(finishers.iter().map(|(name, ..)| name));
        let known: Vec<&str> = known.map(String::as_str).collect();
        let index = names::find("scalar function", name, &known)?;
        let finisher = || made(finishers[index - self.scalars.len()].clone()).finisher();
        Ok(self.scalars.get(known[index]).cloned().unwrap_or_else(finisher))
    }

    /// The aggregates by name, without their companions.
    pub fn aggregates(&self) -> impl Iterator<Item = &AggregateFunction> {
        self.aggregates.values()
    }

    /// The scalar functions by name, without the companions.
    pub fn scalars(&self) -> impl Iterator<Item = &ScalarFunction> {
        self.scalars.values()
    }

    /// Puts a prefix before every name, so that none is one that an engine has already.
    ///
    /// Stored state does not depend on these names.
    pub fn prefixed(self, prefix: &str) -> Result<Self> {
        let aggregates = self.aggregates.into_iter();
        let mut aggregates = aggregates.map(|(name, own)| own.renamed(&format!("{prefix}{name}")));
        let mut scalars =
            self.scalars.into_iter().map(|(name, own)| own.renamed(&format!("{prefix}{name}")));
        scalars.try_fold(aggregates.try_fold(Self::new(), Self::with_aggregate)?, Self::with_scalar)
    }

    /// Every name that an engine is given: of aggregates, their companions, and scalar functions.
    pub fn names(&self) -> impl Iterator<Item = String> {
        let all = self.all_aggregates().chain(self.companions(true));
        all.map(|(name, ..)| name).chain(self.scalars.keys().cloned())
    }

    /// The aggregates by name, and then their companions that are aggregates.
    pub fn aggregates_with_companions(&self) -> impl Iterator<Item = AggregateFunction> {
        self.all_aggregates().map(made)
    }

    /// The scalar functions by name, and then `f_finish` of each aggregate.
    pub fn scalars_with_companions(&self) -> impl Iterator<Item = ScalarFunction> {
        self.scalars().cloned().chain(self.companions(true).map(|own| made(own).finisher()))
    }

    /// The same functions, less the companions that give way to these names.
    pub(crate) fn giving_way(&self, is_taken: impl Fn(&str) -> bool) -> Self {
        let mut rest = self.clone();
        rest.withheld.extend(self.names().filter(|name| !self.is_taken(name) && is_taken(name)));
        rest
    }

    fn all_aggregates(&self) -> impl Iterator<Item = Entry<'_>> {
        let own = self.aggregates.iter().map(|(name, function)| (name.clone(), function, None));
        own.chain(self.companions(false))
    }

    fn companions(&self, are_scalar: bool) -> impl Iterator<Item = Entry<'_>> {
        let pairs = self.aggregates().flat_map(|own| Companion::ALL.map(|kind| (own, kind)));
        pairs.filter_map(move |(function, kind)| {
            let is_wanted = function.has(kind) && (kind == Companion::Finish) == are_scalar;
            let name = is_wanted.then(|| format!("{}{}", function.name(), kind.suffix()))?;
            let is_left_out =
                kind.gives_way() && (self.is_taken(&name) || self.withheld.contains(&name));
            (!is_left_out).then_some((name, function, Some(kind)))
        })
    }

    /// The aggregate that has this name for itself, or for a companion that does not give way.
    fn owner(&self, name: &str) -> Option<&AggregateFunction> {
        let of_companion = |kind: Companion| {
            let function = self.aggregates.get(name.strip_suffix(kind.suffix())?)?;
            (function.has(kind) && !kind.gives_way()).then_some(function)
        };
        self.aggregates.get(name).or_else(|| Companion::ALL.into_iter().find_map(of_companion))
    }

    fn is_taken(&self, name: &str) -> bool {
        self.scalars.contains_key(name) || self.owner(name).is_some()
    }

    fn make_room(&mut self, name: &str) {
        let replaced = self.owner(name).filter(|owner| owner.is_replaceable);
        if let Some(replaced) = replaced.map(|owner| owner.name().to_owned()) {
            self.aggregates.remove(&replaced);
        }
    }

    fn check_free(&self, name: &str) -> Result<()> {
        if name.is_empty() || !name.chars().all(|letter| letter.is_alphanumeric() || letter == '_')
        {
            return Err(error!(
                Plan,
                "{} cannot name a function: use letters, digits and `_`",
                names::quote(name)
            ));
        }
        if self.is_taken(name) { Err(clash(name)) } else { Ok(()) }
    }
}

/// A name, and what makes its function when that is needed.
type Entry<'a> = (String, &'a AggregateFunction, Option<Companion>);

fn made((_, function, companion): Entry<'_>) -> AggregateFunction {
    companion.map_or_else(|| function.clone(), |kind| function.companion(kind))
}

fn clash(name: &str) -> crate::Error {
    error!(Plan, "a function named `{name}` is already registered; give one of them another name")
}
