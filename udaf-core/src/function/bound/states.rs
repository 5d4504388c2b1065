//! Opens stored buffers: a call's own, and those of other types that it can take without a change.

use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_schema::{Field, Fields};

use super::BoundAggregate;
use crate::function::Overload;
use crate::function::kin::Kin;
use crate::types::{Variables, check_readable};
use crate::{Result, Value};

pub(super) struct Conversion {
    pub(super) kin: Kin,
    pub(super) overload: Arc<Overload>,
    pub(super) variables: Variables,
    /// The buffer, as state values hold it.
    pub(super) buffer: Field,
}

impl BoundAggregate {
    /// Whether a state value says that it is of this very call.
    pub fn takes_state(&self, value: &[u8]) -> bool {
        self.packer.has_made(value)
    }

    /// Whether it can merge a state value, which may have to be converted.
    pub fn opens_state(&self, value: &[u8]) -> bool {
        self.takes_state(value) || self.converted(value).is_some()
    }

    fn converted(&self, state: &[u8]) -> Option<Value> {
        let Conversion { kin, overload, variables, buffer } = self.conversion.as_ref()?;
        let maker = kin.maker_of(state)?;
        maker.convert(maker.packer.read(state).ok()?, overload, variables, buffer)
    }

    /// The encoded buffers inside state values.
    pub(crate) fn unpack_all<'a>(
        &self,
        states: impl Iterator<Item = &'a [u8]>,
    ) -> Result<ArrayRef> {
        let read =
            |state| self.packer.read(state).or_else(|error| self.converted(state).ok_or(error));
        self.packer.encoded(&states.map(read).collect::<Result<Vec<_>>>()?)
    }

    /// Whether the buffers of another call are like this one's, constants and types included.
    #[doc(hidden)]
    pub fn shares_buffers(&self, other: &Self) -> bool {
        let is_kin = |own: &Conversion| {
            own.kin
                .sharing_with(&own.overload)
                .iter()
                .any(|kin| kin.packer.fingerprint() == other.fingerprint())
        };
        self.fingerprint() == other.fingerprint() || self.conversion.as_ref().is_some_and(is_kin)
    }

    /// Whether it can decode buffers that were stored with these fields.
    #[doc(hidden)]
    pub fn check_stored(&self, stored: &Fields) -> Result<()> {
        check_readable(stored, &self.signature.buffer).or_else(|error| {
            let Some(Conversion { kin, overload, buffer, .. }) = &self.conversion else {
                return Err(error);
            };
            let own = crate::types::children(buffer.data_type()).into();
            let others = kin.sharing_with(overload).into_iter().map(|kin| kin.signature.buffer);
            let mut all = [own].into_iter().chain(others);
            if all.any(|buffer| check_readable(stored, &buffer).is_ok()) {
                Ok(())
            } else {
                Err(error)
            }
        })
    }
}
