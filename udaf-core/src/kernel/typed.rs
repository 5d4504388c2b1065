//! The logic of a derived aggregate.

use std::ops::Range;

use arrow_array::{Array, ArrayRef};
use arrow_schema::DataType;

use super::rows::{Rows, Targets};
use super::{Kernel, Logic};
use crate::aggregate::{Constants, Held, Other};
use crate::column::Heap;
use crate::column::argument::Arguments;
use crate::types::children;
use crate::{Aggregate, Column, Result, Signature, Udaf};

pub(crate) fn signature<A: Aggregate>() -> Signature {
    let description = A::DESCRIPTION;
    let arguments = A::Arguments::fields(description.argument_names);
    Signature {
        name: description.name.to_lowercase(),
        doc: unindent(if description.doc.is_empty() { A::Buffer::DOC } else { description.doc }),
        input: if A::Arguments::IS_ROW {
            children(arguments[0].data_type()).into()
        } else {
            arguments.into()
        },
        takes_row: A::Arguments::IS_ROW,
        constants: A::Constants::fields(description.constant_names).into(),
        buffer: children(&A::Buffer::data_type()).into(),
        output: A::Output::field(description.name),
        version: A::Buffer::VERSION,
        ordered: description.ordered,
        volatile: description.volatile,
        retracts: !description.methods.retract.is_empty(),
        variadic: A::Arguments::IS_VARIADIC.then(|| description.argument_names.len() - 1),
        sorted_by: description.sorted_by.map(str::to_owned),
        shares_state: false,
    }
}

/// Drops the space that follows `///`.
fn unindent(doc: &str) -> String {
    let lines: Vec<&str> = doc.lines().map(|line| line.strip_prefix(' ').unwrap_or(line)).collect();
    lines.join("\n").trim().to_owned()
}

pub(crate) fn kernel<A: Aggregate>(
    signature: &Signature,
    constants: &[ArrayRef],
) -> Result<Box<dyn Kernel>> {
    let constants = A::Constants::from_arrays(constants)?;
    A::check_constants(&constants)?;
    Ok(super::new(Typed::<A> {
        constants,
        buffer_type: signature.buffer_type(),
        output_type: signature.output.data_type().clone(),
    }))
}

struct Typed<A: Aggregate> {
    constants: Held<A>,
    buffer_type: DataType,
    output_type: DataType,
}

impl<A: Aggregate> Logic for Typed<A> {
    type Buffer = A::Buffer;
    const HEAP: Heap = A::Buffer::HEAP;
    const BATCHES: bool = !A::DESCRIPTION.methods.batch.is_empty();
    // Other buffers are as cheap to clone as to borrow.
    const FINISHES_SHARED: bool = A::FINISH_ONLY_READS && std::mem::needs_drop::<A::Buffer>();

    #[inline]
    fn zero(&self) -> Result<A::Buffer> {
        A::zero_buffer(&self.constants)
    }

    #[inline]
    fn reduce(&self, arguments: &[ArrayRef], targets: impl Targets<A::Buffer>) -> Result<()> {
        reduce::<A>(&A::Arguments::open(arguments)?, &self.constants, targets)
    }

    fn reduce_batch(
        &self,
        arguments: &[ArrayRef],
        buffer: &mut A::Buffer,
        run: Range<usize>,
    ) -> Result<()> {
        A::reduce_batch(buffer, arguments, run, &self.constants)
    }

    fn retract(
        &self,
        arguments: &[ArrayRef],
        buffer: &mut A::Buffer,
        rows: Rows<'_>,
    ) -> Result<()> {
        let cursors = A::Arguments::open(arguments)?;
        let mut scratch = Default::default();
        rows.each(|row| {
            A::retract_row(
                buffer,
                A::Arguments::pass(&cursors, row, &mut scratch)?,
                &self.constants,
            )
        })
    }

    #[inline]
    fn merge(&self, buffer: &mut A::Buffer, other: Other<'_, A::Buffer>) -> Result<()> {
        A::merge_buffer(buffer, other, &self.constants)
    }

    fn finish(&self, buffers: &mut [A::Buffer]) -> Result<ArrayRef> {
        // This way only one of the two loops is compiled.
        if Self::FINISHES_SHARED {
            return self.finish_shared(&mut buffers.iter());
        }
        let mut writer = Default::default();
        for buffer in buffers {
            A::Output::write(&A::finish_buffer(buffer, &self.constants)?, &mut writer)?;
        }
        A::Output::into_array(writer, &self.output_type, None)
    }

    fn finish_shared(&self, buffers: &mut dyn Iterator<Item = &A::Buffer>) -> Result<ArrayRef> {
        let mut writer = Default::default();
        for buffer in buffers {
            A::Output::write(&A::finish_shared(buffer, &self.constants)?, &mut writer)?;
        }
        A::Output::into_array(writer, &self.output_type, None)
    }

    fn encode(&self, buffers: &[A::Buffer]) -> Result<ArrayRef> {
        let mut writer = Default::default();
        A::Buffer::write_slice(buffers, &mut writer)?;
        A::Buffer::into_array(writer, &self.buffer_type, None)
    }

    fn decode(&self, encoded: &ArrayRef) -> Result<Vec<A::Buffer>> {
        let mut buffers = crate::quiet::EachQuiet(Vec::new());
        A::Buffer::read_range(&A::Buffer::reader(encoded)?, 0..encoded.len(), &mut buffers)?;
        Ok(buffers.take())
    }

    fn heap_size(buffer: &A::Buffer) -> usize {
        A::Buffer::heap_size(buffer)
    }
}

/// A function of its own, so that the compiler knows that no buffer overwrites the cursors.
#[inline(never)]
fn reduce<A: Aggregate>(
    cursors: &<A::Arguments as Arguments>::Cursors,
    constants: &Held<A>,
    targets: impl Targets<A::Buffer>,
) -> Result<()> {
    assert!(A::Arguments::spans(cursors, targets.row_count()));
    let mut scratch = Default::default();
    targets.each(
        #[inline(always)]
        |buffer, row| {
            A::reduce_row(buffer, A::Arguments::pass(cursors, row, &mut scratch)?, constants)
        },
    )
}
