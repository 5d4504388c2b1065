//! `--where`: one column, compared with one value.

use std::cmp::Ordering;

use udaf::arrow::datatypes::DataType;
use udaf::engine::{types, value};
use udaf::{Any, Error, ErrorKind, Frame, Result, ScalarFunction, Value};

/// Its sign, its name in a stored state, and what it asks of the column's order to the value.
type Operator = (&'static str, &'static str, fn(Ordering) -> bool);

/// A longer sign comes before those that it starts with.
const OPERATORS: [Operator; 8] = [
    ("!=", "differs", Ordering::is_ne),
    ("<>", "differs", Ordering::is_ne),
    ("<=", "at_most", Ordering::is_le),
    (">=", "at_least", Ordering::is_ge),
    ("==", "equals", Ordering::is_eq),
    ("=", "equals", Ordering::is_eq),
    ("<", "below", Ordering::is_lt),
    (">", "above", Ordering::is_gt),
];

/// The rows that meet a condition such as `amount>=10`, or in which a boolean column is true.
pub(super) fn filtered(frame: &Frame, condition: &str) -> Result<Frame> {
    let split = |(at, _)| {
        let (column, rest) = condition.split_at(at);
        OPERATORS
            .iter()
            .find_map(|own| Some((column.trim(), own, rest.strip_prefix(own.0)?.trim())))
    };
    let Some((column, &(_, name, holds), text)) = condition.char_indices().find_map(split) else {
        return Ok(frame.filter(condition));
    };
    let unquoted = |quote| text.strip_prefix(quote)?.strip_suffix(quote);
    let quoted = unquoted('\'').or_else(|| unquoted('"'));
    let text = quoted.unwrap_or(text);
    let is_joined =
        text.split(' ').any(|word| ["and", "or", "&&", "||"].contains(&&*word.to_lowercase()));
    if quoted.is_none() && is_joined && text.contains(['=', '<', '>']) {
        return Err(Error::new(
            ErrorKind::Plan,
            "--where takes one comparison; repeat it for several",
        ));
    }
    let schema = frame.select([column]).schema()?;
    let own = types::widened(schema.field(0).data_type());
    let parse = |to: &DataType| match to {
        DataType::Boolean => text.to_lowercase().parse::<bool>().ok().map(Value::from),
        _ => value::from_text(text, to),
    };
    let choices = match own {
        // Text may be amounts or dates that could not be read. Their order as text would be wrong.
        DataType::Utf8 if quoted.is_none() && holds(Ordering::Less) != holds(Ordering::Greater) => {
            vec![DataType::Float64, DataType::Date32, types::TIMESTAMP, DataType::Utf8]
        }
        DataType::Null => vec![DataType::Utf8],
        // A whole number may be compared with 2.5.
        _ if own.is_numeric() => vec![own.clone(), DataType::Float64],
        _ => vec![own.clone()],
    };
    let Some((value, to)) = choices.iter().find_map(|to| Some((parse(to)?, to))) else {
        let reason = format!(
            "--where: the column `{column}` is {}, which {text:?} is not",
            types::type_name(&own)
        );
        return Err(Error::new(ErrorKind::Plan, reason));
    };
    let compare = match to {
        DataType::Float64 => {
            ScalarFunction::new(name, move |x: f64, y: f64| x.partial_cmp(&y).is_some_and(holds))
        }
        _ => ScalarFunction::new(name, move |x: Any, y: Any| holds(x.cmp(&y))),
    };
    Ok(frame.filter(compare.identified(name).of([column]).constant(value::build(to, &[&value])?)))
}
