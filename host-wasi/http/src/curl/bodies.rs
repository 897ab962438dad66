//! What `-d`, `-F` and their relatives send.

use super::opt;
use crate::program::{Cause, Context, Outcome, show};
use crate::request::{Body, FORM_ENCODED, Part};
use crate::url::escaped;
use bstr::ByteSlice;
use tellin_tools::declared::Opt;

pub const JSON: &str = "application/json";
const BY_SUFFIX: [(&str, &str); 10] = [
    (".gif", "image/gif"),
    (".htm", "text/html"),
    (".html", "text/html"),
    (".jpeg", "image/jpeg"),
    (".jpg", "image/jpeg"),
    (".pdf", "application/pdf"),
    (".png", "image/png"),
    (".svg", "image/svg+xml"),
    (".txt", "text/plain"),
    (".xml", "application/xml"),
];

pub fn base_name(path: &[u8]) -> &[u8] {
    path.rsplit_str("/").next().unwrap_or(path)
}

async fn url_encoded(cx: &Context, text: &[u8]) -> Outcome<Vec<u8>> {
    let (name, value) = match (text.split_once_str("="), text.split_once_str("@")) {
        (Some((name, value)), _) => (name, value.into()),
        (None, Some((name, path))) => (name, cx.read(path).await?),
        (None, None) => (&b""[..], text.into()),
    };
    let equals = if name.is_empty() { "" } else { "=" };
    let value = escaped(&value).replace("%20", "+");
    Ok([name, equals.as_bytes(), value.as_bytes()].concat())
}

/// `None` if the option is not one that gives data.
async fn data_part(cx: &Context, option: Opt, text: &[u8]) -> Outcome<Option<Part>> {
    Ok(Some(match (option, text.strip_prefix(b"@")) {
        (opt::DATA_URLENCODE, _) => Part::Bytes(url_encoded(cx, text).await?),
        (opt::DATA, Some(path)) => {
            Part::Bytes(cx.read(path).await?.replace("\r", "").replace("\n", ""))
        }
        (opt::DATA_BINARY | opt::JSON, Some(path)) if cx.args.has(opt::GET) => {
            Part::Bytes(cx.read(path).await?)
        }
        (opt::DATA_BINARY | opt::JSON, Some(path)) => Part::of_file(cx, path).await?,
        (opt::DATA | opt::DATA_BINARY | opt::DATA_RAW | opt::JSON, _) => Part::Bytes(text.into()),
        _ => return Ok(None),
    }))
}

/// With `-G`, every part is bytes.
pub async fn data(cx: &Context) -> Outcome<Option<Body>> {
    let mut parts = Vec::new();
    for flag in &cx.args.flags {
        if let Some(part) = data_part(cx, flag.name, &flag.value).await? {
            if !parts.is_empty() && flag.name != opt::JSON {
                parts.push(Part::Bytes(b"&".into()));
            }
            parts.push(part);
        }
    }
    let content_type = if cx.args.has(opt::JSON) {
        JSON
    } else {
        FORM_ENCODED
    };
    Ok((!parts.is_empty()).then(|| Body {
        parts,
        content_type: Some(content_type.into()),
    }))
}

/// One part of a form.
struct Field {
    file_name: Option<Vec<u8>>,
    content_type: Option<Vec<u8>>,
    contents: Part,
}

/// Takes a word up to a semicolon, or one in double quotes.
fn take_word(rest: &mut &[u8]) -> Vec<u8> {
    if let Some(mut inside) = rest.strip_prefix(b"\"") {
        let mut word = Vec::new();
        while let Some(&byte) = inside.split_off_first() {
            match (byte, inside) {
                (b'\\', [b'\\' | b'"', ..]) => word.extend(inside.split_off_first()),
                (b'"', _) => {
                    *rest = &inside[inside.find_byte(b';').unwrap_or(inside.len())..];
                    return word;
                }
                _ => word.push(byte),
            }
        }
    }
    let (word, after) = rest.split_at(rest.find_byte(b';').unwrap_or(rest.len()));
    *rest = after;
    word.trim_ascii().into()
}

