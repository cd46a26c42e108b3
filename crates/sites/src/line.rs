//! Cuts a line that a person typed at its address. Names have spaces of their own, so it is
//! cut nowhere else.

use crate::{
    address::{has_scheme, is_address, trim},
    heading::ADDRESS,
    punctuation::{
        CHINESE_STOPS, QUOTES, Setting, address_at, closer_of, is_closing, is_opening,
        markdown_link, opener_of,
    },
};

/// The parts of a line, without the punctuation between them.
#[derive(Default)]
pub(crate) struct Parts<'a> {
    pub before: &'a str,
    /// If the line has no address, this is a heading such as `URL`, or else the whole line.
    pub address: &'a str,
    pub after: &'a str,
    /// All that follows the address, as it was written.
    pub rest: &'a str,
}

pub(crate) fn split(line: &str) -> Parts<'_> {
    let line = without_bullet(trim(line));
    let link = markdown_link(line);
    let address = link
        .map(|(_, address)| address)
        .or_else(|| with_scheme(line))
        .or_else(|| without_scheme(line));
    let Some(address) = address else {
        return Parts {
            address: line,
            ..Parts::default()
        };
    };
    // `address` is a slice of `line`, so the two pointers give its place.
    let start = address.as_ptr().addr() - line.as_ptr().addr();
    let (before, rest) = (&line[..start], &line[start + address.len()..]);

    let name = match link {
        Some((words, _)) if !has_scheme(words) => tidy(words),
        _ => tidy(
            before
                .split("[http")
                .next()
                .unwrap_or(before)
                .trim_end_matches(is_opening),
        ),
    };
    // In `name (address) more words`, those words cannot be the name.
    let is_named = !name.is_empty() && before.ends_with(|c| closer_of(c).is_some());
    let after = if is_named {
        ""
    } else {
        tidy(rest.trim_start_matches(is_closing))
    };
    Parts {
        before: name,
        address,
        after,
        rest,
    }
}

/// The text of an item in a list such as `- item`.
pub(crate) fn without_bullet(line: &str) -> &str {
    let bullets = ["- [ ] ", "- [x] ", "- ", "* ", "+ ", "> ", "•", "·", "●"];
    bullets
        .iter()
        .find_map(|bullet| line.strip_prefix(bullet))
        .map_or(line, trim)
}

fn with_scheme(line: &str) -> Option<&str> {
    let before = line[..line.find("://")?].trim_end_matches(|c: char| c.is_ascii_alphanumeric());
    // In `a.test/?next=http://b.test/`, the address starts earlier.
    let word = before.rsplit(is_separator).next()?;
    if word.contains('/') && is_address(word) {
        return None;
    }
    Some(address_at(before, &line[before.len()..], Setting::Sentence))
}

/// The last word that looks like a host, or else like the heading of a column of addresses.
fn without_scheme(line: &str) -> Option<&str> {
    let words = || {
        line.split(is_separator)
            .map(|word| word.trim_matches(|c| QUOTES.contains(c) || c == '。'))
            .filter(|word| !word.is_empty())
    };
    let is_bracket = |c: char| closer_of(c).or(opener_of(c)).is_some();
    let is_header = || words().count() <= 3 && ADDRESS.grade(line) > 0;
    words()
        .rfind(|word| is_address(word))
        .or_else(|| {
            words()
                .flat_map(|word| word.split(is_bracket))
                .rfind(|word| is_address(word))
        })
        .or_else(|| words().rfind(|word| is_header() && ADDRESS.grade(word) > 0))
}

/// The full stop is left out, because it may be a dot of a host.
fn is_separator(c: char) -> bool {
    c.is_whitespace() || (c != '。' && CHINESE_STOPS.contains(c))
}

/// A name without the marks at its ends. Brackets go only if they are around all of it.
pub(crate) fn tidy(name: &str) -> &str {
    let name = name.trim_matches(|c| is_separator(c) || "。,;:\"*`|–—".contains(c));
    let name = name
        .strip_suffix(" -")
        .or(name.strip_prefix("- "))
        .unwrap_or(name);
    let mut chars = name.chars();
    match (chars.next().and_then(closer_of), chars.next_back()) {
        (Some(closer), Some(last)) if closer == last && !chars.as_str().contains(closer) => {
            trim(chars.as_str())
        }
        _ => name,
    }
}
