//! Kernels around another call. Their buffers keep rows for it, or several of its buffers.

pub(crate) mod clauses;
pub(crate) mod collected;
pub(crate) mod each;
pub(crate) mod retyped;
pub(crate) mod row_store;
pub(crate) mod sorted;
