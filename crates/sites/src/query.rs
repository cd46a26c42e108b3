//! Mends an address that was cut at a comma or semicolon of its own, as in `?ids=1,2`.
//!
//! People do not put quotation marks around such an address. If it is the last column, the cells
//! after it can only be its pieces.

use crate::{
    address::is_address,
    heading::ADDRESS,
    punctuation::{CHINESE_STOPS, is_closing},
    row::Row,
};

/// Whether the addresses are the last column.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum IsLast {
    Yes,
    No,
    /// There is no header, and every address has a query.
    Unknown,
}

pub(crate) fn is_last_column(sample: &[Row]) -> IsLast {
    let (mut last, mut not_last) = (0, 0);
    for row in sample {
        let heading = || (0..row.cells.len()).rfind(|&at| ADDRESS.grade(row.cell(at)) > 0);
        match first_address(row).or_else(heading) {
            Some(at) if row.cell(at).contains('?') => {}
            Some(at) if at + 1 == row.cells.len() => last += 1,
            Some(_) => not_last += 1,
            None => {}
        }
    }
    match (last, not_last) {
        (0, 0) => IsLast::Unknown,
        _ if last > not_last => IsLast::Yes,
        _ => IsLast::No,
    }
}

fn first_address(row: &Row) -> Option<usize> {
    (0..row.cells.len()).find(|&at| is_address(row.cell(at)))
}

/// The row with its address whole again, if it was cut. `written` is the row's text.
pub(crate) fn rejoin(row: &Row, written: &str, delimiter: char, is_last: IsLast) -> Option<Row> {
    if is_last == IsLast::No || !",;".contains(delimiter) {
        return None;
    }
    // Looking for an address is slow, and the last cell has no pieces after it anyway.
    let at = (0..row.cells.len().checked_sub(1)?)
        .find(|&at| row.cell(at).contains('/') && is_address(row.cell(at)))?;
    let start = row.cell(at);
    let pieces: Vec<&str> = row.cells.iter().skip(at + 1).map(str::trim_end).collect();
    let tail = pieces.join(&delimiter.to_string());
    let tail = tail.trim_end_matches(delimiter);
    let whole = format!("{start}{delimiter}{tail}");

    let word_end = tail.find(|c: char| c.is_whitespace() || CHINESE_STOPS.contains(c));
    let continues = match (start.contains('?'), is_last) {
        // In `http://a.test/?ids=1,2 甲`, a name follows the last piece.
        (has_query, _) if let Some(end) = word_end => {
            let (piece, words) = tail.split_at(end);
            let looks_like_name =
                piece.starts_with(char::is_alphabetic) && !piece.contains('=') && words.is_ascii();
            let may_be_piece =
                !piece.is_empty() && continues_query(start, piece) && !looks_like_name;
            has_query && may_be_piece && (at == 0 || words.chars().all(is_closing))
        }
        (true, IsLast::Yes) => true,
        (true, _) => pieces.iter().all(|piece| continues_query(start, piece)),
        // A path such as `/0,12,3.html` or `/a;jsessionid=1`.
        (false, _) => {
            start.matches('/').count() > 2
                && !start.ends_with('/')
                && tail.is_ascii()
                && tail.contains(['/', '.', '='])
                && !tail.contains("://")
        }
    };
    // If the text differs, the writer used quotation marks, and so meant these cells.
    let is_unquoted = written.contains(&whole);
    (continues && is_unquoted && !tail.is_empty()).then(|| Row {
        line: row.line,
        cells: row.cells.iter().take(at).chain([&*whole]).collect(),
    })
}

/// A name starts with a capital or a Chinese character. In a query, such a piece comes only
/// after a value like it, as in `?country=US,CN`.
fn continues_query(start: &str, piece: &str) -> bool {
    let value = start.rsplit(['=', '?']).next().unwrap_or("");
    let is_capital = |text: &str| text.starts_with(|c: char| c.is_ascii_uppercase());
    let is_like_value = |test: &dyn Fn(&str) -> bool| !test(piece) || test(value);
    let is_chinese = |text: &str| !text.is_ascii();
    !piece.starts_with("http")
        && (piece.contains('=') || (is_like_value(&is_capital) && is_like_value(&is_chinese)))
}
