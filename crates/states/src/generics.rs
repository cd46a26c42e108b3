//! Matches an instantiation, `Queue<u8>::push`, to its generic function, `Queue<T>::push`.
//!
//! The MIR is written once for the generic function and the sizes once for each instantiation,
//! and only their names connect them.

/// What each generic parameter stands for.
#[derive(Debug, Default)]
pub struct Bindings(Vec<(String, String)>);

const PRIMITIVES: &str =
    "bool char str true false f32 f64 u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize";

impl Bindings {
    /// Finds the arguments that turn `generic` into `instance`. A type at the root of the crate
    /// looks like a parameter, so `is_type` has to tell them apart.
    pub fn find(generic: &str, instance: &str, is_type: impl Fn(&str) -> bool) -> Option<Self> {
        let mut bindings = Self::default();
        let (mut left, mut right) = (generic, instance);
        while !left.is_empty() {
            let before = &generic[..generic.len() - left.len()];
            if let Some(parameter) = parameter(before, left).filter(|name| !is_type(name)) {
                let argument = argument(right);
                bindings.0.push((parameter.to_owned(), argument.to_owned()));
                left = &left[parameter.len()..];
                right = &right[argument.len()..];
            } else if left.starts_with(", ") && right.starts_with('>') {
                // An instance leaves out the last arguments if they are the defaults...
                left = &left[2 + argument(&left[2..]).len()..];
            } else if left.starts_with('<') && right.starts_with("::") {
                // ...and the brackets too, if all of them are.
                left = after_brackets(left)?;
            } else {
                let character = left.chars().next()?;
                left = &left[character.len_utf8()..];
                right = right.strip_prefix(character)?;
            }
        }
        right.is_empty().then_some(bindings)
    }

    /// How much of the instance the parameters cover. Of two generic functions that match, the
    /// one that leaves less to its parameters is meant.
    pub fn looseness(&self) -> usize {
        let cost = |(parameter, argument): &(String, String)| match parameter.as_str() {
            // A type that is taken for a parameter, and stands for itself.
            same if same == argument => 0,
            // A trait's default method yields to an impl that names the type.
            "Self" => 1,
            _ => 1 + argument.len(),
        };
        self.0.iter().map(cost).sum()
    }

    /// Puts the arguments in place of the parameters in `ty`.
    pub fn apply(&self, ty: &str) -> String {
        let mut result = String::new();
        let mut rest = ty;
        while let Some(character) = rest.chars().next() {
            let at_start = !result.ends_with(|c| is_word(c) || c == ':' || c == '\'');
            let found = self.0.iter().find(|(parameter, argument)| {
                let after = rest.strip_prefix(parameter.as_str());
                // Two `impl Trait` parameters can be spelt alike and stand for different types.
                let is_unique = || self.0.iter().all(|(p, a)| p != parameter || a == argument);
                at_start && after.is_some_and(|after| !after.starts_with(is_word)) && is_unique()
            });
            let (taken, put) = match found {
                Some((parameter, argument)) => (parameter.len(), argument.as_str()),
                None => (character.len_utf8(), &rest[..character.len_utf8()]),
            };
            result.push_str(put);
            rest = &rest[taken..];
        }
        result
    }
}

pub fn is_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// The generic parameter at the start of `text`, if there is one.
fn parameter<'a>(before: &str, text: &'a str) -> Option<&'a str> {
    let opens_impl_block = before.ends_with("::<") || before == "<";
    let may_be_type = before.ends_with(['<', '(', '[', '&', ' '])
        && !before.ends_with(" as ")
        && !before.ends_with("dyn ");
    if !may_be_type {
        return None;
    }
    let name = argument(text);
    let is_name = name.chars().all(is_word)
        && name.starts_with(|c: char| !c.is_ascii_digit())
        && !PRIMITIVES.split(' ').any(|primitive| primitive == name);
    (is_name || name.starts_with("impl ") && !opens_impl_block).then_some(name)
}

/// The type or constant at the start of `text`: all up to the comma or bracket that ends it.
pub fn argument(text: &str) -> &str {
    let mut depth = 0;
    for (at, character) in text.char_indices() {
        match character {
            '>' if text[..at].ends_with('-') => {}
            '<' | '(' | '[' | '{' => depth += 1,
            '>' | ')' | ']' | '}' if depth > 0 => depth -= 1,
            '>' | ')' | ']' | ',' | ';' if depth == 0 => return &text[..at],
            ' ' if depth == 0 && text[at..].starts_with(" as ") => return &text[..at],
            _ => {}
        }
    }
    text
}

/// The text after the `<...>` at the start of `text`.
pub fn after_brackets(text: &str) -> Option<&str> {
    let mut depth = 0;
    for (at, character) in text.char_indices() {
        match character {
            '<' => depth += 1,
            _ if depth == 0 => return None,
            '>' if text[..at].ends_with('-') => {}
            '>' if depth == 1 => return Some(&text[at + 1..]),
            '>' => depth -= 1,
            _ => {}
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn apply(generic: &str, instance: &str, ty: &str) -> Option<String> {
        Some(Bindings::find(generic, instance, |name| name == "Disk")?.apply(ty))
    }

    #[test]
    fn arguments_may_hold_commas_and_arrows() {
        let ty = apply("f<T, N>", "f<fn(u8, u8) -> u8, 4>", "[T; N]");
        assert_eq!(ty.unwrap(), "[fn(u8, u8) -> u8; 4]");
    }

    #[test]
    fn a_parameter_is_replaced_only_as_a_whole_word() {
        let ty = apply("f<T>", "f<u8>", "(Tree<T>, m::T)");
        assert_eq!(ty.unwrap(), "(Tree<u8>, m::T)");
    }

    #[test]
    fn a_type_of_the_crate_is_not_a_parameter() {
        assert_eq!(
            apply("<Disk as Store>::put<T>", "<Net as Store>::put<u8>", "T"),
            None
        );
    }

    #[test]
    fn default_arguments_may_be_left_out() {
        assert_eq!(apply("Map<K, S>::get", "Map<u8>::get", "K").unwrap(), "u8");
        assert_eq!(
            apply("Map<K, S>::get<T>", "Map::get<u8>", "T").unwrap(),
            "u8"
        );
    }
}
