//! Converts whole columns: on their way to a kernel, and from it to the caller.

mod conform;
mod floats;
mod lossless;
mod narrow;
mod ordered;
mod restore;
mod sql;

pub use self::conform::conform;
pub use self::floats::{exact_floats, may_round};
pub use self::lossless::convert_losslessly;
pub use self::ordered::OrderedColumn;
pub(crate) use self::restore::{restore, zone_of};
