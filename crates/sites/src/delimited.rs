//! Text tables, with a delimiter or with spaces between the columns.

use crate::{
    address::{has_scheme, is_address},
    comments,
    error::Problem,
    hints::Hints,
    limits::{MAX_COLUMNS, MAX_ROW_BYTES, SAMPLE_ROWS},
    query::{self, IsLast},
    row::Row,
    site::List,
    spaced, table,
};
use csv::StringRecord;
use std::cmp::Reverse;

/// If two fit equally well, the earlier one wins. It is less likely to occur inside a cell.
const DELIMITERS: [(u8, &str); 4] = [
    (b'\t', "tabs"),
    (b';', "semicolons"),
    (b',', "commas"),
    (b'|', "bars"),
];

pub(crate) fn read(content: &str, hints: &Hints, list: &mut List) -> Result<(), Problem> {
    let start: String = content
        .trim_start()
        .chars()
        .take(16)
        .flat_map(char::to_lowercase)
        .collect();
    if ["<!doctype", "<html", "<?xml"]
        .iter()
        .any(|opening| start.starts_with(opening))
    {
        return Err(Problem::Markup);
    }
    if let Some(index) = content.lines().position(|line| line.len() >= MAX_ROW_BYTES) {
        return Err(Problem::LongRow(index as u32 + 1));
    }
    let content = &comments::blank_out(content, list);
    let delimiter = find_delimiter(content);
    if !matches!(delimiter, Some((b'\t' | b'|', _))) {
        list.doubts.extend(
            b",;"
                .iter()
                .find_map(|&mark| doubt_about_query(content, mark)),
        );
    }
    match delimiter {
        Some((delimiter, name)) => {
            list.chosen
                .push(format!("form: text with {name} between the columns"));
            table::read(rows(content, delimiter), false, hints, list)
        }
        None => {
            list.chosen
                .push("form: text with one address on each line".into());
            table::read(spaced::rows(content).map(Ok), false, hints, list)
        }
    }
}

/// The delimiter that separates an address from other cells in the most rows.
fn find_delimiter(content: &str) -> Option<(u8, &'static str)> {
    // Of equal scores, `max_by_key` gives the last.
    let scored = DELIMITERS
        .iter()
        .rev()
        .filter_map(|entry| Some((score(content, entry.0)?, *entry)));
    scored
        .max_by_key(|(score, _)| *score)
        .map(|(_, entry)| entry)
}

/// How well `delimiter` fits the first rows, or `None` if it does not fit.
fn score(content: &str, delimiter: u8) -> Option<(usize, Reverse<usize>)> {
    let (mut split_rows, mut whole_rows) = (0, 0);
    // An address may hold another delimiter, but more often that shows that this one is wrong.
    let mut odd_addresses = 0;
    for row in rows(content, delimiter).take(SAMPLE_ROWS / 5) {
        match row {
            Ok(row) if !row.has_address() => {}
            Ok(row) if row.cells.len() == 1 => whole_rows += 1,
            Ok(row) => {
                split_rows += 1;
                let is_odd = |cell: &&str| is_address(cell) && cell.contains([',', ';', '|', '"']);
                odd_addresses += row.cells.iter().filter(is_odd).count();
            }
            // An open quotation mark counts too, so that reading goes on to report it.
            Err(_) => split_rows += 1,
        }
    }
    // A comma in a few addresses is part of them. A tab never is.
    match delimiter {
        b'\t' => (split_rows > 0).then_some((split_rows, Reverse(0))),
        _ => (split_rows > whole_rows).then_some((split_rows, Reverse(odd_addresses))),
    }
}

fn rows(content: &str, delimiter: u8) -> impl Iterator<Item = Result<Row, Problem>> {
    let is_last = address_is_last(content, delimiter);
    records(content, delimiter).map(move |record| {
        let (row, written) = record?;
        Ok(query::rejoin(&row, written, delimiter.into(), is_last).unwrap_or(row))
    })
}

fn address_is_last(content: &str, delimiter: u8) -> IsLast {
    let sample = records(content, delimiter).take(SAMPLE_ROWS / 5).flatten();
    query::is_last_column(&sample.map(|(row, _)| row).collect::<Vec<_>>())
}

/// Tells the user if an address was kept whole on a guess.
fn doubt_about_query(content: &str, delimiter: u8) -> Option<String> {
    if address_is_last(content, delimiter) != IsLast::Unknown {
        return None;
    }
    let mut sample = records(content, delimiter).take(SAMPLE_ROWS / 5).flatten();
    let mark = char::from(delimiter);
    let row =
        sample.find_map(|(row, written)| query::rejoin(&row, written, mark, IsLast::Unknown))?;
    Some(format!(
        "line {}: took '{mark}' as part of the address; if it starts another column, add a header",
        row.line
    ))
}

/// Each CSV record, with its text as it was written.
fn records(content: &str, delimiter: u8) -> impl Iterator<Item = Result<(Row, &str), Problem>> {
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(content.as_bytes());
    let mut cells = StringRecord::new();
    std::iter::from_fn(move || {
        let before = reader.position().clone();
        let found = reader.read_record(&mut cells).unwrap_or(false);
        // The reader skips blank lines silently, so they are counted here.
        let mut raw = content.get(before.byte() as usize..reader.position().byte() as usize)?;
        let mut line = before.line() as u32;
        while raw.starts_with(['\r', '\n']) {
            raw = raw.split_once('\n').map_or("", |(_, rest)| rest);
            line += 1;
        }
        if !found || raw.is_empty() {
            return None;
        }
        if raw.trim_end().contains('\n') && hides_rows(raw, &cells, delimiter) {
            return Some(Err(Problem::OpenQuote(line)));
        }
        if raw.len() > MAX_ROW_BYTES {
            return Some(Err(Problem::LongRow(line)));
        }
        // A clone would be as large as the longest row so far.
        let mut copy = StringRecord::with_capacity(raw.len(), cells.len().min(MAX_COLUMNS));
        copy.extend(cells.iter().take(MAX_COLUMNS));
        Some(Ok((Row { line, cells: copy }, raw)))
    })
}

/// Whether a record of several lines is really several rows, behind a stray quotation mark.
fn hides_rows(raw: &str, cells: &StringRecord, delimiter: u8) -> bool {
    let is_row = |line: &str| {
        line.contains(delimiter as char) && line.split(delimiter as char).any(has_scheme)
    };
    raw.matches('"').count() % 2 == 1
        || cells
            .iter()
            .any(|cell| cell.contains('\n') && cell.lines().any(is_row))
}
