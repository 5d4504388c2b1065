//! The parallel columnar runtime of the `udaf` crate. Depend on `udaf` instead.
//!
//! Without the feature `frames` it is [`Grouping`] alone, for an engine that reads no files.
#![cfg_attr(not(feature = "frames"), allow(dead_code, unused_imports))]

mod batch;
mod grouping;
mod groups;
mod keys;
mod trace;

#[cfg(feature = "frames")]
mod aggregation;
#[cfg(feature = "frames")]
mod c_stream;
#[cfg(feature = "frames")]
mod contribution;
#[cfg(feature = "frames")]
mod dataset;
#[cfg(feature = "frames")]
mod execute;
#[cfg(feature = "frames")]
mod frame;
#[cfg(feature = "frames")]
mod ipc;
#[cfg(feature = "frames")]
mod parallel;
#[cfg(feature = "frames")]
mod place;
#[cfg(feature = "frames")]
mod provenance;
#[cfg(feature = "frames")]
mod query;
#[cfg(feature = "frames")]
mod rolling;
#[cfg(feature = "frames")]
mod running;
#[cfg(feature = "frames")]
mod settings;
#[cfg(feature = "frames")]
mod source;
#[cfg(feature = "frames")]
mod spill;
#[cfg(feature = "frames")]
mod state;
#[cfg(feature = "frames")]
mod table;
#[cfg(feature = "frames")]
mod types;
#[cfg(feature = "frames")]
mod write;

pub use self::grouping::{GroupedCall, Grouping, TakenAs};
#[cfg(feature = "frames")]
pub use self::{
    aggregation::{Aggregation, Grouped},
    dataset::{Dataset, Selection},
    frame::Frame,
    rolling::{Rolling, RollingAggregation},
    running::Running,
    settings::{CancelToken, Progress},
    source::{Csv, Files},
    state::State,
    table::Table,
    write::Output,
};

/// What tests use to reach rare paths. It may change in any release.
#[cfg(feature = "frames")]
#[doc(hidden)]
pub mod __testing {
    pub use crate::settings::Tuning;
    pub use crate::trace::{Path, Trace};
}