fn type_by_name(name: &[u8]) -> Option<&'static str> {
    let name = name.to_ascii_lowercase();
    let known = BY_SUFFIX
        .iter()
        .find(|(suffix, _)| name.ends_with_str(suffix));
    known.map(|(_, kind)| *kind)
}

impl Field {
    fn plain(text: &[u8]) -> Self {
        Self {
            file_name: None,
            content_type: None,
            contents: Part::Bytes(text.into()),
        }
    }

    async fn parse(cx: &Context, mut text: &[u8]) -> Outcome<Self> {
        let mark = text.first().copied().filter(|mark| b"@<".contains(mark));
        text = &text[usize::from(mark.is_some())..];
        let word = take_word(&mut text);
        let mut field = Self::plain(&word);
        if mark.is_some() {
            field.contents = Part::of_file(cx, &word).await?;
        }
        field.file_name = (mark == Some(b'@')).then(|| base_name(&word).into());
        while let Some(rest) = text.strip_prefix(b";").map(<[u8]>::trim_ascii_start) {
            let (name, mut value) = rest.split_once_str("=").unwrap_or((rest, b""));
            let word = take_word(&mut value);
            match (name, &mut field.content_type) {
                (b"type", kind) => *kind = Some(word),
                (b"filename", _) => field.file_name = Some(word),
                (b"charset", Some(kind)) => kind.extend([&b";charset="[..], &word].concat()),
                _ => {
                    return Err(cx.unsupported(format!(
                        "`;{}` in a form (--form-string takes plain text)",
                        show(name)
                    )));
                }
            }
            text = value;
        }
        let guessed = field.file_name.as_deref().and_then(type_by_name);
        let of_file = || type_by_name(&word).unwrap_or("application/octet-stream");
        let guessed = guessed.or((mark == Some(b'@')).then(of_file));
        field.content_type = field.content_type.or(guessed.map(Vec::from));
        Ok(field)
    }

    fn head(&self, name: &[u8]) -> Vec<u8> {
        let quoted = |text: &[u8]| {
            let inside = text
                .replace("\"", "%22")
                .replace("\r", "%0D")
                .replace("\n", "%0A");
            [b"\"", &inside[..], b"\""].concat()
        };
        let mut head = [&b"Content-Disposition: form-data; name="[..], &quoted(name)].concat();
        if let Some(file_name) = &self.file_name {
            head.extend([&b"; filename="[..], &quoted(file_name)].concat());
        }
        if let Some(kind) = &self.content_type {
            head.extend([&b"\r\nContent-Type: "[..], kind].concat());
        }
        [&head[..], b"\r\n\r\n"].concat()
    }
}

pub async fn form(cx: &Context) -> Outcome<Option<Body>> {
    if !cx.args.has_any(&[opt::FORM, opt::FORM_STRING]) {
        return Ok(None);
    }
    let mut random = [0; 8];
    cx.os.fill_random(&mut random);
    let boundary = format!("{:->40}", data_encoding::HEXLOWER.encode(&random));
    let mut parts = Vec::new();
    let fields = cx.args.flags.iter();
    for flag in fields.filter(|flag| matches!(flag.name, opt::FORM | opt::FORM_STRING)) {
        let Some((name, text)) = flag.value.split_once_str("=") else {
            return Err(Cause::Usage.stop(format!("option {}: expected NAME=TEXT", flag.name)));
        };
        let field = match flag.name {
            opt::FORM => Field::parse(cx, text).await?,
            _ => Field::plain(text),
        };
        let head = [format!("--{boundary}\r\n").into_bytes(), field.head(name)].concat();
        parts.extend([
            Part::Bytes(head),
            field.contents,
            Part::Bytes(b"\r\n".into()),
        ]);
    }
    parts.push(Part::Bytes(format!("--{boundary}--\r\n").into()));
    Ok(Some(Body {
        parts,
        content_type: Some(format!("multipart/form-data; boundary={boundary}")),
    }))
}
