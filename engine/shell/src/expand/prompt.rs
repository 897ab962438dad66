//! The backslash escapes of prompts.

use crate::Shell;
use crate::flow::Result;
use crate::options::Opt;
use crate::values::{Str, decimal};
use crate::variables::{Attributes, Symbol};
use bstr::ByteSlice;
use tellin_os::{STDIN, Time, UserKey, finish_now};
use tellin_text::printf::{strftime, time_zone};

impl Shell {
    pub(crate) fn expand_prompt(&mut self, prompt: &[u8]) -> Result<Str> {
        let text = self.decode_prompt(prompt);
        if text.find_byteset(b"$`\\").is_none() || !self.options.has(Opt::PROMPTVARS) {
            return Ok(text.into());
        }
        let (status, substituted) = (self.last.status, self.last.substitution);
        let expanded = self.expand_document_text(&text);
        (self.last.status, self.last.substitution) = (status, substituted);
        expanded
    }

    /// The same where its commands can be waited for.
    pub(crate) async fn expand_prompt_waiting(&mut self, prompt: &[u8]) -> Result<Str> {
        let text = self.decode_prompt(prompt);
        if !self.options.has(Opt::PROMPTVARS) {
            return Ok(text.into());
        }
        let (word, status) = (self.compile_document(&text), self.last.status);
        self.deeper_in_text(|_| Ok(()))?;
        self.expansion.text_depth += 1;
        let prepared = self.prepare(&word).await;
        self.expansion.text_depth -= 1;
        self.last.status = status;
        if prepared.is_err() {
            self.expansion.prepared.clear();
        }
        prepared.and_then(|()| self.word_text(&word))
    }

    /// What an escape gives is quoted, so that a directory's name cannot run commands.
    fn decode_prompt(&mut self, mut rest: &[u8]) -> Vec<u8> {
        let mut out = Vec::new();
        while let Some((&byte, after)) = rest.split_first() {
            rest = after;
            let Some((&letter, after)) = rest.split_first().filter(|_| byte == b'\\') else {
                out.push(byte);
                continue;
            };
            let text = match (letter, after) {
                (b'0'..=b'7', _) => {
                    let digits = rest
                        .iter()
                        .take(3)
                        .take_while(|digit| (b'0'..=b'7').contains(digit))
                        .count();
                    if digits == rest.len().min(3) {
                        let code = rest[..digits]
                            .iter()
                            .fold(0u8, |code, digit| code.wrapping_mul(8) + (digit - b'0'));
                        out.extend((code != 0).then_some(code));
                        rest = &rest[digits..];
                    } else {
                        out.push(b'\\');
                    }
                    continue;
                }
                (b'D', [b'{', format @ ..]) => {
                    let (format, after) = format.split_once_str("}").unwrap_or((format, b""));
                    rest = after;
                    self.format_time(
                        if format.is_empty() { b"%X" } else { format },
                        self.os.now(),
                    )
                }
                _ => {
                    rest = after;
                    let Some(text) = self.prompt_escape(letter) else {
                        out.extend(
                            [b'\\']
                                .into_iter()
                                .chain((letter != b'\\').then_some(letter)),
                        );
                        continue;
                    };
                    text
                }
            };
            for byte in text {
                out.extend(
                    (self.options.has(Opt::PROMPTVARS) && b"$`\\".contains(&byte)).then_some(b'\\'),
                );
                out.push(byte);
            }
        }
        out
    }

    fn prompt_escape(&mut self, letter: u8) -> Option<Vec<u8>> {
        let last_part = |path: &[u8]| {
            path.rsplit_str("/")
                .next()
                .filter(|name| !name.is_empty())
                .unwrap_or(path)
                .to_vec()
        };
        let time =
            |shell: &mut Self, format: &str| shell.format_time(format.as_bytes(), shell.os.now());
        Some(match letter {
            b'a' => vec![7],
            b'e' => vec![27],
            b'n' => "\n".into(),
            b'r' => "\r".into(),
            b'[' | b']' => Vec::new(),
            b'$' => if self.os.credentials().effective_uid == 0 {
                "#"
            } else {
                "$"
            }
            .into(),
            b'd' => time(self, "%a %b %d"),
            b't' => time(self, "%H:%M:%S"),
            b'T' => time(self, "%I:%M:%S"),
            b'@' => time(self, "%I:%M %p"),
            b'A' => time(self, "%H:%M"),
            b'h' => self
                .os
                .system()
                .hostname
                .split('.')
                .next()
                .unwrap_or_default()
                .into(),
            b'H' => self.os.system().hostname.into(),
            b'j' => self.jobs.list.len().to_string().into(),
            b'l' if self.os.is_terminal(STDIN) => {
                last_part(&self.os.real_path(b"/dev/stdin").unwrap_or("tty".into()))
            }
            b'l' => "tty".into(),
            b's' => last_part(&self.parameters.name),
            b'u' => self
                .os
                .user(UserKey::Id(self.os.credentials().uid))
                .map_or("I have no name!".into(), |user| user.name),
            b'v' => "5.2".into(),
            b'V' => "5.2.15".into(),
            b'w' => self.prompt_directory(),
            b'W' => {
                last_part(&self.abbreviate(&self.variables.text(Symbol::PWD).unwrap_or_default()))
            }
            b'!' => self.history.next_number().to_string().into(),
            b'#' => self.history.commands_run.to_string().into(),
            _ => return None,
        })
    }

    fn prompt_directory(&self) -> Vec<u8> {
        let path = self.abbreviate(
            &self
                .variables
                .text(Symbol::PWD)
                .unwrap_or(self.directories.current.clone()),
        );
        let kept = self
            .get(b"PROMPT_DIRTRIM")
            .and_then(|count| usize::try_from(decimal(&count)? - 1).ok());
        match kept
            .and_then(|kept| path.rfind_iter("/").nth(kept))
            .filter(|&at| at > 5)
        {
            Some(at) => [
                if path.starts_with(b"~") {
                    b"~/..."
                } else {
                    &b"..."[..]
                },
                &path[at..],
            ]
            .concat(),
            None => path,
        }
    }

    /// In the zone that an exported `TZ` names.
    pub(crate) fn format_time(&self, format: &[u8], time: Time) -> Vec<u8> {
        let is_exported = self.variables.get(Symbol::TZ).has(Attributes::EXPORTED);
        let name = self.variables.text(Symbol::TZ).filter(|_| is_exported);
        let mut out = Vec::new();
        // Reading a regular file never has to wait.
        if let Some(zone) = finish_now(time_zone(&*self.os, name.as_deref())) {
            strftime(format, time, &zone, &mut out);
        }
        out
    }
}
