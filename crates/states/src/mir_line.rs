//! Takes a line of MIR apart.

use crate::span::Span;

/// Splits a line of MIR into its code and the span in its comment.
pub fn code_and_span(line: &str) -> (&str, Option<Span>) {
    let comment = line
        .rsplit_once(" // scope ")
        .or_else(|| line.rsplit_once(" // in scope "));
    match comment {
        Some((code, comment)) => {
            let span = comment
                .split_once(" at ")
                .and_then(|(_, at)| Span::parse(at));
            (code.trim(), span)
        }
        None => (line.trim(), None),
    }
}

/// The text after the first `before`, up to the next `after`.
pub fn between<'a>(text: &'a str, before: &str, after: &str) -> Option<&'a str> {
    Some(text.split_once(before)?.1.split_once(after)?.0)
}

/// The text before the `)` that closes a parenthesis opened earlier.
pub fn up_to_closing(text: &str) -> Option<&str> {
    let mut depth = 0;
    for (at, character) in text.char_indices() {
        match character {
            '(' => depth += 1,
            ')' if depth == 0 => return Some(&text[..at]),
            ')' => depth -= 1,
            _ => {}
        }
    }
    None
}
