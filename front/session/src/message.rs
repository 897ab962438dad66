//! One line of the session protocol.

use crate::{Bytes, Display, Request, Script, Visit};
use serde_json::value::RawValue;
use std::collections::BTreeMap;
use std::time::Duration;

/// The longest line that a session reads.
pub const LONGEST_REQUEST: usize = 64 << 20;

const FIELDS_OF_A_COMMAND: &str = "command, timeout, id, stdin, stdin_base64, stream, smart, raw, guarded, cwd, wait, until, tty, plain, close_stdin";
const FIELDS_OF_A_VISIT: &str =
    "job, id, wait, until, stdin, stdin_base64, close_stdin, signal, stream";

#[derive(Debug, PartialEq, Eq)]
pub enum Action {
    Run(Request, Form),
    Visit(Visit),
    /// Stop this connection's requests that have the message's `id`.
    Cancel,
    /// Reply with this complaint.
    Refuse(String),
}

/// How a request's output is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Budgeted,
    /// As `bash-smart` does.
    Summarised,
    /// Whole and exact, beside the reply.
    Raw,
}

#[derive(Debug)]
pub struct Message {
    pub id: Option<Box<RawValue>>,
    /// Send output as it comes, before the reply.
    pub streams: bool,
    pub action: Action,
}

type Fields = BTreeMap<String, Box<RawValue>>;

/// A group of commands starts with a brace too, but not with a quoted name or an empty pair of braces.
fn looks_like_json(line: &[u8]) -> bool {
    let inside = line
        .trim_ascii()
        .strip_prefix(b"{")
        .map(<[u8]>::trim_ascii_start);
    let is_group = |inside: &[u8]| {
        inside
            .strip_suffix(b"}")
            .is_some_and(|body| body.trim_ascii_end().ends_with(b";"))
    };
    inside.is_some_and(|inside| {
        matches!(inside.first(), None | Some(b'"' | b'}')) && !is_group(inside)
    })
}

impl Message {
    /// Reads a plain command or a JSON object. `line` has no newline.
    pub fn parse(line: &[u8]) -> Self {
        let line = tellin_text::encoding::without_byte_order_mark(line);
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        if !looks_like_json(line) {
            return Self {
                id: None,
                streams: false,
                action: plain_command(line),
            };
        }
        let (mut id, mut streams) = (None, false);
        let fields = serde_json::from_slice::<Fields>(line).map_err(|error| error.to_string());
        let action = fields.and_then(|mut fields| {
            id = fields.remove("id");
            streams = take_flag(&mut fields, "stream")?;
            read_action(fields)
        });
        Self {
            id,
            streams,
            action: action
                .unwrap_or_else(|cause| Action::Refuse(format!("malformed request: {cause}"))),
        }
    }

    pub fn too_long() -> Self {
        let action = Action::Refuse(format!(
            "a request can be at most {} MiB long",
            LONGEST_REQUEST >> 20
        ));
        Self {
            id: None,
            streams: false,
            action,
        }
    }
}

/// A field that is null counts as absent.
fn take<T: serde::de::DeserializeOwned>(
    fields: &mut Fields,
    name: &str,
    kind: &str,
) -> Result<Option<T>, String> {
    let read = |raw: Box<RawValue>| {
        serde_json::from_str(raw.get()).map_err(|_| format!("\"{name}\" must be {kind}"))
    };
    fields.remove(name).map_or(Ok(None), read)
}

fn take_flag(fields: &mut Fields, name: &str) -> Result<bool, String> {
    take(fields, name, "true or false").map(Option::unwrap_or_default)
}

fn take_text(fields: &mut Fields, name: &str) -> Result<Option<String>, String> {
    take(fields, name, "a string of Unicode characters")
}

