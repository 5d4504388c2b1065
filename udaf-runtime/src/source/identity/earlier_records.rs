//! Knows a file again from a record that has only its bytes' digest, as older state files have.
//!
//! That digest starts with the partition as it was read, and the file may have been reached from any
//! folder above it. So it is made once for each folder, and for each way in which text may be written.

use super::digest::{Beginning, Digester, Known, preamble};

/// Each list has a digester for each depth of the partition. They are empty if there is no such record.
pub(super) struct EarlierDigests<'a> {
    pub(super) packed: Vec<Digester<'a>>,
    pub(super) unpacked: Vec<Digester<'a>>,
    pub(super) plain: Vec<Digester<'a>>,
}

impl<'a> EarlierDigests<'a> {
    pub(super) fn new(records: &'a Known<'a>, partition: &[String]) -> Self {
        let depths = if records.is_empty() { 0..0 } else { 0..partition.len() + 1 };
        let digester = |depth| Digester::new(&preamble(&partition[depth..]), records);
        let [packed, unpacked, plain] = [(); 3].map(|()| depths.clone().map(digester).collect());
        Self { packed, unpacked, plain }
    }

    /// The records that the file starts with.
    ///
    /// A record does not say which partition a file that was named directly lay in. So a match that needs
    /// the partition to be ignored counts only if it has the `name`, where one is given.
    pub(super) fn beginnings<'s>(
        &'s self,
        name: Option<&'s str>,
        is_text: bool,
    ) -> impl Iterator<Item = Beginning<'a>> + 's {
        let streams = [(&self.packed, false), (&self.unpacked, is_text), (&self.plain, is_text)];
        streams.into_iter().flat_map(move |(digesters, has_lines)| {
            digesters.iter().enumerate().flat_map(move |(depth, digester)| {
                digester.beginnings().filter(move |found| {
                    let is_believed = depth + 1 < digesters.len()
                        || name.is_none_or(|name| found.file.name == name);
                    is_believed && !(has_lines && found.shares_no_row)
                })
            })
        })
    }
}
