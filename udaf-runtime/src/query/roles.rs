//! Reads a source's columns as a query's use of them needs, and says what is doubtful about them.

use arrow_array::ArrayRef;
use arrow_schema::{DataType, Field, Fields};
use udaf_core::engine::Operand;
use udaf_core::engine::types::{OrderedColumn, has_variables, is_unread};
use udaf_core::{Error, Result, error};

use super::scope::{RowValue, Rule, Scope};
use crate::batch::plain_type;
use crate::source::{Doubt, Refuses, Role};

impl Scope {
    /// The slot that has the same column in this role, which is most often the same slot.
    pub(super) fn in_role(&mut self, slot: usize, role: Role) -> usize {
        let own = &self.slots[slot];
        let Some((_, column)) = own.others.iter().find(|(known, _)| *known == role) else {
            return slot;
        };
        let is_twin = |other: &RowValue| {
            matches!((&other.rule, &own.rule), (Rule::Source(a), Rule::Source(b)) if a == b)
                && other.role == role
        };
        if let Some(twin) = self.slots.iter().position(is_twin) {
            return twin;
        }
        self.slots.push(RowValue {
            field: column.field.clone(),
            doubt: column.doubt.clone(),
            role,
            ..own.clone()
        });
        self.slots.len() - 1
    }

    /// The source's column of this name in each of its roles, unless it is computed.
    pub(crate) fn source_fields(&self, name: &str) -> impl Iterator<Item = &Field> {
        let slot = self.column(name).ok().flatten().map(|(_, slot)| &self.slots[slot]);
        slot.filter(|slot| matches!(slot.rule, Rule::Source(_))).into_iter().flat_map(|slot| {
            [&slot.field].into_iter().chain(slot.others.iter().map(|(_, column)| &column.field))
        })
    }

    pub(super) fn plain_types(&self, columns: &[(String, usize)]) -> Vec<DataType> {
        columns.iter().map(|(_, slot)| plain_type(self.slots[*slot].field.data_type())).collect()
    }

    /// Has columns read as times where an overload takes one, and keep their order where it takes any type.
    pub(super) fn prepare<'a>(
        &mut self,
        columns: &mut [(String, usize)],
        overloads: impl Iterator<Item = &'a Fields>,
    ) {
        for declared in overloads {
            for ((_, slot), declared) in columns.iter_mut().zip(declared) {
                let declared = declared.data_type();
                if matches!(declared, DataType::Timestamp(..) | DataType::Date32) {
                    *slot = self.in_role(*slot, Role::Time);
                } else if has_variables(declared) && !is_unread(declared) {
                    *slot = self.in_declared_order(*slot);
                }
            }
        }
    }

    /// The slot in which a column's ordered categories compare as they are declared.
    pub(super) fn in_declared_order(&mut self, slot: usize) -> usize {
        let RowValue { field, expression, .. } = &self.slots[slot];
        let Some(ordered) = OrderedColumn::of(field) else { return slot };
        let field = Field::new(field.name(), ordered.data_type(), true);
        self.add(field, expression.clone(), Rule::Ordered(slot, ordered.into()))
    }

    /// Binds a function to the columns as they are, or else as they can be converted.
    pub(super) fn bind<T>(
        &mut self,
        columns: &mut [(String, usize)],
        constants: &[ArrayRef],
        bind: impl Fn(&[Operand]) -> Result<T>,
    ) -> Result<T> {
        bind(&self.operands(columns, constants)).or_else(|error| {
            columns.iter_mut().for_each(|(_, slot)| *slot = self.in_role(*slot, Role::Converted));
            let slots: Vec<usize> = columns.iter().map(|(_, slot)| *slot).collect();
            bind(&self.operands(columns, constants)).map_err(|_| self.explain(error, &slots))
        })
    }

    fn doubts<'a>(&'a self, slots: &'a [usize]) -> impl Iterator<Item = &'a Doubt> {
        slots.iter().filter_map(|&slot| self.slots[slot].doubt.as_ref())
    }

    /// Adds to a type error the cell that made its column text.
    pub(super) fn explain(&self, error: Error, slots: &[usize]) -> Error {
        match self.doubts(slots).max_by(|left, right| left.refuses.cmp(&right.refuses)) {
            Some(doubt) if doubt.refuses > Refuses::Nothing => error!(Plan, "{}", doubt.message),
            Some(doubt) => error!(Plan, "{error}. {}", doubt.message),
            None => error,
        }
    }

    /// Refuses a column that is text only because some of its cells could not be read.
    pub(super) fn check_doubts(&self, slots: &[usize], role: Refuses) -> Result<()> {
        self.doubts(slots)
            .find(|doubt| doubt.refuses >= role)
            .map_or(Ok(()), |doubt| Err(error!(Plan, "{}", doubt.message)))
    }
}
