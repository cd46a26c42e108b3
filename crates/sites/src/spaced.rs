//! Text with no delimiter: on each line, an address among other words.

use crate::{
    address::{is_address, trim},
    limits::SAMPLE_ROWS,
    line::{self, Parts},
    punctuation::{CHINESE_STOPS, opener_of},
    row::Row,
};

pub(crate) fn rows(content: &str) -> impl Iterator<Item = Row> {
    let (mut name_first, mut numbered) = (false, true);
    for text in content
        .lines()
        .filter(|text| !text.is_empty())
        .take(SAMPLE_ROWS / 5)
    {
        let parts = line::split(text);
        if is_address(parts.address) {
            name_first |= !parts.before.is_empty();
            // A name may start with a number too, so we remove numbers only if all lines have one.
            let has_bullet = line::without_bullet(trim(text)) != trim(text);
            numbered &= has_bullet || without_number(text).is_some();
        }
    }
    let lines = (1..)
        .zip(content.lines())
        .filter(|(_, text)| !text.is_empty());
    lines.flat_map(move |(line, text)| {
        let text = without_number(text).filter(|_| numbered).unwrap_or(text);
        sites_in(text).map(
            move |Parts {
                      before,
                      address,
                      after,
                      ..
                  }| {
                let cells: &[&str] = match (name_first, before) {
                    (true, _) => &[before, address, after],
                    (false, "") => &[address, after],
                    (false, _) => &[address, before],
                };
                Row {
                    line,
                    cells: cells.iter().collect(),
                }
            },
        )
    })
}

/// A sentence may name several sites, as in `甲：http://a.test/；乙：http://b.test/`.
fn sites_in(text: &str) -> impl Iterator<Item = Parts<'_>> {
    let mut next = Some(line::split(text));
    std::iter::from_fn(move || {
        let mut parts = next.take()?;
        let rest = parts.rest.trim_start_matches(|c| opener_of(c).is_some());
        next = rest
            .strip_prefix(|c| CHINESE_STOPS.contains(c))
            .filter(|rest| rest.contains("://"))
            .map(line::split)
            .filter(|other| other.before.is_empty() == parts.before.is_empty());
        if next.is_some() {
            parts.after = "";
        }
        Some(parts)
    })
}

/// The line after a number such as `1.`, `1、`, `(1)`, `#1` or `1`.
fn without_number(line: &str) -> Option<&str> {
    let number = trim(line).trim_start_matches(['#', '(', '（']);
    let after_digits = number
        .strip_prefix(|c: char| c.is_ascii_digit())?
        .trim_start_matches(|c: char| c.is_ascii_digit());
    let rest = after_digits.strip_prefix(|c: char| c.is_whitespace() || ".)）、．".contains(c))?;
    // `163.com` is a host.
    let is_host = after_digits.starts_with('.')
        && rest.starts_with(|c: char| c.is_ascii_alphanumeric())
        && !rest.contains("://");
    (!is_host).then_some(rest)
}
