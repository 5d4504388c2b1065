//! Functions that panic in the places where no error can be returned.

use serde::{Deserialize, Serialize, Serializer};
use udaf::ScalarFunction;
use udaf::prelude::*;

/// `brittle(x, faults)`, and two scalar functions whose captured values panic when dropped.
pub fn brittle() -> Registry {
    let holder = |name| {
        let held = Faults("drop".into());
        ScalarFunction::new(name, move || held.has("drop"))
    };
    ["holds_one", "holds_another"]
        .map(holder)
        .into_iter()
        .try_fold(Registry::new(), Registry::with_scalar)
        .and_then(Registry::with::<Brittle>)
        .expect("the names differ")
}

/// The places to panic in: `drop`, `clone`, `measure`, `merge` and `payload`.
#[derive(Default, Deserialize)]
struct Faults(String);

impl Faults {
    fn has(&self, place: &str) -> bool {
        self.0.contains(place)
    }

    fn reach(&self, place: &str) {
        if self.has(place) && self.has("payload") {
            std::panic::panic_any(Self("drop, payload".into()));
        }
        assert!(!self.has(place), "brittle in {place}");
    }
}

impl Drop for Faults {
    fn drop(&mut self) {
        self.reach("drop");
    }
}

impl Clone for Faults {
    fn clone(&self) -> Self {
        self.reach("clone");
        Self(self.0.clone())
    }
}

/// A serde field is measured by serializing it.
impl Serialize for Faults {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.reach("measure");
        self.0.serialize(serializer)
    }
}

/// Counts rows.
#[derive(Udaf, Clone, Default)]
struct Brittle {
    rows: i64,
    #[udaf(serde)]
    faults: Faults,
}

#[udaf::aggregate]
impl Brittle {
    #[reduce]
    fn add(&mut self, _x: i64, #[param] faults: &str) {
        self.rows += 1;
        faults.clone_into(&mut self.faults.0);
    }

    #[merge]
    fn combine(&mut self, other: &Self) {
        other.faults.reach("merge");
        self.rows += other.rows;
        self.faults.0.clone_from(&other.faults.0);
    }

    #[finish]
    fn rows(&self) -> i64 {
        self.rows
    }
}