fn take_seconds(fields: &mut Fields, name: &str) -> Result<Option<Duration>, String> {
    match take::<f64>(fields, name, "a number of seconds")? {
        Some(seconds) if seconds < 0.0 => Err(format!("\"{name}\" cannot be negative")),
        seconds => Ok(
            seconds.map(|seconds| Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
        ),
    }
}

/// A whole number stands for its digits.
fn take_name(fields: &mut Fields, name: &str) -> Result<Option<String>, String> {
    match take(fields, name, "a name")? {
        None => Ok(None),
        Some(serde_json::Value::String(text)) => Ok(Some(text)),
        Some(serde_json::Value::Number(number)) => Ok(Some(number.to_string())),
        Some(_) => Err(format!("\"{name}\" must be a name")),
    }
}

fn take_input(fields: &mut Fields) -> Result<Bytes, String> {
    match (
        take_text(fields, "stdin")?,
        take_text(fields, "stdin_base64")?,
    ) {
        (text, None) => Ok(Bytes::from(text.unwrap_or_default())),
        (None, Some(encoded)) => (data_encoding::BASE64.decode(encoded.as_bytes()))
            .map(Bytes::from)
            .map_err(|error| format!("\"stdin_base64\": {error}")),
        (Some(_), Some(_)) => Err("\"stdin\" and \"stdin_base64\" exclude each other".into()),
    }
}

fn refuse_others(fields: &Fields, known: &str) -> Result<(), String> {
    match fields.iter().find(|(_, value)| value.get() != "null") {
        Some((name, _)) => Err(format!("unknown field {name:.80?}; the fields are {known}")),
        None => Ok(()),
    }
}

fn plain_command(command: &[u8]) -> Action {
    let script = Script::Request(Bytes::from(command));
    Action::Run(Request::new(script), Form::Budgeted)
}

fn read_action(mut fields: Fields) -> Result<Action, String> {
    if take_flag(&mut fields, "cancel")? {
        return Ok(Action::Cancel);
    }
    match take_name(&mut fields, "job")? {
        Some(job) => read_visit(job, &mut fields).map(Action::Visit),
        None => read_command(&mut fields),
    }
}

fn read_visit(job: String, fields: &mut Fields) -> Result<Visit, String> {
    let visit = Visit {
        job,
        stdin: take_input(fields)?,
        close_stdin: take_flag(fields, "close_stdin")?,
        signal: take_name(fields, "signal")?,
        wait: take_seconds(fields, "wait")?,
        until: take_text(fields, "until")?,
    };
    refuse_others(fields, FIELDS_OF_A_VISIT).map(|()| visit)
}

fn read_command(fields: &mut Fields) -> Result<Action, String> {
    let command = take_text(fields, "command")?;
    let display = match (take_flag(fields, "tty")?, take_flag(fields, "plain")?) {
        (true, _) => Display::Screen,
        (false, true) => Display::Plain,
        (false, false) => Display::Streams,
    };
    let mut request = Request {
        cwd: take_text(fields, "cwd")?.map(Bytes::from),
        stdin: Some(take_input(fields)?),
        close_stdin: take_flag(fields, "close_stdin")?,
        display,
        timeout: take_seconds(fields, "timeout")?,
        wait: take_seconds(fields, "wait")?,
        until: take_text(fields, "until")?,
        ..Request::new(Script::Request(Bytes::new()))
    };
    let form = match (take_flag(fields, "smart")?, take_flag(fields, "raw")?) {
        (false, false) => Form::Budgeted,
        (true, false) => Form::Summarised,
        (false, true) if display != Display::Plain => Form::Raw,
        (_, true) => return Err("\"raw\" cannot go with \"smart\" or \"plain\"".into()),
    };
    let script = if take_flag(fields, "guarded")? {
        Script::Guarded
    } else {
        Script::Request
    };
    refuse_others(fields, FIELDS_OF_A_COMMAND)?;
    request.script = script(Bytes::from(command.ok_or("\"command\" is missing")?));
    Ok(Action::Run(request, form))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(command: &str) -> Action {
        plain_command(command.as_bytes())
    }

    #[test]
    fn a_group_of_commands_is_not_json() {
        for line in ["{ echo hi; } > f", "{ \"$cmd\" arg; }", "{echo,hi}"] {
            assert_eq!(Message::parse(line.as_bytes()).action, run(line));
        }
    }

    #[test]
    fn windows_line_ends_and_marks_are_dropped() {
        assert_eq!(Message::parse(b"echo hi\r").action, run("echo hi"));
        assert_eq!(
            Message::parse("\u{feff}{\"command\":\"ls\",\"stdin\":null}\r".as_bytes()).action,
            run("ls")
        );
    }

    #[test]
    fn a_refusal_names_the_field_and_keeps_the_id() {
        let message = Message::parse(
            br#"{"id":123456789012345678901234567890,"command":"ls","timeout":"5"}"#,
        );
        assert_eq!(message.id.unwrap().get(), "123456789012345678901234567890");
        assert_eq!(
            message.action,
            Action::Refuse("malformed request: \"timeout\" must be a number of seconds".into())
        );
    }
}
