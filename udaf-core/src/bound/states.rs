//! Opens stored buffers: a call's own, and those of other types that it can take without a change.

use arrow_array::ArrayRef;
use arrow_schema::Fields;

use super::{BoundAggregate, Conversion};
use crate::types::check_readable;
use crate::{Result, Value, value};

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
        let Conversion { origins, overload, variables, buffer } = self.conversion.as_ref()?;
        let origin = origins.origin_of(state)?;
        let theirs = value::read(&origin.packer.unpack(&[state]).ok()?, 0).ok()?;
        origin.convert(theirs, overload, variables, buffer)
    }

    /// The encoded buffers inside state values.
    pub(crate) fn unpack_all<'a>(
        &self,
        states: impl Iterator<Item = &'a [u8]>,
    ) -> Result<ArrayRef> {
        let states: Vec<&[u8]> = states.collect();
        if states.iter().all(|own| self.takes_state(own)) {
            return self.packer.unpack(&states);
        }
        let read = |state| match (!self.takes_state(state)).then(|| self.converted(state)) {
            Some(Some(converted)) => Ok(converted),
            _ => value::read(&self.packer.unpack(&[state])?, 0),
        };
        self.packer.encoded(&states.into_iter().map(read).collect::<Result<Vec<_>>>()?)
    }

    /// Whether the buffers of another call are like this one's, constants and types included.
    #[doc(hidden)]
    pub fn shares_buffers(&self, other: &Self) -> bool {
        let shares = |own: &Conversion| {
            own.origins
                .sharing_with(&own.overload)
                .iter()
                .any(|origin| origin.packer.fingerprint() == other.fingerprint())
        };
        self.fingerprint() == other.fingerprint() || self.conversion.as_ref().is_some_and(shares)
    }

    /// Whether it can decode buffers that were stored with these fields.
    #[doc(hidden)]
    pub fn check_stored(&self, stored: &Fields) -> Result<()> {
        check_readable(stored, &self.signature.buffer).or_else(|error| {
            let Some(Conversion { origins, overload, buffer, .. }) = &self.conversion else {
                return Err(error);
            };
            let own = crate::types::children(buffer.data_type()).into();
            let others =
                origins.sharing_with(overload).into_iter().map(|origin| origin.signature.buffer);
            let mut all = [own].into_iter().chain(others);
            if all.any(|buffer| check_readable(stored, &buffer).is_ok()) {
                Ok(())
            } else {
                Err(error)
            }
        })
    }
}
