//! What happens when the library is loaded.

use std::sync::OnceLock;

use udaf::engine::catch_panic;
use udaf::{Registry, Result};

use crate::script::Script;

pgrx::pg_module_magic!();

/// The library needs the server's symbols, so `udaf build` gets the script by having the server's
/// program load it with this set.
const SCRIPT_REQUEST: &str = "UDAF_PRINT_POSTGRES_SCRIPT";

static MAKE: OnceLock<fn() -> Result<Registry>> = OnceLock::new();

/// Runs as the library is loaded, before the server calls anything in it.
pub fn on_load(name: &str, make: fn() -> Result<Registry>) {
    MAKE.get_or_init(|| make);
    if std::env::var_os(SCRIPT_REQUEST).is_none() {
        return;
    }
    match registry().and_then(|registry| catch_panic(|| Ok(Script::new(name, registry)))) {
        Ok(script) => {
            script.warnings.values().for_each(|warning| eprintln!("warning: {warning}"));
            println!("{}", script.text());
            std::process::exit(0)
        }
        Err(error) => {
            eprintln!("error: {error}");
            std::process::exit(1)
        }
    }
}

pub(super) fn registry() -> Result<&'static Registry> {
    static REGISTRY: OnceLock<Result<Registry>> = OnceLock::new();
    let make = || catch_panic(MAKE.get().expect("the library has been loaded"));
    REGISTRY.get_or_init(make).as_ref().map_err(Clone::clone)
}
