//! What an adapter needs. `udaf::engine` is its front page.

pub mod c;
mod cache;
mod gather;
mod rows;
mod single;

pub use self::cache::CallCache;
pub use self::gather::{Cell, RowBuffer};
pub use self::rows::RowAccumulator;
pub use self::single::Single;
#[doc(inline)]
pub use crate::__error as error;
pub use crate::error::catch_panic;
pub use crate::function::Form;
pub use crate::function::accumulator::Accumulator;
pub use crate::function::bound::BoundAggregate;
pub use crate::function::foreign::ForeignState;
pub use crate::function::operand::Operand;
pub use crate::function::scalar::BoundScalar;
pub use crate::function::window::Window;
pub use crate::kernel::rows::Groups;
pub use crate::quiet::drop_quietly;
pub use crate::value::collation::Collation;
use crate::{Registry, Result};

/// The Arrow types of signatures, and conversions that change no value.
///
/// A signature's type may hold variables, which stand for [`Any`](crate::Any) and its like until a
/// call is bound.
pub mod types {
    pub use crate::types::{
        DECIMAL_DIGITS, DURATION, INSTANT_ZONE, INT128, INTERVAL, NUMERIC, OrderedColumn, TIME,
        TIMESTAMP, USUAL_DECIMAL, cast_exactly, children, convert_losslessly, enum_type,
        has_variables, holds, interval_microseconds, is_unread, label_type, list_element,
        map_children, map_type, parse_decimal, replaced, tuple_field_name, type_name, variables_in,
        widened, widens_to, without_trailing_zeros,
    };
}

/// Single values in and out of arrays.
pub mod value {
    pub use crate::types::format_cell;
    pub use crate::value::{build, from_json, from_text, read, to_json, to_text};
}

/// The registry to give an engine: without the companions whose names it has, where they give way.
///
/// It is an error if the engine has any other of the names.
pub fn claim_names(
    registry: &Registry,
    engine: &str,
    is_taken: impl Fn(&str) -> bool,
) -> Result<Registry> {
    // Every SQL reads `all(x)` and the like as grammar, and would call no function.
    let is_taken = |name: &str| is_taken(name) || ["all", "distinct", "not"].contains(&name);
    let rest = give_way(registry, is_taken);
    let taken = rest.names().find(|name| is_taken(name));
    taken.map_or(Ok(rest), |name| {
        Err(error!(
            Plan,
            "{engine} already has a function named `{name}`; give yours another name, or a prefix \
             with `Registry::prefixed`"
        ))
    })
}

/// The registry without each `f_merge_state`, `f_each` and `f_finish` whose name is taken.
pub fn give_way(registry: &Registry, is_taken: impl Fn(&str) -> bool) -> Registry {
    registry.giving_way(is_taken)
}

/// Where the runtime finds a column: by its exact name, or else ignoring case and stray spaces.
///
/// It is an error if that is ambiguous.
pub fn find_column(name: &str, among: &[&str]) -> Result<Option<usize>> {
    crate::names::position("column", name, among)
}
