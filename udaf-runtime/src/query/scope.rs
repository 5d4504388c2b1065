//! The columns that a frame has after its steps, and how each is computed.

use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_schema::{DataType, Field, Fields};
use udaf_core::__runtime::has_default;
use udaf_core::__runtime::names::{self, quote};
use udaf_core::engine::types::{OrderedColumn, type_name, widens_to};
use udaf_core::engine::value::format_cell;
use udaf_core::engine::{BoundScalar, Operand};
use udaf_core::{Result, ScalarCall, ScalarFunction, error};

use crate::batch::plain_type;
use crate::source::{Doubt, Role, SourceColumn};

#[derive(Clone)]
pub(crate) enum Step {
    WithColumn(String, ScalarCall),
    Filter(ScalarCall),
    Select(Vec<String>),
    /// Each field of a row type, with the name of its column.
    Typed(Vec<(Field, String)>),
}

/// One value for each row, which may have no name or several.
#[derive(Clone)]
pub(crate) struct RowValue {
    pub(super) field: Field,
    /// How it is computed, in words that do not depend on what it is named. Stored state records it.
    pub(super) expression: String,
    pub(super) rule: Rule,
    pub(super) doubt: Option<Doubt>,
    /// What a source's column is read for, and how else it can be read.
    pub(super) role: Role,
    pub(super) others: Vec<(Role, SourceColumn)>,
}

#[derive(Clone)]
pub(super) enum Rule {
    Source(usize),
    Constant(ArrayRef),
    Call(BoundScalar, Vec<usize>),
    /// Another slot, in this one's type and nullability.
    Cast(usize),
    /// The field at this position of another slot, which is a struct.
    Member(usize, usize),
    /// Another slot, whose ordered categories become enums.
    Ordered(usize, Arc<OrderedColumn>),
}

#[derive(Clone)]
pub(crate) struct Scope {
    pub(super) slots: Vec<RowValue>,
    visible: Vec<(String, usize)>,
    pub(super) filters: Vec<usize>,
}

/// A constant in an expression: quoted if it is text, so that it is never taken for a column.
pub(super) fn constant_text(constant: &ArrayRef) -> String {
    let text = format_cell(constant, 0);
    if constant.data_type().is_string() { format!("{text:?}") } else { text }
}

impl Scope {
    pub(crate) fn of_source(columns: Vec<SourceColumn>, steps: &[Step]) -> Result<Self> {
        let folded: Vec<String> =
            columns.iter().map(|column| names::fold(column.field.name())).collect();
        let mut spellings = std::collections::HashMap::<&str, usize>::new();
        folded.iter().for_each(|name| *spellings.entry(name).or_default() += 1);
        let columns = columns.into_iter().zip(&folded).map(|(column, folded)| {
            let expression =
                if spellings[folded.as_str()] > 1 { column.field.name() } else { folded }.clone();
            (column, expression)
        });
        Self::new(columns, steps)
    }

    pub(super) fn new(
        columns: impl Iterator<Item = (SourceColumn, String)>,
        steps: &[Step],
    ) -> Result<Self> {
        let slots: Vec<RowValue> = columns
            .enumerate()
            .map(|(index, (SourceColumn { field, doubt, others }, expression))| RowValue {
                field,
                expression,
                rule: Rule::Source(index),
                doubt,
                role: Role::Plain,
                others,
            })
            .collect();
        let visible = slots
            .iter()
            .enumerate()
            .map(|(index, slot)| (slot.field.name().clone(), index))
            .collect();
        let mut scope = Self { slots, visible, filters: Vec::new() };
        steps.iter().try_for_each(|step| scope.apply(step))?;
        Ok(scope)
    }

    pub(crate) fn names(&self) -> Vec<&str> {
        self.visible.iter().map(|(name, _)| name.as_str()).collect()
    }

