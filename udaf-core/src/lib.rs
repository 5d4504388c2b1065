//! Traits, column encoders and kernels behind the `udaf` crate. Depend on `udaf` instead.

mod aggregate;
mod call;
pub mod collections;
mod column;
pub mod engine;
mod error;
mod function;
mod gate;
mod kernel;
#[cfg(feature = "laws")]
pub mod laws;
mod literal;
mod names;
mod quiet;
mod registry;
mod signature;
mod types;
mod value;

#[doc(hidden)]
pub use self::__error as error;
pub use self::aggregate::{Aggregate, Udaf};
pub use self::call::{AggregateExt, Call, IntoConstant, ScalarCall, TypedCall, WithConstants};
pub use self::column::fields::Row;
pub use self::column::{
    Any, AnyAs, AnyDecimal, Column, Decimal, DecimalDigits, Nanoseconds, NotNull, Numeric, Precise,
    ScaledDecimal, Variadic, Zoned,
};
pub use self::error::{Error, ErrorKind, Result};
pub use self::function::AggregateFunction;
use self::function::accumulator::Accumulator;
pub use self::function::scalar::ScalarFunction;
pub use self::kernel::untyped::UntypedAggregate;
pub use self::registry::Registry;
pub use self::signature::Signature;
pub use self::types::Zone;
pub use self::value::{FromValue, Record, Value};

/// What generated code and the runtime use. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use arrow_array::ArrayRef;
    pub use arrow_buffer::NullBuffer;
    pub use arrow_schema::{DataType, Field, Fields};

    pub use crate::aggregate::{
        Constant, DefaultZero, Description, Elided, Held, MergeOperand, Methods, Other, Outcome,
        Passed, Returned,
    };
    pub use crate::call::{Inputs, SortKey, TakesRow};
    pub use crate::column::argument::Argument;
    pub use crate::column::borrowed::RowField;
    pub use crate::column::fields::{FieldReader, has_field, struct_type};
    pub use crate::column::serde::{Serde, SerdeField, SerdeReader, SerdeWriter};
    pub use crate::column::{Heap, decode, encode};
    pub use crate::error::catch_panic;
    pub use crate::function::Form;
    pub use crate::function::accumulator::Accumulator;
    pub use crate::function::bound::BoundAggregate;
    pub use crate::function::operand::Operand;
    pub use crate::function::scalar::BoundScalar;
    pub use crate::gate::{
        Gate, IsArgument, IsColumn, IsConstant, IsResult, IsSerde, Otherwise, Probe, SameConstant,
        Through,
    };
    pub use crate::kernel::batch::Sliced;
    pub use crate::kernel::rows::Groups;
    pub use crate::literal::{Literal, Named};
    pub use crate::types::nested::{struct_array, struct_fields};
    pub use crate::{__error as error, passed_by_value};

    pub mod names {
        pub use crate::names::*;
    }

    pub mod types {
        pub use crate::types::*;
    }

    pub mod value {
        pub use crate::value::{build, canonical_float, read, records_to_columns};
    }
}
