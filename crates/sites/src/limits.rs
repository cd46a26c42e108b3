//! How large a list may be. These limits keep a broken file from filling the memory.

/// The whole list, unpacked.
pub(crate) const MAX_BYTES: u64 = 512 << 20;
pub(crate) const MAX_ROWS: usize = 10_000_000;
/// A line of text, an item of a JSON array, or a row of a workbook.
pub(crate) const MAX_ROW_BYTES: usize = 1 << 20;
/// How many rows decide the form and the columns. The rest are read one at a time.
pub(crate) const SAMPLE_ROWS: usize = 1000;
/// Columns past this are not looked at, so that one stray cell cannot make every row huge.
pub(crate) const MAX_COLUMNS: usize = 256;
