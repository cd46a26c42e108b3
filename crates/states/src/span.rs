//! A stretch of source code, as the compiler names it.

/// Both count from 1, and a column counts characters, not bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Span {
    pub file: String,
    pub start: Position,
    /// Just past the last character.
    pub end: Position,
}

impl Span {
    /// Reads `src/lib.rs:3:16: 4:2`, from the right because a file's name can hold colons.
    pub fn parse(text: &str) -> Option<Self> {
        let (rest, end) = text.rsplit_once(": ")?;
        let (end_line, end_column) = end.split_once(':')?;
        let (rest, column) = rest.rsplit_once(':')?;
        let (file, line) = rest.rsplit_once(':')?;
        let position = |line: &str, column: &str| {
            Some(Position {
                line: line.parse().ok()?,
                column: column.parse().ok()?,
            })
        };
        Some(Self {
            file: file.to_owned(),
            start: position(line, column)?,
            end: position(end_line, end_column)?,
        })
    }

    pub fn contains(&self, other: &Self) -> bool {
        self.file == other.file && self.start <= other.start && other.end <= self.end
    }
}
