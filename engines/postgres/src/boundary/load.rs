//! What happens when the library is loaded.

use std::sync::OnceLock;

use udaf::engine::catch_panic;
use udaf::{Registry, Result};

pgrx::pg_module_magic!();

static MAKE: OnceLock<fn() -> Result<Registry>> = OnceLock::new();

/// Runs as the library is loaded, before the server calls anything in it.
pub fn on_load(make: fn() -> Result<Registry>) {
    MAKE.get_or_init(|| make);
}

pub(super) fn registry() -> Result<&'static Registry> {
    static REGISTRY: OnceLock<Result<Registry>> = OnceLock::new();
    let make = || catch_panic(MAKE.get().expect("the library has been loaded"));
    REGISTRY.get_or_init(make).as_ref().map_err(Clone::clone)
}
