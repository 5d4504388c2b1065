//! The row loop of a scalar function, which is compiled for each body.

use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_buffer::NullBuffer;
use arrow_schema::{DataType, Field, Fields};

use crate::author::aggregate::Returned;
use crate::column::argument::{Argument, Arguments, for_each_tuple};
use crate::{Column, Result};

pub(super) type RowLoop =
    dyn Fn(&[ArrayRef], usize, Option<NullBuffer>, &DataType) -> Result<ArrayRef> + Send + Sync;

pub(super) struct ScalarOverload {
    pub(super) arguments: Fields,
    pub(super) output: Field,
    pub(super) run: Box<RowLoop>,
    /// Random, for a body that holds values: they cannot be seen, so it is like no other.
    pub(super) identity: Option<String>,
}

/// A function that can be a [`ScalarFunction`].
#[diagnostic::on_unimplemented(
    message = "this cannot be a scalar function",
    note = "write out each argument's type; take and return column types, or return a `Result` of \
            one"
)]
pub trait ScalarBody<Types>: Send + Sync + 'static {
    /// The arguments.
    type Arguments: Arguments;
    /// The result.
    type Output: Column;

    /// Applies the function to one row.
    fn apply<'a>(
        body: &Self,
        row: <Self::Arguments as Arguments>::Passed<'a>,
    ) -> Result<Self::Output>;
}

macro_rules! scalar_body {
    ($($name:ident $index:tt)*) => {
        // The first `Fn` bound infers the argument types; the second makes them short-lived.
        #[diagnostic::do_not_recommend]
        #[allow(non_snake_case, reason = "the type names serve as variables")]
        impl<Body, R: Returned, $($name: Argument),*> ScalarBody<fn($($name),*) -> R> for Body
        where
            Body: Fn($($name),*) -> R + for<'a> Fn($($name::Passed<'a>),*) -> R + Send + Sync + 'static,
        {
            type Arguments = ($($name,)*);
            type Output = R::Output;

            #[inline]
            fn apply<'a>(body: &Self, ($($name,)*): <Self::Arguments as Arguments>::Passed<'a>) -> Result<R::Output> {
                #[allow(clippy::too_many_arguments)]
                fn call<R, $($name),*>(body: impl Fn($($name),*) -> R, $($name: $name),*) -> R {
                    body($($name),*)
                }
                R::into_output(call(body, $($name),*))
            }
        }
    };
}

scalar_body!();
for_each_tuple!(scalar_body);
pub(super) fn overload<Types, Body: ScalarBody<Types>>(body: Body) -> Arc<ScalarOverload> {
    let body = crate::panic::CatchOnDrop::new(body);
    let run =
        move |columns: &[ArrayRef], rows: usize, nulls: Option<NullBuffer>, output: &DataType| {
            let cursors = Body::Arguments::open(columns)?;
            let mut scratch = Default::default();
            let mut writer = Default::default();
            for row in 0..rows {
                if nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
                    Body::Output::write_filler(&mut writer);
                } else {
                    Body::Output::write(
                        &Body::apply(&body, Body::Arguments::pass(&cursors, row, &mut scratch)?)?,
                        &mut writer,
                    )?;
                }
            }
            Body::Output::into_array(writer, output, nulls)
        };
    let names = ["1", "2", "3", "4", "5", "6", "7", "8", "9", "10", "11", "12"];
    Arc::new(ScalarOverload {
        arguments: Body::Arguments::fields(&names).into(),
        output: Body::Output::field(""),
        run: Box::new(run),
        identity: (size_of::<Body>() > 0)
            .then(|| format!("{:016x}", getrandom::u64().expect("the system has random numbers"))),
    })
}
