//! Shortens the long names that the compiler prints.

use crate::generics::is_word;

/// Drops the module paths from a type or a function: `std::vec::Vec<bytes::Bytes>` becomes
/// `Vec<Bytes>`. By convention only modules start with a small letter, so `File::create` stays.
pub fn without_paths(name: &str) -> String {
    let mut short = String::new();
    let mut parts = name.split("::").peekable();
    while let Some(part) = parts.next() {
        let Some(next) = parts.peek() else {
            short.push_str(part);
            break;
        };
        let before_word = part.trim_end_matches(is_word);
        if part[before_word.len()..].starts_with(char::is_lowercase) && !next.starts_with('{') {
            short.push_str(before_word);
        } else {
            short.push_str(part);
            short.push_str("::");
        }
    }
    short
}
