//! What stands between a file and its search: a preprocessor, a decompressor, and its encoding.

use super::options::opt;
use crate::archive::format::Format;
use crate::support::prelude::*;
use crate::support::unicode::push_char;
use crate::text::iconv::{Decoded, Encoding};
use tellin_text::encoding::{Mark, Utf16};
use tellin_text::ignores::{Override, OverrideBuilder};

pub struct Opener<'a> {
    preprocessor: Option<&'a [u8]>,
    /// Which files go through it.
    globs: Override,
    expands: bool,
    obeys_marks: bool,
    /// Of a file that has no byte-order mark.
    encoding: Option<Encoding>,
}

/// What cannot be decoded becomes U+FFFD.
fn decoded(encoding: Encoding, mut bytes: &[u8]) -> Vec<u8> {
    let mut text = Vec::with_capacity(bytes.len());
    while !bytes.is_empty() {
        let (character, length) = match encoding.decode(bytes) {
            Decoded::Char(character, length) => (character, length),
            Decoded::Invalid if let Encoding::Wide { size, .. } = encoding => {
                (char::REPLACEMENT_CHARACTER, size)
            }
            Decoded::Invalid => (char::REPLACEMENT_CHARACTER, 1),
            Decoded::Incomplete => (char::REPLACEMENT_CHARACTER, bytes.len()),
        };
        push_char(&mut text, character);
        bytes = &bytes[length..];
    }
    text
}

impl<'a> Opener<'a> {
    pub fn new(cx: &Context, args: &'a Arguments) -> Outcome<Self> {
        let mut globs = OverrideBuilder::new(".");
        for glob in args.values(opt::PRE_GLOB) {
            globs.add(&show(glob)).map_err(|error| error.to_string())?;
        }
        let encoding = match args.value(opt::ENCODING) {
            None | Some(b"auto" | b"none") => None,
            // As on the web, these two names stand for Windows-1252.
            Some(name) => match Encoding::named(name) {
                Some(Encoding::Ascii | Encoding::Latin1) => Some(Encoding::Windows),
                None => return Err(cx.unsupported(format!("the encoding {}", quote(name)))),
                known => known,
            },
        };
        let filter = args.last_of(&[opt::PRE, opt::SEARCH_ZIP]);
        Ok(Self {
            preprocessor: args
                .value(opt::PRE)
                .filter(|program| filter == Some(opt::PRE) && !program.is_empty()),
            globs: globs.build().map_err(|error| error.to_string())?,
            expands: filter == Some(opt::SEARCH_ZIP),
            obeys_marks: args.value(opt::ENCODING) != Some(b"none"),
            encoding,
        })
    }

    fn filter(&self, path: &[u8]) -> Option<Vec<Vec<u8>>> {
        if let Some(program) = self.preprocessor {
            return (!self.globs.matched(show(path), false).is_ignore())
                .then(|| vec![program.to_vec(), path.to_vec()]);
        }
        let format = Format::ALL
            .into_iter()
            .find(|format| self.expands && format.expanded_name(path).is_some())?;
        Some(vec![format.name().into(), b"-dc".to_vec()])
    }

    /// An error is its cause, without the file's name.
    pub async fn open(&self, cx: &mut Context, path: &[u8]) -> Result<Reader, String> {
        let describe = super::describe;
        let mut reader = cx.open(path).await.map_err(describe)?;
        let holding = |cx: &Context, bytes: &[u8]| {
            Ok(Reader::owning(
                &cx.os,
                cx.os.open_bytes(bytes).map_err(describe)?,
            ))
        };
        if let Some(command) = self.filter(path).filter(|_| path != b"-") {
            reader = match cx.capture_with(&command, &[(reader.fd(), STDIN)]).await {
                Ok((output, status)) if status.code() == 0 => holding(cx, &output)?,
                _ => return Err(format!("the command {} failed", quote(&command[0]))),
            };
        }
        let mut encoding = self.encoding;
        if self.obeys_marks
            && matches!(
                reader.fill_to(1).await.map_err(describe)?,
                [0xef | 0xfe | 0xff, ..]
            )
        {
            let start = reader.fill_to(3).await.map_err(describe)?;
            if let Some((mark, rest)) = Mark::split(start) {
                let length = start.len() - rest.len();
                reader.consume(length);
                encoding = match mark {
                    Mark::Utf8 => None,
                    Mark::Utf16(Utf16::LittleEndian) => Encoding::named(b"UTF-16LE"),
                    Mark::Utf16(Utf16::BigEndian) => Encoding::named(b"UTF-16BE"),
                };
            }
        }
        match encoding {
            Some(encoding) => holding(
                cx,
                &decoded(encoding, &reader.read_all().await.map_err(describe)?),
            ),
            None => Ok(reader),
        }
    }
}
