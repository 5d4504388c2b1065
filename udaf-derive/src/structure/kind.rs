//! Which of the three derives a struct has.

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Udaf,
    Row,
    Newtype,
}