    pub(crate) fn visible_slots(&self) -> Vec<usize> {
        self.visible.iter().map(|(_, slot)| *slot).collect()
    }

    /// Whether every row is kept, and each of the source's `columns` under some name.
    pub(crate) fn keeps_all(&self, columns: usize) -> bool {
        let mut kept = vec![false; self.slots.len()];
        self.visible.iter().for_each(|(_, slot)| kept[*slot] = true);
        for (index, slot) in self.slots.iter().enumerate().rev() {
            if let Rule::Cast(inner) = slot.rule {
                kept[inner] |= kept[index];
            }
        }
        self.filters.is_empty() && !kept[..columns].contains(&false)
    }

    /// The columns as a collected table has them.
    pub(crate) fn fields(&self) -> Fields {
        self.visible.iter().map(|(name, slot)| self.plain_field(name, *slot)).collect()
    }

    pub(super) fn plain_field(&self, name: &str, slot: usize) -> Field {
        let field = &self.slots[slot].field;
        Field::new(name, plain_type(field.data_type()), field.is_nullable())
    }

    /// The column that has this name, with its own spelling and its slot.
    pub(super) fn column(&self, name: &str) -> Result<Option<(String, usize)>> {
        Ok(names::position("column", name, &self.names())?.map(|found| self.visible[found].clone()))
    }

    /// Like `column`, but a dotted name may reach into a struct, and an unknown one is an error.
    pub(super) fn find(&mut self, name: &str) -> Result<(String, usize)> {
        match self.column(name)?.map_or_else(|| self.member(name), |column| Ok(Some(column)))? {
            Some(found) => Ok(found),
            None => Ok(self.visible[names::find("column", name, &self.names())?].clone()),
        }
    }

    pub(super) fn add(&mut self, field: Field, expression: String, rule: Rule) -> usize {
        self.slots.push(RowValue {
            field,
            expression,
            rule,
            doubt: None,
            role: Role::Plain,
            others: Vec::new(),
        });
        self.slots.len() - 1
    }

    pub(super) fn add_constant(&mut self, value: &ArrayRef) -> usize {
        let field = Field::new(format_cell(value, 0), value.data_type().clone(), true);
        self.add(field, constant_text(value), Rule::Constant(value.clone()))
    }

    fn apply(&mut self, step: &Step) -> Result<()> {
        match step {
            Step::WithColumn(name, call) => {
                let column = (name.clone(), self.add_call(call)?);
                match names::position("column", name, &self.names())? {
                    Some(position) => self.visible[position] = column,
                    None => self.visible.push(column),
                }
            }
            Step::Filter(condition) => {
                let slot = self.add_condition(condition)?;
                self.filters.push(slot);
            }
            Step::Select(columns) => {
                self.visible = columns.iter().map(|name| self.find(name)).collect::<Result<_>>()?
            }
            Step::Typed(fields) => {
                let positions = fields.iter().map(|(field, column)| {
                    match names::position("column", column, &self.names())? {
                        None if has_default(field) => Ok(None),
                        _ => names::find("column", column, &self.names()).map(Some),
                    }
                });
                for ((field, _), position) in
                    fields.iter().zip(positions.collect::<Result<Vec<_>>>()?)
                {
                    if let Some(position) = position {
                        self.visible[position] =
                            (field.name().clone(), self.add_cast(position, field)?);
                    }
                }
            }
        }
        Ok(())
    }

