//! Lines that start with `#`: most are comments, and some are a spreadsheet's rows.
//! Markdown's lines of dashes and its code fences count as comments too.

use crate::{
    address::{is_address, trim},
    site::List,
};
use std::borrow::Cow;

/// What a spreadsheet leaves in a cell that it could not work out.
const CELL_ERRORS: [&str; 7] = ["N/A", "REF!", "VALUE!", "NAME?", "DIV/0!", "NUM!", "NULL!"];
/// How many line numbers a note gives.
const NAMED_LINES: usize = 10;

/// `content` with an empty line for each comment, so that the other lines keep their numbers.
pub(crate) fn blank_out<'a>(content: &'a str, list: &mut List) -> Cow<'a, str> {
    if !content.lines().any(is_comment) {
        return content.into();
    }
    let (mut kept, mut count, mut with_address) =
        (String::with_capacity(content.len()), 0, Vec::new());
    for (number, line) in (1u32..).zip(content.split_inclusive('\n')) {
        if is_comment(line) {
            count += 1;
            with_address.extend(has_address(line).then_some(number));
            kept.push('\n');
        } else {
            kept.push_str(line);
        }
    }
    list.chosen.push(format!("skipped comments: {count}"));
    if !with_address.is_empty() {
        let lines: Vec<String> = with_address
            .iter()
            .take(NAMED_LINES)
            .map(u32::to_string)
            .collect();
        let more = if with_address.len() > NAMED_LINES {
            " and more"
        } else {
            ""
        };
        list.doubts.push(format!(
            "skipped as a comment, though it holds an address: line {}{more}",
            lines.join(", ")
        ));
    }
    kept.into()
}

fn cells(line: &str) -> impl Iterator<Item = &str> {
    line.split(|c: char| c.is_whitespace() || ",;|\"".contains(c))
}

fn has_address(line: &str) -> bool {
    cells(line).any(|cell| is_address(cell.trim_start_matches('#')))
}

/// As in `|---|:--|` below the header of a table.
fn is_markdown_rule(line: &str) -> bool {
    let is_drawn = |byte| b"-=:| ".contains(&byte);
    line.starts_with("```")
        || (line.bytes().all(is_drawn)
            && (line.contains("---")
                || line.contains("===")
                || (line.contains('|') && line.contains('-'))))
}

fn is_comment(line: &str) -> bool {
    is_markdown_rule(trim(line))
        || trim(line).strip_prefix('#').is_some_and(|rest| {
            let first = cells(rest).next().unwrap_or("");
            let is_row =
                (first.parse::<u32>().is_ok() || CELL_ERRORS.contains(&first)) && has_address(rest);
            let is_header = rest.starts_with([',', ';']) && !has_address(rest);
            !is_row && !is_header
        })
}
