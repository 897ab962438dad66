//! What `rg --json` and `rg --stats` print.

use super::searcher::Found;
use crate::jq::write_string;
use crate::support::prelude::*;
use data_encoding::BASE64;
use std::ops::Range;
use std::time::Duration;

fn push_data(out: &mut Writer, key: &str, bytes: &[u8]) {
    match str::from_utf8(bytes) {
        Ok(text) => {
            write!(out, "\"{key}\":{{\"text\":");
            write_string(text, false, out);
        }
        Err(_) => write!(out, "\"{key}\":{{\"bytes\":\"{}\"", BASE64.encode(bytes)),
    }
    out.push(b'}');
}

fn open(out: &mut Writer, kind: &str, path: &[u8]) {
    write!(out, "{{\"type\":\"{kind}\",\"data\":{{");
    push_data(out, "path", path);
}

pub fn begin(out: &mut Writer, path: &[u8]) {
    open(out, "begin", path);
    out.line(b"}}");
}

pub struct Line<'a> {
    pub selected: bool,
    pub text: &'a [u8],
    pub number: Option<u64>,
    pub offset: u64,
    pub matches: Vec<Range<usize>>,
}

pub fn line(
    out: &mut Writer,
    path: &[u8],
    Line {
        selected,
        text,
        number,
        offset,
        matches,
    }: Line,
) {
    open(out, if selected { "match" } else { "context" }, path);
    out.push(b',');
    push_data(out, "lines", text);
    let number = number.map_or("null".into(), |number| number.to_string());
    write!(
        out,
        ",\"line_number\":{number},\"absolute_offset\":{offset},\"submatches\":["
    );
    for (index, found) in matches.into_iter().enumerate() {
        out.put(if index == 0 { b"{" } else { b",{" });
        push_data(out, "match", &text[found.clone()]);
        write!(out, ",\"start\":{},\"end\":{}}}", found.start, found.end);
    }
    out.line(b"]}}");
}

fn elapsed(time: Duration) -> String {
    format!(
        r#"{{"secs":{},"nanos":{},"human":"{:.6}s"}}"#,
        time.as_secs(),
        time.subsec_nanos(),
        time.as_secs_f64()
    )
}

#[derive(Default)]
pub struct Statistics {
    time: Duration,
    files: u64,
    matched_files: u64,
    searched: u64,
    printed: u64,
    lines: u64,
    matches: u64,
}

impl Statistics {
    pub fn add(&mut self, found: &Found, time: Duration) {
        self.time += time;
        self.files += 1;
        self.matched_files += u64::from(found.lines > 0);
        self.searched += found.searched;
        self.printed += found.printed;
        self.lines += found.lines;
        self.matches += found.matches;
    }

    fn json(&self) -> String {
        let Self {
            time,
            files,
            matched_files,
            searched,
            printed,
            lines,
            matches,
        } = self;
        format!(
            "\"stats\":{{\"elapsed\":{},\"searches\":{files},\"searches_with_match\":{matched_files},\
             \"bytes_searched\":{searched},\"bytes_printed\":{printed},\"matched_lines\":{lines},\"matches\":{matches}}}",
            elapsed(*time)
        )
    }

    pub fn summarise_in_json(&self, out: &mut Writer, total: Duration) {
        writeln!(
            out,
            r#"{{"data":{{"elapsed_total":{},{}}},"type":"summary"}}"#,
            elapsed(total),
            self.json()
        );
    }

    pub fn summarise(&self, out: &mut Writer, total: Duration) {
        let Self {
            time,
            files,
            matched_files,
            searched,
            printed,
            lines,
            matches,
        } = self;
        writeln!(
            out,
            "\n{matches} matches\n{lines} matched lines\n{matched_files} files contained matches\n{files} files searched\n\
             {printed} bytes printed\n{searched} bytes searched\n{:.6} seconds spent searching\n{:.6} seconds",
            time.as_secs_f64(),
            total.as_secs_f64()
        );
    }
}

pub fn end(out: &mut Writer, path: &[u8], found: &Found, time: Duration) {
    let mut own = Statistics::default();
    own.add(found, time);
    open(out, "end", path);
    let binary_at = found
        .binary_at
        .map_or("null".into(), |offset| offset.to_string());
    writeln!(out, ",\"binary_offset\":{binary_at},{}}}}}", own.json());
}
