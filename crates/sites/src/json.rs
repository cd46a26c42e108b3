//! A JSON array of objects, of arrays or of addresses.

use crate::{
    error::Problem,
    hints::Hints,
    limits::{MAX_COLUMNS, MAX_ROW_BYTES, MAX_ROWS, SAMPLE_ROWS},
    row::Row,
    site::List,
    table,
};
use serde::de::IgnoredAny;
use serde_json::{Value, value::RawValue};
use std::borrow::Cow;

/// A bracket alone does not tell: a list may open with `[::1]` or with a name in brackets.
pub(crate) fn is_json(content: &str) -> bool {
    let mut marks = content.chars().filter(|c| !c.is_whitespace());
    matches!(
        (marks.next(), marks.next()),
        (Some('['), None | Some('{' | '[' | '"' | ']')) | (Some('{'), Some('"' | '}'))
    )
}

pub(crate) fn read(content: &str, hints: &Hints, list: &mut List) -> Result<(), Problem> {
    list.chosen.push("form: a JSON array".into());
    // An `IgnoredAny` takes no memory, so this only counts.
    if content.len() > MAX_ROWS
        && serde_json::from_str::<Vec<IgnoredAny>>(content)?.len() > MAX_ROWS
    {
        return Err(Problem::TooManyRows);
    }
    // Items stay unparsed until their turn, so that a long array is never a tree in memory.
    let items: Vec<&RawValue> = serde_json::from_str(content)?;
    // An item is a slice of `content`, so the two pointers give its place.
    let start_of = |item: &RawValue| item.get().as_ptr().addr() - content.as_ptr().addr();
    if let Some(item) = items.iter().find(|item| item.get().len() >= MAX_ROW_BYTES) {
        let line_ends = content[..start_of(item)].matches('\n').count();
        return Err(Problem::LongRow(line_ends as u32 + 1));
    }
    let mut keys: Vec<String> = Vec::new();
    for item in items.iter().take(SAMPLE_ROWS) {
        if let Value::Object(object) = serde_json::from_str(item.get())? {
            let new: Vec<String> = object
                .into_iter()
                .map(|(key, _)| key)
                .filter(|key| !keys.contains(key))
                .take(MAX_COLUMNS - keys.len())
                .collect();
            keys.extend(new);
        }
    }
    let header = (!keys.is_empty()).then(|| {
        Ok(Row {
            line: 1,
            cells: keys.iter().collect(),
        })
    });
    let (mut line, mut counted) = (1, 0);
    let rows = items.iter().map(|item| {
        let start = start_of(item);
        line += content[counted..start].matches('\n').count() as u32;
        counted = start;
        let cells = match serde_json::from_str(item.get())? {
            Value::Object(object) => keys
                .iter()
                .map(|key| object.get(key).map_or("".into(), cell))
                .collect(),
            Value::Array(values) => values.iter().take(MAX_COLUMNS).map(cell).collect(),
            value => [cell(&value)].iter().collect(),
        };
        Ok(Row { line, cells })
    });
    table::read(
        header.into_iter().chain(rows),
        !keys.is_empty(),
        hints,
        list,
    )
}

/// Of several values, the first stands for the site.
fn cell(value: &Value) -> Cow<'_, str> {
    match value {
        Value::String(text) => text.into(),
        Value::Array(values) => values.first().map_or("".into(), cell),
        Value::Null | Value::Object(_) => "".into(),
        other => other.to_string().into(),
    }
}
