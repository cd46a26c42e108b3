//! The file of spans, which all the tasks of a trace share.

use std::{
    fs::File,
    io::{self, Write},
    path::Path,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    thread,
    time::{Duration, Instant},
};

/// It starts with a byte order mark, so that Excel reads the names as UTF-8.
pub(crate) const HEADER: &str = "\u{feff}model,name,state,reason,start_ms,duration_ms,worker\n";
/// Rows are written when there are this many bytes of them.
const WRITE_BYTES: usize = 64 << 10;
const WRITE_EVERY: Duration = Duration::from_millis(100);

pub(crate) struct Output {
    zero: Instant,
    buffer: Mutex<Buffer>,
}

struct Buffer {
    file: File,
    rows: Vec<u8>,
    error: Option<io::Error>,
}

impl Output {
    pub fn append_to(path: &Path, zero: Instant) -> io::Result<Self> {
        let buffer = Mutex::new(Buffer {
            file: File::options().append(true).open(path)?,
            rows: Vec::new(),
            error: None,
        });
        Ok(Self { zero, buffer })
    }

    /// Starts a thread that writes the rows regularly, for as long as the trace lasts. So a
    /// program that hangs and is killed still leaves the spans that have ended.
    pub fn write_regularly(self: &Arc<Self>) -> io::Result<()> {
        let output = Arc::downgrade(self);
        let write = move || {
            while let Some(output) = output.upgrade() {
                output.buffer().write();
                drop(output);
                thread::sleep(WRITE_EVERY);
            }
        };
        thread::Builder::new().spawn(write).map(drop)
    }

    /// Adds a row. `first_cells` are its model and name, its state, and its reason.
    pub fn add(&self, first_cells: [&[u8]; 3], start: Instant, end: Instant, worker: u32) {
        // Both ends are rounded in the same way, so that a task's spans leave no gaps.
        let [start_us, end_us] = [start, end].map(|time| (time - self.zero).as_micros() as u64);
        let length_us = end_us - start_us;
        let mut buffer = self.buffer();
        for cells in first_cells {
            buffer.rows.extend_from_slice(cells);
        }
        push_ms(&mut buffer.rows, start_us);
        push_ms(&mut buffer.rows, length_us);
        buffer
            .rows
            .extend_from_slice(itoa::Buffer::new().format(worker).as_bytes());
        buffer.rows.push(b'\n');
        if buffer.rows.len() > WRITE_BYTES {
            buffer.write();
        }
    }

    /// Writes the rows that are left, and tells whether all writing went well.
    pub fn flush(&self) -> io::Result<()> {
        let mut buffer = self.buffer();
        buffer.write();
        buffer.error.take().map_or(Ok(()), Err)
    }

    fn buffer(&self) -> MutexGuard<'_, Buffer> {
        self.buffer.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Buffer {
    fn write(&mut self) {
        // A write that failed may have left half a row, so nothing is added after it.
        if self.error.is_none() {
            self.error = self.file.write_all(&self.rows).err();
        }
        self.rows.clear();
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.write();
    }
}

/// Adds a cell such as `12.034,`. `write!` would be a large part of what tracing costs.
fn push_ms(row: &mut Vec<u8>, micros: u64) {
    row.extend_from_slice(itoa::Buffer::new().format(micros / 1000).as_bytes());
    let digit = |place: u64| b'0' + (micros / place % 10) as u8;
    row.extend([b'.', digit(100), digit(10), digit(1), b',']);
}

/// `text` as a CSV cell on one line, with the comma after it. A cell that a spreadsheet would run
/// as a formula gets an apostrophe in front, as in all of crawlbench's files.
pub(crate) fn cell(text: &str) -> Vec<u8> {
    if text.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        return [text.as_bytes(), b","].concat();
    }
    let mut cell = one_line(text);
    if cell
        .trim_start_matches('\'')
        .starts_with(['=', '+', '-', '@'])
    {
        cell.insert(0, '\'');
    }
    if cell.contains([',', '"']) {
        cell = format!("\"{}\"", cell.replace('"', "\"\""));
    }
    cell.push(',');
    cell.into()
}

pub(crate) fn one_line(text: &str) -> String {
    let is_blank = |c: char| c.is_control() || c.is_whitespace();
    text.trim_matches(is_blank).replace(char::is_control, " ")
}
