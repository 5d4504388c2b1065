//! What a state value's fingerprint is made from.

use arrow_array::ArrayRef;
use arrow_schema::FieldRef;
use twox_hash::XxHash64;

use super::body::{Encoding, describe};
use crate::Result;

/// What a fingerprint is made from.
#[derive(Clone)]
pub(super) struct Identity {
    /// The name, the version and the types.
    pub(super) start: String,
    pub(super) constants: Vec<Constant>,
}

#[derive(Clone)]
pub(super) struct Constant {
    pub(super) field: FieldRef,
    pub(super) value: ArrayRef,
    pub(super) is_finish_only: bool,
}

impl Identity {
    pub(super) fn fingerprint<'a>(
        &self,
        constants: impl IntoIterator<Item = &'a Constant>,
    ) -> Result<u64> {
        let mut bytes = self.start.clone().into_bytes();
        for Constant { field, value, .. } in constants {
            bytes.extend(describe(field.data_type()).bytes());
            Encoding::of(field).write(value, 0..1, &mut bytes)?;
        }
        Ok(XxHash64::oneshot(0, &bytes))
    }

    pub(super) fn lasting(&self) -> impl Iterator<Item = &Constant> {
        self.constants.iter().filter(|constant| !constant.is_finish_only)
    }
}
