//! Reads the output of `-Zprint-type-sizes`. After a common prefix, a future looks like this:
//!
//! ```text
//! type: `{async fn body of nap()}`: 8 bytes, alignment: 4 bytes
//!     discriminant: 1 bytes
//!     variant `Suspend0`: 5 bytes
//!         upvar `.x`: 4 bytes, offset: 0 bytes, alignment: 4 bytes
//!         local `.__awaitee`: 1 bytes, type: {async fn body of tick()}
//! ```

use std::collections::HashMap;

/// The layouts of one crate's futures, and the sizes of its other types.
#[derive(Default)]
pub struct Layouts {
    pub futures: Vec<Layout>,
    /// A list, because different types can print alike: an async block in a generic function.
    sizes: HashMap<String, Vec<u64>>,
}

pub struct Layout {
    pub ty: String,
    pub size: u64,
    pub variants: Vec<Variant>,
    tag_size: u64,
}

pub struct Variant {
    pub name: String,
    /// With the tag.
    pub size: u64,
    pub slots: Vec<Slot>,
}

/// The bytes of one variable.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Slot {
    pub name: String,
    pub captured: bool,
    pub offset: u64,
    pub size: u64,
    /// Given only for awaited futures and unnamed values.
    pub ty: Option<String>,
}

impl Layouts {
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut layouts = Self::default();
        let mut in_future = false;
        let mut offset = 0;
        for line in text
            .lines()
            .filter_map(|l| l.strip_prefix("print-type-size "))
        {
            let unknown = || format!("unexpected type size `{}`", line.trim());
            if let Some(header) = line.strip_prefix("type: `") {
                let (ty, rest) = header.rsplit_once("`: ").ok_or_else(unknown)?;
                let size = bytes(rest).ok_or_else(unknown)?;
                layouts.note_size(ty, size);
                in_future = ty.starts_with("{async ");
                if in_future {
                    offset = 0;
                    layouts.futures.push(Layout {
                        ty: ty.to_owned(),
                        size,
                        variants: Vec::new(),
                        tag_size: 0,
                    });
                }
            } else if in_future && let Some(future) = layouts.futures.last_mut() {
                future.read(line.trim(), &mut offset).ok_or_else(unknown)?;
            }
        }
        Ok(layouts)
    }

    /// The report leaves out references, arrays and tuples. But a future wraps each local in a
    /// `MaybeUninit`, which is listed and is as large as what it holds.
    fn note_size(&mut self, ty: &str, size: u64) {
        let inner = ty
            .strip_prefix("std::mem::MaybeUninit<")
            .and_then(|rest| rest.strip_suffix('>'));
        let sizes = self.sizes.entry(inner.unwrap_or(ty).to_owned());
        sizes.or_default().push(size);
    }

    /// Whether `ty` has this size, or `None` if the report does not tell.
    pub fn has_size(&self, ty: &str, size: u64) -> Option<bool> {
        match ty {
            "u8" | "i8" | "bool" => Some(size == 1),
            "u16" | "i16" => Some(size == 2),
            "u32" | "i32" | "f32" | "char" => Some(size == 4),
            "u64" | "i64" | "f64" => Some(size == 8),
            _ => self.sizes.get(ty).map(|sizes| sizes.contains(&size)),
        }
    }

    pub fn lists(&self, ty: &str) -> bool {
        self.sizes.contains_key(ty)
    }
}

impl Layout {
    /// The bytes that a state needs. The report leaves out the captured variables when they
    /// lie after the state's locals, but they are there in every state, as in Unresumed.
    pub fn state_size(&self, name: &str) -> Option<u64> {
        let size = |name| Some(self.variants.iter().find(|v| v.name == name)?.size);
        Some(size(name)?.max(size("Unresumed")?))
    }

    /// Takes in one line. The report gives an offset only where a field does not follow on
    /// from the line before, so `offset` carries the running total.
    fn read(&mut self, line: &str, offset: &mut u64) -> Option<()> {
        let (label, rest) = line.split_once(": ")?;
        let size = bytes(rest)?;
        match label.trim_end_matches('`').split_once(" `") {
            None if label == "discriminant" => self.tag_size = size,
            None if label == "padding" => *offset += size,
            None if label == "end padding" => {}
            Some(("variant", name)) => {
                *offset = self.tag_size;
                self.variants.push(Variant {
                    name: name.to_owned(),
                    size: size + self.tag_size,
                    slots: Vec::new(),
                });
            }
            Some((kind @ ("upvar" | "local"), name)) => {
                let (numbers, ty) = match rest.split_once(", type: ") {
                    Some((numbers, ty)) => (numbers, Some(ty.to_owned())),
                    None => (rest, None),
                };
                if let Some((_, given)) = numbers.split_once("offset: ") {
                    *offset = bytes(given)?;
                }
                let name = name.strip_prefix('.')?;
                self.variants.last_mut()?.slots.push(Slot {
                    // The MIR has no such prefix on a variable that is captured by reference.
                    name: name.strip_prefix("_ref__").unwrap_or(name).to_owned(),
                    captured: kind == "upvar",
                    offset: *offset,
                    size,
                    ty,
                });
                *offset += size;
            }
            _ => return None,
        }
        (*offset <= self.size).then_some(())
    }
}

/// The number at the start of `12 bytes, ...`.
fn bytes(text: &str) -> Option<u64> {
    text.split_once(" bytes")?.0.parse().ok()
}