    fn add_cast(&mut self, position: usize, to: &Field) -> Result<usize> {
        let (name, mut slot) = self.visible[position].clone();
        if !widens_to(self.slots[slot].field.data_type(), to.data_type()) {
            slot = self.in_role(slot, Role::Converted);
        }
        let RowValue { field: from, expression, .. } = &self.slots[slot];
        if !widens_to(from.data_type(), to.data_type()) {
            let (wanted, found) = (type_name(to.data_type()), type_name(from.data_type()));
            return Err(self.explain(
                error!(
                    Plan,
                    "the field {} takes {wanted}, but the column {} is {found}",
                    quote(to.name()),
                    quote(&name)
                ),
                &[slot],
            ));
        }
        // Readers take these as they are, and a cast could only lose something.
        let stays =
            matches!(from.data_type(), DataType::Timestamp(..)) || from.data_type().is_nested();
        let data_type = if stays { from } else { to }.data_type().clone();
        Ok(self.add(
            Field::new(name, data_type, to.is_nullable()),
            expression.clone(),
            Rule::Cast(slot),
        ))
    }

    fn add_call(&mut self, call: &ScalarCall) -> Result<usize> {
        let columns: Vec<_> =
            call.inputs.columns.iter().map(|name| self.find(name)).collect::<Result<_>>()?;
        let constants = call.inputs.constants.clone()?;
        let Some(function) = &call.function else {
            return if constants.is_empty() {
                Ok(columns[0].1)
            } else {
                Err(error!(Plan, "the column {} takes no constant", quote(&columns[0].0)))
            };
        };
        self.add_function(function, &columns, &constants)
    }

    fn add_function(
        &mut self,
        function: &ScalarFunction,
        columns: &[(String, usize)],
        constants: &[ArrayRef],
    ) -> Result<usize> {
        let mut columns = columns.to_vec();
        self.prepare(&mut columns, function.argument_lists());
        let bound = self.bind(&mut columns, constants, |operands| function.bind(operands))?;
        let mut slots: Vec<usize> = columns.iter().map(|(_, slot)| *slot).collect();
        slots.extend(constants.iter().map(|constant| self.add_constant(constant)));
        let mut arguments = self.expressions(&slots);
        // Keys that were cut by the clocks of different zones must not merge.
        for (at, (argument, &slot)) in arguments.iter_mut().zip(&slots).enumerate() {
            if let DataType::Timestamp(_, Some(zone)) = self.slots[slot].field.data_type()
                && bound.reads_zone(at)
                && !["UTC", "+00:00", "Etc/UTC"].contains(&&**zone)
            {
                *argument += &format!(" in {zone}");
            }
        }
        let expression = format!("{}({})", function.name(), arguments.join(", "));
        Ok(self.add(
            Field::new(&expression, bound.output_type().clone(), true),
            expression,
            Rule::Call(bound, slots),
        ))
    }

    /// One slot that is true where all of these are.
    pub(super) fn add_conditions(&mut self, conditions: &[ScalarCall]) -> Result<Option<usize>> {
        conditions.iter().try_fold(None, |earlier, condition| {
            let slot = self.add_condition(condition)?;
            let Some(earlier) = earlier else { return Ok(Some(slot)) };
            let and = ScalarFunction::new("and", |left: bool, right: bool| left && right);
            self.add_function(&and, &[earlier, slot].map(|slot| (String::new(), slot)), &[])
                .map(Some)
        })
    }

    fn add_condition(&mut self, condition: &ScalarCall) -> Result<usize> {
        let slot = self.add_call(condition)?;
        let field = &self.slots[slot].field;
        if widens_to(field.data_type(), &DataType::Boolean) {
            return Ok(slot);
        }
        Err(error!(
            Plan,
            "a filter must be boolean, but {} is {}",
            quote(field.name()),
            type_name(field.data_type())
        ))
    }

    pub(super) fn operands(
        &self,
        columns: &[(String, usize)],
        constants: &[ArrayRef],
    ) -> Vec<Operand> {
        let columns = columns.iter().map(|(name, slot)| {
            Operand::column(name, plain_type(self.slots[*slot].field.data_type()))
        });
        columns.chain(constants.iter().cloned().map(Operand::constant)).collect()
    }

    pub(super) fn expressions(&self, slots: &[usize]) -> Vec<String> {
        slots.iter().map(|&slot| self.slots[slot].expression.clone()).collect()
    }
}
