//! A variadic aggregate is one overload for each number of columns, so engines need know no more.

use super::Overload;

const MOST_COLUMNS: usize = 32;

impl Overload {
    pub(crate) fn for_each_arity(self) -> impl Iterator<Item = Self> {
        let repeated = self.signature.variadic.map(|first| self.signature.input[first].clone());
        let mut columns = 1;
        std::iter::successors(Some(self), move |shorter| {
            columns += 1;
            let first = repeated.as_deref().filter(|_| columns <= MOST_COLUMNS)?;
            let next = first.clone().with_name(format!("{}_{columns}", first.name()));
            let mut longer = shorter.clone();
            let input = shorter.signature.input.iter().cloned();
            longer.signature.input = input.chain([next.into()]).collect();
            Some(longer)
        })
    }
}
