//! Functions by name.

use std::collections::BTreeMap;

use crate::{Aggregate, AggregateFunction, Result, ScalarFunction, error, names};

/// The functions that an engine is given. Names ignore case, and a clash is an error.
///
/// Each aggregate `f` brings its companions `f_state` and `f_merge`.
#[derive(Clone, Debug, Default)]
pub struct Registry {
    aggregates: BTreeMap<String, AggregateFunction>,
    scalars: BTreeMap<String, ScalarFunction>,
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
        if let Some(sibling) = self.aggregates.remove(function.name()) {
            if !sibling.is_sibling_of(&function) {
                return Err(clash(function.name()));
            }
            function = sibling.joined(function);
        }
        function.check_overloads()?;
        self.check_free(function.name())?;
        function.companions().try_for_each(|companion| self.check_free(companion.name()))?;
        self.aggregates.insert(function.name().to_owned(), function);
        Ok(self)
    }

    /// Adds a scalar function.
    pub fn with_scalar(mut self, function: ScalarFunction) -> Result<Self> {
        self.check_free(function.name())?;
        self.scalars.insert(function.name().to_owned(), function);
        Ok(self)
    }

    /// The aggregate or companion of this name.
    pub fn aggregate(&self, name: &str) -> Result<AggregateFunction> {
        let mut all: Vec<_> = self.aggregates_with_companions().collect();
        let index = names::find(
            "aggregate",
            name,
            &all.iter().map(AggregateFunction::name).collect::<Vec<_>>(),
        )?;
        Ok(all.swap_remove(index))
    }

    /// The scalar function of this name.
    pub fn scalar(&self, name: &str) -> Result<ScalarFunction> {
        let known: Vec<&str> = self.scalars().map(ScalarFunction::name).collect();
        Ok(self.scalars[known[names::find("scalar function", name, &known)?]].clone())
    }

    /// The aggregates by name, without their companions.
    pub fn aggregates(&self) -> impl Iterator<Item = &AggregateFunction> {
        self.aggregates.values()
    }

    /// The scalar functions by name.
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
        let aggregates = self.aggregates_with_companions().map(|own| own.name().to_owned());
        aggregates.chain(self.scalars.keys().cloned())
    }

    /// The aggregates by name, and then `f_state` and `f_merge` of each.
    pub fn aggregates_with_companions(&self) -> impl Iterator<Item = AggregateFunction> {
        self.aggregates().cloned().chain(self.aggregates().flat_map(AggregateFunction::companions))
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
        let taken = self.scalars.contains_key(name)
            || self.aggregates_with_companions().any(|known| known.name() == name);
        if taken { Err(clash(name)) } else { Ok(()) }
    }
}

fn clash(name: &str) -> crate::Error {
    error!(Plan, "a function named `{name}` is already registered; give one of them another name")
}
