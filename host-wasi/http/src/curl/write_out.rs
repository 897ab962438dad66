//! What `-w` prints after each transfer.

use super::transfer::Transfer;
use crate::program::{Context, Outcome, Stop, show};
use bstr::ByteSlice;
use std::time::Duration;
use tellin_os::{Fd, STDERR, STDOUT};

type Variable = fn(&Transfer, Option<&Stop>) -> String;

fn seconds(time: Duration) -> String {
    format!("{}.{:06}", time.as_secs(), time.subsec_micros())
}

#[rustfmt::skip]
const VARIABLES: [(&str, Variable); 18] = [
    ("content_type", |it, _| show(it.head.header("content-type").unwrap_or_default())),
    ("errormsg", |_, stop| stop.map(|stop| stop.message.clone()).unwrap_or_default()),
    ("exitcode", |_, stop| stop.map_or(0, |stop| stop.cause as i32).to_string()),
    ("filename_effective", |it, _| if it.output.is_standard() { String::new() } else { show(&it.output.path) }),
    ("http_code", |it, _| format!("{:03}", it.head.status)),
    ("http_version", |it, _| match (it.head.status, it.head.minor_version) { (0, _) => "0", (_, 0) => "1", _ => "1.1" }.into()),
    ("method", |it, _| it.request.method().into()),
    ("num_redirects", |it, _| it.redirects.to_string()),
    ("redirect_url", |it, _| it.target().and_then(Result::ok).map(|url| url.to_string()).unwrap_or_default()),
    ("response_code", |it, _| format!("{:03}", it.head.status)),
    ("scheme", |it, _| it.request.url.scheme().to_uppercase()),
    ("size_download", |it, _| it.received.to_string()),
    ("size_header", |it, _| it.header_bytes.to_string()),
    ("size_upload", |it, _| it.sent.to_string()),
    ("speed_download", |it, _| (u128::from(it.received) * 1_000_000 / it.time_taken.as_micros().max(1)).to_string()),
    ("time_starttransfer", |it, _| seconds(it.time_to_head)),
    ("time_total", |it, _| seconds(it.time_taken)),
    ("url_effective", |it, _| it.request.url.to_string()),
];

enum Piece {
    Byte(u8),
    Variable(Variable),
    Header(String),
    Switch(Fd),
}

#[derive(Default)]
pub struct Format(Vec<Piece>);

impl Format {
    pub async fn parse(cx: &Context, given: &[u8]) -> Outcome<Self> {
        let text = match given.strip_prefix(b"@") {
            Some(path) => cx.read(path).await?.replace("\r", "").replace("\n", ""),
            None => given.into(),
        };
        let (mut pieces, mut rest) = (Vec::new(), &text[..]);
        loop {
            let braced = |start: &str| rest.strip_prefix(start.as_bytes())?.split_once_str("}");
            let (piece, after) = match rest {
                [] => return Ok(Self(pieces)),
                [b'%', b'%', after @ ..] => (Piece::Byte(b'%'), after),
                [b'\\', b'n', after @ ..] => (Piece::Byte(b'\n'), after),
                [b'\\', b'r', after @ ..] => (Piece::Byte(b'\r'), after),
                [b'\\', b't', after @ ..] => (Piece::Byte(b'\t'), after),
                _ if let Some((name, after)) = braced("%header{") => {
                    (Piece::Header(show(name)), after)
                }
                _ if let Some((name, after)) = braced("%{") => (Self::variable(cx, name)?, after),
                [byte, after @ ..] => (Piece::Byte(*byte), after),
            };
            pieces.push(piece);
            rest = after;
        }
    }

    fn variable(cx: &Context, name: &[u8]) -> Outcome<Piece> {
        match VARIABLES.iter().find(|(known, _)| known.as_bytes() == name) {
            Some((_, variable)) => Ok(Piece::Variable(*variable)),
            None if name == b"stdout" => Ok(Piece::Switch(STDOUT)),
            None if name == b"stderr" => Ok(Piece::Switch(STDERR)),
            None => Err(cx.unsupported(format!("the variable %{{{}}}", show(name)))),
        }
    }

    pub async fn print(&self, cx: &Context, transfer: &Transfer<'_>, stop: Option<&Stop>) {
        let mut runs = Vec::new();
        let (mut fd, mut text) = (STDOUT, Vec::new());
        for piece in &self.0 {
            match piece {
                Piece::Byte(byte) => text.push(*byte),
                Piece::Variable(variable) => text.extend(variable(transfer, stop).bytes()),
                Piece::Header(name) => text.extend(transfer.head.header(name).unwrap_or_default()),
                Piece::Switch(next) => {
                    runs.push((std::mem::replace(&mut fd, *next), std::mem::take(&mut text)))
                }
            }
        }
        for (fd, text) in runs.into_iter().chain([(fd, text)]) {
            let _ = cx.os.write_all(fd, &text).await;
        }
    }
}
