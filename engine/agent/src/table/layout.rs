//! Works out from the start of a CSV file what separates its fields, and on which line its header is.

use super::records::{Parsed, Record, Splitter};
use super::value::is_number;

/// Each with its name, and its spelling for `--separator`.
const SEPARATORS: [(u8, &str, &str); 4] = [
    (b',', "commas", "','"),
    (b';', "semicolons", "';'"),
    (b'\t', "tabs", "tab"),
    (b'|', "bars", "'|'"),
];
/// How many records are looked at.
pub const SAMPLE: usize = 30;

#[derive(Clone, Copy)]
pub struct Layout {
    pub separator: u8,
    /// How many records that hold anything come before the header.
    pub titles: usize,
    /// Some cell is like `12,50`, so one like `1.300` may well be thirteen hundred.
    has_decimal_commas: bool,
}

impl Layout {
    /// Whether a cell that looks like a number cannot be taken for that one.
    pub fn is_doubtful(&self, cell: &[u8]) -> bool {
        self.has_decimal_commas && matches!(cell.trim_ascii(), [.., b'.', _, _, _])
    }
}

fn has_decimal_comma(cell: &[u8]) -> bool {
    let cell = cell.trim_ascii();
    matches!(cell, [b'-' | b'0'..=b'9', .., b'0'..=b'9'])
        && cell.iter().all(|byte| b"-.,0123456789".contains(byte))
        && cell.iter().rfind(|byte| !byte.is_ascii_digit()) == Some(&b',')
}

/// How the sample looks with one separator.
struct Trial {
    layout: Layout,
    /// That of the header.
    width: usize,
    /// Every row fits the header.
    is_even: bool,
    has_rows: bool,
}

fn sample(mut text: &[u8], ended: bool, separator: u8) -> Vec<Record> {
    let (mut splitter, mut records) = (Splitter::new(separator), Vec::new());
    while records.len() < SAMPLE
        && let Parsed::Record(record, used) = splitter.next(text, ended)
    {
        text = &text[used..];
        records.extend((record.filled() > 0).then_some(record));
    }
    records
}

fn has_number(record: &Record) -> bool {
    record
        .fields
        .iter()
        .any(|field| is_number(field.trim_ascii()))
}

fn fits(rows: &[Record], width: usize) -> bool {
    rows.iter()
        .all(|row| row.fields.len() >= width && row.filled() <= width)
}

/// Whether the records before `header` are a title or notes, rather than the start of the table.
fn starts_after_title(records: &[Record], header: usize, is_usual: bool) -> bool {
    let (above, [names, rows @ ..]) = records.split_at(header) else {
        return false;
    };
    let Some(last) = above.last() else {
        return false;
    };
    let is_comment = |record: &Record| record.fields[0].starts_with(b"#");
    let is_set_apart = names.line > last.line + 1 || above.iter().all(is_comment);
    let is_title = |record: &Record| {
        record.filled() == 1
            || is_comment(record)
            || (is_set_apart && record.filled() < names.filled())
    };
    if names.filled() < 2 || has_number(names) || is_comment(names) || !above.iter().all(is_title) {
        return false;
    }
    // Otherwise it may be one column, whose values happen to hold the separator.
    let is_plainly_a_table = is_set_apart || last.fields.len() > 1 || rows.iter().any(has_number);
    let is_prose = names.fields.iter().any(|name| name.trim_ascii() != *name);
    fits(rows, names.filled())
        && (is_plainly_a_table || (is_usual && !is_prose && !rows.is_empty()))
}

fn read_with(text: &[u8], ended: bool, separator: u8, is_usual: bool) -> Trial {
    let records = sample(text, ended, separator);
    let is_even_from = |header: usize| {
        records
            .get(header)
            .is_some_and(|names| fits(&records[header..], names.filled()))
    };
    let starts_at_once = is_even_from(0) && records[0].filled() > 1;
    let after_title =
        || (1..records.len()).find(|&header| starts_after_title(&records, header, is_usual));
    let titles = if starts_at_once {
        0
    } else {
        after_title().unwrap_or(0)
    };
    let mut cells = records.iter().flat_map(|record| &record.fields);
    let has_decimal_commas = separator == b';' && cells.any(|cell| has_decimal_comma(cell));
    Trial {
        layout: Layout {
            separator,
            titles,
            has_decimal_commas,
        },
        width: records.get(titles).map_or(0, Record::filled),
        is_even: is_even_from(titles),
        has_rows: records.len() > titles + 1,
    }
}

/// Whether `text` already shows an ordinary table, so that a slow stream need not be waited for.
pub fn is_evident(text: &[u8], usual: u8) -> bool {
    let trial = read_with(text, false, usual, true);
    trial.is_even && trial.has_rows && trial.width > 1
}

/// `is_certain` says that `usual` was asked for. The error is the advice for an ambiguous file.
pub fn detect(text: &[u8], ended: bool, usual: u8, is_certain: bool) -> Result<Layout, String> {
    let plain = read_with(text, ended, usual, true);
    let others = SEPARATORS
        .into_iter()
        .filter(|&(separator, ..)| separator != usual && !is_certain);
    let mut rivals: Vec<_> = others
        .map(|(separator, name, spelling)| {
            (read_with(text, ended, separator, false), name, spelling)
        })
        .collect();
    let is_table = |trial: &Trial| trial.is_even && trial.width > 1;
    // Commas are common inside the cells of TSV, whose name leaves no doubt.
    if is_table(&plain) && usual != b',' {
        return Ok(plain.layout);
    }
    let has_even_rival = rivals.iter().any(|(rival, ..)| is_table(rival));
    // A header without commas, over numbers with decimal commas, is no title.
    let explains_more =
        |rival: &Trial| is_table(rival) && rival.layout.titles < plain.layout.titles;
    let plain_fits = is_table(&plain) && !rivals.iter().any(|(rival, ..)| explains_more(rival));
    rivals.retain(|(rival, ..)| match plain_fits {
        true => is_table(rival) && rival.width >= plain.width,
        false if has_even_rival => is_table(rival),
        // Nothing fits, so the header decides, and the row that is at fault will be named.
        false => rival.width > plain.width.max(1),
    });
    rivals.sort_by_key(|(rival, ..)| std::cmp::Reverse(rival.width));
    match &rivals[..] {
        [] => Ok(plain.layout),
        [(best, ..), rest @ ..]
            if !plain_fits
                && usual == b','
                && rest.iter().all(|(other, ..)| other.width < best.width) =>
        {
            Ok(best.layout)
        }
        [(_, name, spelling), ..] => Err(format!(
            "the input may be separated by {name}: use --separator {spelling}, or name the other one"
        )),
    }
}
