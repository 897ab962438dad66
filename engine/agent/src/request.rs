//! One line of the session protocol.

use serde_json::value::RawValue;
use std::collections::BTreeMap;
use std::time::Duration;

/// The longest line that a session reads.
pub const LONGEST_REQUEST: usize = 64 << 20;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Request {
    pub command: Vec<u8>,
    pub timeout: Option<Duration>,
    pub stdin: Vec<u8>,
    /// Send output as it comes, before the reply.
    pub stream: bool,
    /// Summarise the output as `bash-smart` does.
    pub smart: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Action {
    Run(Request),
    /// Stop this connection's requests that have the message's `id`.
    Cancel,
    /// Reply with this complaint.
    Refuse(String),
}

#[derive(Debug)]
pub struct Message {
    pub id: Option<Box<RawValue>>,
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
                action: Action::Run(Request {
                    command: line.to_vec(),
                    ..Request::default()
                }),
            };
        }
        let mut id = None;
        let fields = serde_json::from_slice::<Fields>(line).map_err(|error| error.to_string());
        let action = fields.and_then(|mut fields| {
            id = fields.remove("id");
            read_action(fields)
        });
        Self {
            id,
            action: action
                .unwrap_or_else(|cause| Action::Refuse(format!("malformed request: {cause}"))),
        }
    }

    pub fn too_long() -> Self {
        let action = Action::Refuse(format!(
            "a request can be at most {} MiB long",
            LONGEST_REQUEST >> 20
        ));
        Self { id: None, action }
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

fn read_action(mut fields: Fields) -> Result<Action, String> {
    if take(&mut fields, "cancel", "true or false")? == Some(true) {
        return Ok(Action::Cancel);
    }
    let command = take::<String>(&mut fields, "command", "a string of Unicode characters")?;
    let seconds = take::<f64>(&mut fields, "timeout", "a number of seconds")?;
    if seconds.is_some_and(|seconds| seconds < 0.0) {
        return Err("\"timeout\" cannot be negative".into());
    }
    let request = Request {
        timeout: seconds
            .map(|seconds| Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)),
        stdin: take::<String>(&mut fields, "stdin", "a string of Unicode characters")?
            .unwrap_or_default()
            .into(),
        stream: take(&mut fields, "stream", "true or false")?.unwrap_or_default(),
        smart: take(&mut fields, "smart", "true or false")?.unwrap_or_default(),
        command: Vec::new(),
    };
    if let Some(name) = fields.keys().next() {
        return Err(format!(
            "unknown field {name:.80?}; the fields are command, timeout, id, stdin, stream, smart"
        ));
    }
    Ok(Action::Run(Request {
        command: command.ok_or("\"command\" is missing")?.into(),
        ..request
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(command: &str) -> Action {
        Action::Run(Request {
            command: command.into(),
            ..Request::default()
        })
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
