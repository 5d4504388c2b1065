//! What an adapter needs. `udaf::engine` is its front page.

mod backlog;
pub mod c;
mod foreign;
mod gather;
mod rows;
mod single;
mod sweep;
mod window;

pub use self::backlog::Backlog;
pub use self::foreign::ForeignState;
pub use self::gather::{Cell, RowBuffer};
pub use self::rows::RowAccumulator;
pub use self::single::Single;
pub use self::sweep::Sweep;
pub use self::window::Window;
#[doc(inline)]
pub use crate::__error as error;
pub use crate::bound::BoundAggregate;
pub use crate::bound::accumulator::Accumulator;
pub use crate::function::cache::CallCache;
pub use crate::function::operand_list::OperandList;
pub use crate::function::scalar::bound::BoundScalar;
pub use crate::kernel::groups::Groups;
pub use crate::overload::Form;
pub use crate::overload::operand::{Operand, varying_constants};
pub use crate::panic::catch_panic;
pub use crate::panic::drop_quietly;
pub use crate::value::collation::Collation;
use crate::{Registry, Result};

/// The Arrow types of signatures, and conversions that change no value.
///
/// A signature's type may hold [variables](types::TypeVariable), which stand for [`Any`](crate::Any) and its like until a
/// call is bound.
pub mod types {
    pub use crate::convert::{OrderedColumn, convert_losslessly};
    pub use crate::types::{
        DECIMAL_DIGITS, DURATION, Family, INSTANT_ZONE, INT128, INTERVAL, NUMERIC, TIME, TIMESTAMP,
        TypeVariable, USUAL_DECIMAL, cast_exactly, children, enum_type, has_variables, holds,
        is_json, is_unread, label_type, list_element, map_children, map_type, parse_decimal,
        replaced, tuple_field_name, type_name, variables_in, widened, widens_to,
        without_trailing_zeros,
    };
}

/// Single values in and out of arrays.
pub mod value {
    pub use crate::value::{
        build, compare, format_cell, from_json, from_numeric, from_text, read, to_json, to_text,
    };
}

/// Gives the registry back, unless the engine already has a function with one of its names.
pub fn claim_names<'a>(
    registry: &'a Registry,
    engine: &str,
    is_taken: impl Fn(&str) -> bool,
) -> Result<&'a Registry> {
    // Every SQL reads `all(x)` and the like as grammar, and would call no function.
    let is_taken = |name: &str| is_taken(name) || ["all", "distinct", "not"].contains(&name);
    registry.names().find(|name| is_taken(name)).map_or(Ok(registry), |name| {
        Err(error!(
            Plan,
            "{engine} already has a function named `{name}`; give yours another name, or a prefix \
             with `Registry::prefixed`"
        ))
    })
}

/// Where the runtime finds a column: by its exact name, or else ignoring case and stray spaces.
///
/// It is an error if that is ambiguous.
pub fn find_column(name: &str, among: &[&str]) -> Result<Option<usize>> {
    crate::names::position("column", name, among)
}
