//! One task's groups, in any stage of an aggregation, on the runtime's grouping.

use serde::Deserialize;
use udaf::Result;
use udaf::arrow::array::ArrayRef;
use udaf::arrow::buffer::{Buffer, ToByteSlice};
use udaf::engine::{GroupedCall, Grouping, TakenAs};

use crate::operator::{Layout, Operator};
use crate::write;

#[derive(Deserialize)]
pub(crate) struct Settings {
    /// The bytes past which the groups must leave.
    limit: usize,
    /// The JVM looks at its own memory after this many.
    most_rows: usize,
    /// Whether the JVM has buffers too, and so needs the group of each row.
    gives_groups: bool,
}

pub(crate) struct Groups {
    layout: Layout,
    settings: Settings,
    groups: Grouping,
    /// What is left of the latest batch.
    waiting: (Vec<ArrayRef>, usize),
    /// The bytes that a row has lately added.
    row_bytes: usize,
}

impl Groups {
    pub(crate) fn new((layout, settings): (Layout, Settings)) -> Result<Self> {
        let calls = layout.calls.iter().map(|(call, own)| {
            let bound = call.aggregate()?;
            Ok(match own.merges {
                true => GroupedCall::merging(bound, own.columns[0]),
                false => GroupedCall::reducing(bound, own.columns.clone(), own.filter),
            })
        });
        Ok(Self {
            groups: Grouping::new(&layout.keys, calls.collect::<Result<Vec<_>>>()?)?,
            waiting: (Vec::new(), 0),
            row_bytes: settings.limit / 8,
            layout,
            settings,
        })
    }
}

impl Operator for Groups {
    /// Adds rows until the limit is passed, in steps that are small beside it. An empty message
    /// stands for those that are waiting.
    ///
    /// ```text
    /// bytes held (8) | rows added (8) | rows waiting (8) | the group of each added row (4)
    /// ```
    fn add(&mut self, message: &Buffer) -> Result<Vec<u8>> {
        let (columns, rows) = match message.is_empty() {
            true => std::mem::take(&mut self.waiting),
            false => self.layout.read(message)?,
        };
        let Settings { limit, most_rows, gives_groups } = self.settings;
        let (mut done, mut held, mut answer) = (0, self.groups.memory(), vec![0; 24]);
        let part = |start, count| columns.iter().map(|own| own.slice(start, count)).collect();
        let end = rows.min(most_rows);
        while done < end && (done == 0 || held <= limit) {
            let step = (limit / 8 / self.row_bytes.max(1)).clamp(1, end - done);
            let groups = self.groups.add(part(done, step), step)?;
            if gives_groups {
                answer.extend_from_slice(groups.to_byte_slice());
            }
            let before = std::mem::replace(&mut held, self.groups.memory());
            self.row_bytes = (held.saturating_sub(before) / step).max(self.row_bytes / 4);
            done += step;
        }
        if done < rows {
            self.waiting = (part(done, rows - done), rows - done);
        }
        answer[..24]
            .copy_from_slice([held, done, rows - done].map(|own| own as u64).to_byte_slice());
        Ok(answer)
    }

    fn take(&mut self, form: u8) -> Result<Vec<u8>> {
        let form = [TakenAs::StateValues, TakenAs::BareValues, TakenAs::Results][usize::from(form)];
        let Some((mut columns, rows)) = self.groups.take(form)? else { return Ok(Vec::new()) };
        if form == TakenAs::Results {
            let results = columns[self.layout.keys.len()..].iter_mut();
            for (result, (call, _)) in results.zip(&self.layout.calls) {
                *result = call.lower(result)?;
            }
        }
        write::rows(&columns, rows)
    }
}
