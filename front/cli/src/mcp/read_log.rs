//! The `read_log` tool. It reads the real disk, so it keeps to the logs that this client is entitled to.

use super::DEFAULT_BYTES;
use serde::Deserialize;
use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::sync::{Mutex, PoisonError};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Arguments {
    path: String,
    offset: Option<usize>,
    limit: Option<usize>,
    skip_bytes: Option<u64>,
}

pub struct Logs {
    /// Every log in it may be read.
    folder: Option<Vec<u8>>,
    named: Mutex<HashSet<String>>,
}

impl Logs {
    pub fn new(folder: Option<Vec<u8>>) -> Self {
        Self {
            folder,
            named: Mutex::default(),
        }
    }

    pub fn allow(&self, path: &str) {
        self.named
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(path.into());
    }

    fn is_allowed(&self, path: &str) -> bool {
        let name = self
            .folder
            .as_ref()
            .and_then(|folder| path.as_bytes().strip_prefix(&folder[..]));
        name.is_some_and(|name| !name.contains(&b'/'))
            || self
                .named
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .contains(path)
    }

    pub fn read(&self, arguments: serde_json::Value) -> Result<String, String> {
        let arguments: Arguments =
            serde_json::from_value(arguments).map_err(|error| error.to_string())?;
        let path = &arguments.path;
        if !self.is_allowed(path) {
            return Err(format!(
                "{path} is not a log that a result has named; read other files with bash"
            ));
        }
        let page = File::open(path).and_then(|file| page(BufReader::new(file), &arguments));
        page.map_err(|error| format!("{path}: {}", tellin_native_os::from_io(error)))
    }
}

fn page(mut log: impl BufRead, arguments: &Arguments) -> io::Result<String> {
    let (offset, limit) = (
        arguments.offset.unwrap_or(0),
        arguments.limit.unwrap_or(400).max(1),
    );
    for line in 0..offset {
        if log.skip_until(b'\n')? == 0 {
            return Ok(format!("[the log has only {line} lines]\n"));
        }
    }
    let skipped = io::copy(
        &mut log.by_ref().take(arguments.skip_bytes.unwrap_or(0)),
        &mut io::sink(),
    )?;
    let mut bytes = Vec::new();
    log.take(DEFAULT_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    let ends: Vec<usize> = (1..=bytes.len())
        .filter(|&end| bytes[end - 1] == b'\n')
        .take(limit)
        .collect();
    let more = bytes.len() > DEFAULT_BYTES;
    let (end, next) = match ends.last() {
        Some(&end) if more || (ends.len() == limit && end < bytes.len()) => {
            (end, format!("[more: offset {}]\n", offset + ends.len()))
        }
        None if more => {
            let end = (DEFAULT_BYTES - 3..=DEFAULT_BYTES)
                .rfind(|&at| bytes[at] & 0xC0 != 0x80)
                .unwrap_or(DEFAULT_BYTES);
            (
                end,
                format!(
                    "\n[more: offset {offset}, skip_bytes {}]\n",
                    skipped + end as u64
                ),
            )
        }
        _ => (bytes.len(), String::new()),
    };
    Ok(String::from_utf8_lossy(&bytes[..end]).into_owned() + &next)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(log: &str, offset: usize, limit: usize, skip_bytes: u64) -> String {
        let (offset, limit, skip_bytes) = (Some(offset), Some(limit), Some(skip_bytes));
        page(
            log.as_bytes(),
            &Arguments {
                path: String::new(),
                offset,
                limit,
                skip_bytes,
            },
        )
        .unwrap()
    }

    #[test]
    fn each_page_says_where_the_next_begins() {
        assert_eq!(read("a\nb\nc\nd", 1, 2, 0), "b\nc\n[more: offset 3]\n");
        assert_eq!(read("a\nb\nc\nd", 3, 2, 0), "d");
        assert_eq!(read("a\n", 5, 2, 0), "[the log has only 1 lines]\n");
    }

    #[test]
    fn a_very_long_line_takes_several_pages() {
        let line = "€".repeat(11_000);
        assert_eq!(
            read(&line, 0, 1, 0),
            "€".repeat(10_922) + "\n[more: offset 0, skip_bytes 32766]\n"
        );
        assert_eq!(read(&line, 0, 1, 32_766), "€".repeat(78));
    }
}
