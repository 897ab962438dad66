//! Splits CSV and TSV into records.

use csv_core::{ReadFieldResult, ReaderBuilder};

#[derive(Default)]
pub struct Record {
    pub fields: Vec<Vec<u8>>,
    pub has_quotes: bool,
    /// The line on which it ends.
    pub line: u64,
}

impl Record {
    /// How many fields there are up to the last that holds anything.
    pub fn filled(&self) -> usize {
        self.fields
            .iter()
            .rposition(|field| !field.trim_ascii().is_empty())
            .map_or(0, |last| last + 1)
    }

    /// A line with nothing on it but spaces.
    pub fn is_blank_line(&self) -> bool {
        self.fields.len() == 1 && self.filled() == 0 && !self.has_quotes
    }
}

pub enum Parsed {
    /// With the number of bytes that it took.
    Record(Record, usize),
    NeedsMore,
    OpenQuote,
    End,
}

pub struct Splitter {
    separator: u8,
    parser: csv_core::Reader,
    /// How many lines have been passed.
    pub lines: u64,
    /// That of the header, once it is known.
    pub width: Option<usize>,
}

fn is_line_end(byte: &u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

/// The length of the record at the start of `text`, if its cells are quoted as a spreadsheet would quote them.
/// `Err` says whether more text could change that.
fn well_quoted_length(text: &[u8], ended: bool) -> Result<usize, bool> {
    let ends_cell = |byte: &u8| *byte == b'\t' || is_line_end(byte);
    let mut at = 0;
    loop {
        if text.get(at) == Some(&b'"') {
            // A doubled quote reads as one quoted part straight after another.
            while text.get(at) == Some(&b'"') {
                at += 2 + memchr::memchr(b'"', &text[at + 1..]).ok_or(!ended)?;
            }
        } else {
            at += text[at..]
                .iter()
                .take_while(|byte| !ends_cell(byte))
                .count();
        }
        match text.get(at) {
            Some(b'\t') => at += 1,
            Some(byte) => {
                return if is_line_end(byte) {
                    Ok(at)
                } else {
                    Err(false)
                };
            }
            None => return if ended { Ok(at) } else { Err(true) },
        }
    }
}

impl Splitter {
    pub fn new(separator: u8) -> Self {
        Self {
            separator,
            parser: ReaderBuilder::new().delimiter(separator).build(),
            lines: 0,
            width: None,
        }
    }

    /// Most TSV knows no quoting, so a quote counts only where it is closed properly and joins no whole rows.
    /// `None` until there is enough text to tell.
    fn tsv_is_quoted(&self, text: &[u8], ended: bool) -> Option<bool> {
        let length = match well_quoted_length(text, ended) {
            Ok(length) => length,
            Err(could_change) => return (!could_change).then_some(false),
        };
        let record = &text[..length];
        let is_whole_row = |line: &[u8]| {
            let tabs = memchr::memchr_iter(b'\t', line).count();
            line.is_empty() || (tabs > 0 && Some(tabs + 1) == self.width)
        };
        Some(!(record.iter().any(is_line_end) && record.split(is_line_end).all(is_whole_row)))
    }

    fn quoted_fields(&mut self, text: &[u8], ended: bool) -> Parsed {
        self.parser.reset();
        let (mut record, mut field, mut buffer, mut used) =
            (Record::default(), Vec::new(), [0; 256], 0);
        loop {
            let at_end = used == text.len();
            if at_end && !ended {
                return Parsed::NeedsMore;
            }
            // A final newline is supplied, so a record that it does not end must be inside quotes.
            let (result, read, written) = self
                .parser
                .read_field(if at_end { b"\n" } else { &text[used..] }, &mut buffer);
            used += if at_end { 0 } else { read };
            field.extend_from_slice(&buffer[..written]);
            match result {
                ReadFieldResult::Field { record_end } => {
                    record.fields.push(std::mem::take(&mut field));
                    if record_end {
                        return Parsed::Record(
                            Record {
                                has_quotes: true,
                                ..record
                            },
                            used,
                        );
                    }
                }
                _ if at_end => return Parsed::OpenQuote,
                _ => {}
            }
        }
    }

    /// The record at the start of `text`, after any empty lines. `ended` says that no more text will come.
    pub fn next(&mut self, text: &[u8], ended: bool) -> Parsed {
        let start = text.iter().take_while(|byte| is_line_end(byte)).count();
        let rest = &text[start..];
        let line = match memchr::memchr2(b'\n', b'\r', rest) {
            Some(end) => &rest[..end],
            None if !ended => return Parsed::NeedsMore,
            None if rest.is_empty() => return Parsed::End,
            None => rest,
        };
        let is_quoted = match line.contains(&b'"') {
            true if self.separator == b'\t' => self.tsv_is_quoted(rest, ended),
            has_quote => Some(has_quote),
        };
        let parsed = match is_quoted {
            None => Parsed::NeedsMore,
            Some(true) => self.quoted_fields(rest, ended),
            Some(false) => {
                let fields = line
                    .split(|&byte| byte == self.separator)
                    .map(<[u8]>::to_vec)
                    .collect();
                Parsed::Record(
                    Record {
                        fields,
                        ..Record::default()
                    },
                    line.len(),
                )
            }
        };
        let Parsed::Record(record, length) = parsed else {
            return parsed;
        };
        // The record's own line end is left for the next call to count.
        let used = start + length - usize::from(rest[..length].last().is_some_and(is_line_end));
        let count = |byte| memchr::memchr_iter(byte, &text[..used]).count() as u64;
        self.lines += count(b'\n').max(count(b'\r'));
        Parsed::Record(
            Record {
                line: self.lines + 1,
                ..record
            },
            used,
        )
    }
}
