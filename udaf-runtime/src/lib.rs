//! The parallel columnar runtime of the `udaf` crate. Depend on `udaf` instead.

mod aggregation;
mod batch;
mod c_stream;
mod contribution;
mod dataset;
mod execute;
mod frame;
mod grouping;
mod ipc;
mod keys;
mod parallel;
mod place;
mod provenance;
mod query;
mod running;
mod settings;
mod source;
mod state;
mod table;
mod types;
mod write;

pub use self::aggregation::{Aggregation, Grouped};
pub use self::dataset::{Dataset, Selection};
pub use self::frame::Frame;
pub use self::grouping::Grouping;
pub use self::running::Running;
pub use self::settings::{CancelToken, Progress};
pub use self::source::{Csv, Files};
pub use self::state::State;
pub use self::table::Table;
pub use self::write::Output;

/// What tests use to reach rare paths. It may change in any release.
#[doc(hidden)]
pub mod __testing {
    pub use crate::settings::{Path, Trace, Tuning};
}
