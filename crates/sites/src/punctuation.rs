//! Tells an address from the punctuation that people write around it.

use crate::address::{has_scheme, is_address};

/// Each opening mark with its closing one.
#[rustfmt::skip]
const BRACKETS: [(char, char); 13] = [
    ('(', ')'), ('[', ']'), ('{', '}'), ('<', '>'), ('（', '）'), ('【', '】'), ('《', '》'),
    ('〈', '〉'), ('「', '」'), ('『', '』'), ('［', '］'), ('“', '”'), ('‘', '’'),
];
/// Quotation marks, and Markdown's marks for bold text and for code.
pub(crate) const QUOTES: &str = "\"'*`";
pub(crate) const CHINESE_STOPS: &str = "。，；：、！？…";

/// Where an address stands. In a cell, we trust more of the text to belong to it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Setting {
    Cell,
    Sentence,
}

pub(crate) fn closer_of(opener: char) -> Option<char> {
    BRACKETS
        .iter()
        .find(|pair| pair.0 == opener)
        .map(|pair| pair.1)
}

pub(crate) fn opener_of(closer: char) -> Option<char> {
    BRACKETS
        .iter()
        .find(|pair| pair.1 == closer)
        .map(|pair| pair.0)
}

pub(crate) fn is_opening(c: char) -> bool {
    closer_of(c).is_some() || QUOTES.contains(c)
}

pub(crate) fn is_closing(c: char) -> bool {
    opener_of(c).is_some() || QUOTES.contains(c) || CHINESE_STOPS.contains(c) || c == '.'
}

/// The address at the start of `text`. `before` is the text that leads up to it.
pub(crate) fn address_at<'a>(before: &str, text: &'a str, setting: Setting) -> &'a str {
    let host_start = text.find("://").map_or(0, |at| at + 3);
    let host_end = text[host_start..]
        .find(['/', '?', '#'])
        .map_or(text.len(), |at| host_start + at);
    // A password may hold any mark. If we cut it, its first half would be shown as a host.
    let mut first_word = text[..host_end].split(char::is_whitespace);
    let login_end = first_word
        .next()
        .and_then(|word| word.rfind('@'))
        .unwrap_or(0);

    let is_open_before = |opener: char| {
        before
            .rfind([opener, closer_of(opener).unwrap_or(opener)])
            .is_some_and(|at| before[at..].starts_with(opener))
    };
    let mut open_brackets = Vec::new();
    let mut end = text.len();
    for (at, c) in text.char_indices() {
        if at < login_end.max(host_start) || c.is_ascii_alphanumeric() {
            continue;
        }
        let (address, rest) = (&text[..at], &text[at + c.len_utf8()..]);
        let in_host = at < host_end;
        let after_chinese = !in_host && address.ends_with(is_chinese);
        let in_path = at > host_end + 1;
        let belongs = if open_brackets.pop_if(|closer| *closer == c).is_some() {
            true
        } else if let Some(closer) = closer_of(c) {
            open_brackets.push(closer);
            match c {
                // As in `http://[::1]/`.
                '[' if at == host_start => true,
                '(' | '[' | '{' => in_path || (!in_host && !rest.starts_with(is_chinese)),
                '<' => in_path && setting == Setting::Cell,
                '《' => in_path,
                _ => after_chinese,
            }
        } else if let Some(opener) = opener_of(c) {
            c.is_ascii() && !in_host && !is_open_before(opener)
        } else if c == '。' && in_host {
            // A Chinese keyboard types this for the dots of a host.
            !address.contains('.') && rest.starts_with(|c: char| c.is_ascii_alphanumeric())
        } else if CHINESE_STOPS.contains(c) {
            setting == Setting::Cell && after_chinese && rest.starts_with(is_chinese)
        } else if QUOTES.contains(c) {
            !before.ends_with(c) && (c != '"' || setting == Setting::Cell)
        } else {
            setting == Setting::Cell || !c.is_whitespace()
        };
        if !belongs {
            end = at;
            break;
        }
    }
    without_last_stops(&text[..end], host_end, setting)
}

fn is_chinese(c: char) -> bool {
    !c.is_ascii() && c.is_alphanumeric()
}

fn without_last_stops(mut address: &str, host_end: usize, setting: Setting) -> &str {
    if setting == Setting::Sentence {
        address = address.trim_end_matches([',', ';', ':', '!', '?']);
    }
    let without_dots = address.trim_end_matches('.');
    let path = without_dots.get(host_end..).unwrap_or("");
    let last_part = path.rsplit('/').next().unwrap_or("");
    // The dot of `/wiki/Apple_Inc.` belongs to the address. The last one of `/index.html.` does not.
    let may_end_in_dot = !last_part.is_empty()
        && !last_part.contains('.')
        && (setting == Setting::Cell || last_part.contains('_'));
    if may_end_in_dot {
        address
    } else {
        without_dots
    }
}

/// The first Markdown link in `text`, as its words and its address.
pub(crate) fn markdown_link(text: &str) -> Option<(&str, &str)> {
    let middle = text.find("](")?;
    // The words may hold brackets of their own.
    let mut depth = 0;
    let start = text[..middle].rfind(|c| {
        depth += i32::from(c == ']') - i32::from(c == '[');
        depth < 0
    })?;
    let target = text[middle + 2..].trim_start_matches([' ', '<']);
    let address = address_at("(<", target, Setting::Sentence);
    let is_closed = target[address.len()..].contains(')');
    (is_closed && is_address(address)).then_some((&text[start + 1..middle], address))
}

/// If `cell` is an address with punctuation around it, the address. Otherwise, all of `cell`.
pub(crate) fn bare_address(cell: &str) -> &str {
    // Almost every cell is like this, and a long list is read much faster for the short cut.
    let plain_end = |c: char| c.is_ascii_alphanumeric() || c == '/';
    if cell.is_ascii() && cell.starts_with(plain_end) && cell.ends_with(plain_end) {
        return cell;
    }
    let inside = cell.trim_start_matches(is_opening);
    let before = &cell[..cell.len() - inside.len()];
    if before.contains('[')
        && let Some((_, address)) = markdown_link(cell)
    {
        return address;
    }
    let address = if has_scheme(inside) {
        address_at(before, inside, Setting::Cell)
    } else {
        inside.trim_end_matches(is_closing)
    };
    let after = &inside[address.len()..];
    let is_wrapped = !before.is_empty() && !after.is_empty() && after.chars().all(is_closing);
    let is_followed = before.is_empty() && (has_scheme(address) || after.starts_with('。'));
    if (is_wrapped || is_followed) && is_address(address) {
        address
    } else {
        cell
    }
}
