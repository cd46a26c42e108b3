//! An xlsx workbook: the visible sheet that holds the most addresses.

use crate::{
    address::has_scheme,
    error::Problem,
    hints::Hints,
    limits::{MAX_BYTES, MAX_COLUMNS, MAX_ROW_BYTES},
    row::Row,
    site::List,
    table,
};
use calamine::{Data, Reader, SheetVisible, Xlsx};
use csv::StringRecord;
use std::{
    collections::HashMap,
    io::{self, Cursor, Read},
};

type Links = HashMap<u32, String>;
type Workbook<'a> = Xlsx<Cursor<&'a [u8]>>;

fn unreadable(error: impl ToString) -> Problem {
    Problem::Workbook(error.to_string())
}

/// The size of the workbook's files, unpacked.
fn unpacked_size(bytes: &[u8]) -> Result<u64, Problem> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(unreadable)?;
    let mut total = 0;
    for index in 0..archive.len() {
        let file = archive.by_index(index).map_err(unreadable)?;
        let room = MAX_BYTES - total;
        if file.size() > room {
            return Err(Problem::TooLarge);
        }
        // The size that the archive gives may be wrong, so we count the bytes too.
        total += io::copy(&mut file.take(room + 1), &mut io::sink()).map_err(unreadable)?;
        if total > MAX_BYTES {
            return Err(Problem::TooLarge);
        }
    }
    Ok(total)
}

pub(crate) fn read(bytes: &[u8], hints: &Hints, list: &mut List) -> Result<(), Problem> {
    // A workbook stores a text once, however many cells show it. So a small file can hold
    // gigabytes of cells. The cells of a real one are not much larger than its files.
    let most_text = (4 * unpacked_size(bytes)? + (32 << 20)).min(MAX_BYTES);
    let mut workbook = Xlsx::new(Cursor::new(bytes)).map_err(unreadable)?;
    let sheets = workbook.sheets_metadata().to_vec();
    let (mut best, mut problem) = (None, Problem::Empty);
    let usable = |list: &List| {
        list.sites
            .iter()
            .filter(|site| site.problem.is_none())
            .count()
    };
    for sheet in sheets
        .iter()
        .filter(|sheet| sheet.visible == SheetVisible::Visible)
    {
        let by_text = read_sheet(&mut workbook, &sheet.name, &Links::new(), most_text, hints);
        let read = by_text.or_else(|problem| match links(&mut workbook, &sheet.name) {
            links if links.is_empty() => Err(problem),
            links => read_sheet(&mut workbook, &sheet.name, &links, most_text, hints),
        });
        match read {
            Ok(read)
                if best
                    .as_ref()
                    .is_none_or(|(_, best)| usable(&read) > usable(best)) =>
            {
                best = Some((&sheet.name, read))
            }
            Err(this @ (Problem::RepeatedText | Problem::LongRow(_))) => return Err(this),
            Err(this) if matches!(problem, Problem::Empty) => problem = this,
            _ => {}
        }
    }
    let (chosen, read) = best.ok_or(problem)?;
    *list = read;
    let others = sheets
        .iter()
        .map(|sheet| &sheet.name)
        .filter(|other| *other != chosen);
    list.doubts.extend(
        others.map(|other| format!("skipped the sheet {other:?}; only {chosen:?} is read")),
    );
    Ok(())
}

/// The first web link in each row, by the row's number from 0.
fn links(workbook: &mut Workbook, sheet: &str) -> Links {
    let links = workbook
        .hyperlinks_by_sheet_name(sheet)
        .unwrap_or_default()
        .into_iter()
        .rev();
    links
        .filter_map(|link| {
            Some((
                link.range.start.0,
                link.target.filter(|target| has_scheme(target))?,
            ))
        })
        .collect()
}

/// Cell by cell, because a whole range is as large as the rectangle around its farthest cell.
/// `links`, if there are any, become a column in front.
fn read_sheet(
    workbook: &mut Workbook,
    sheet: &str,
    links: &Links,
    most_text: u64,
    hints: &Hints,
) -> Result<List, Problem> {
    let mut list = List::default();
    let in_front = if links.is_empty() {
        ""
    } else {
        ", with its cells' links as column 1"
    };
    list.chosen
        .push(format!("form: xlsx, sheet {sheet:?}{in_front}"));
    let mut reader = workbook.worksheet_cells_reader(sheet).map_err(unreadable)?;
    let mut cells = std::iter::from_fn(|| reader.next_cell().transpose()).peekable();
    let mut text_bytes = 0;
    let rows = std::iter::from_fn(|| {
        let number = match cells.peek()? {
            Ok(cell) => cell.get_position().0,
            Err(error) => return Some(Err(unreadable(error))),
        };
        let mut row = Row {
            line: number.saturating_add(1),
            cells: StringRecord::new(),
        };
        row.cells.extend(links.get(&number));
        while let Some(Ok(cell)) = cells.next_if(|cell| {
            cell.as_ref()
                .is_ok_and(|cell| cell.get_position().0 == number)
        }) {
            let column = cell.get_position().1 as usize + usize::from(!links.is_empty());
            if column < MAX_COLUMNS {
                row.cells.extend(std::iter::repeat_n(
                    "",
                    column.saturating_sub(row.cells.len()),
                ));
                row.cells
                    .push_field(&Data::from(cell.get_value().clone()).to_string());
            }
            if row.cells.as_slice().len() >= MAX_ROW_BYTES {
                return Some(Err(Problem::LongRow(row.line)));
            }
        }
        text_bytes += row.cells.as_slice().len() as u64;
        if text_bytes > most_text {
            return Some(Err(Problem::RepeatedText));
        }
        Some(Ok(row))
    });
    table::read(rows, false, hints, &mut list).map(|()| list)
}
