//! A row of cells, whichever form the list came in.

use crate::{
    address::{is_address, trim},
    punctuation,
};
use csv::StringRecord;

pub(crate) struct Row {
    pub line: u32,
    pub cells: StringRecord,
}

impl Row {
    /// The text of a cell. If that is an address, it comes without the punctuation around it.
    pub fn cell(&self, index: usize) -> &str {
        punctuation::bare_address(self.as_written(index))
    }

    pub fn as_written(&self, index: usize) -> &str {
        let cell = self.cells.get(index).unwrap_or("");
        // After a space, a quotation mark is no longer CSV's own, but it was meant to be.
        let quoted = cell
            .strip_prefix(' ')
            .and_then(|cell| trim(cell).strip_prefix('"')?.strip_suffix('"'));
        trim(quoted.unwrap_or(cell))
    }

    pub fn filled(&self) -> usize {
        self.cells
            .iter()
            .filter(|cell| !trim(cell).is_empty())
            .count()
    }

    pub fn has_address(&self) -> bool {
        (0..self.cells.len()).any(|index| is_address(self.cell(index)))
    }
}
