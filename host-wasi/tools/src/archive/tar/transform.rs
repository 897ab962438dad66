//! `--transform`: `s` commands of sed, with flags of tar's own for the names that each is about.

use super::header::{Header, kind};
use super::options::opt;
use crate::sed::Renaming;
use crate::support::prelude::*;
use tellin_text::regex::Flavor;

/// The flags for a member's name, and for the target of a symbolic link and of a hard one. A capital turns each off.
const SCOPES: &[u8; 3] = b"rsh";

/// Each command, with whether it is about each of [`SCOPES`].
pub struct Transforms(Vec<(Renaming, [bool; 3])>);

/// Applies those of `flags` that are about scopes, and returns the others.
fn read_scopes(flags: &[u8], scopes: &mut [bool; 3]) -> Vec<u8> {
    let mut others = Vec::new();
    for &flag in flags {
        match memchr::memchr(flag.to_ascii_lowercase(), SCOPES) {
            Some(scope) => scopes[scope] = flag.is_ascii_lowercase(),
            None => others.push(flag),
        }
    }
    others
}

/// How long the command that `text` starts with is, without its flags.
fn command_length(text: &[u8]) -> Option<usize> {
    let [b's', delimiter, ..] = text else {
        return None;
    };
    let mut at = 2;
    for _ in 0..2 {
        while text.get(at)? != delimiter {
            at += 1 + usize::from(text[at] == b'\\');
        }
        at += 1;
    }
    Some(at)
}

impl Transforms {
    pub fn new(args: &Arguments) -> Outcome<Self> {
        let (mut commands, mut usual) = (Vec::new(), [true; 3]);
        let invalid = || "Invalid transform expression".to_owned();
        for mut text in args.values(opt::TRANSFORM) {
            while !text.is_empty() {
                let length = if text.starts_with(b"flags=") {
                    Some(b"flags=".len())
                } else {
                    command_length(text)
                };
                let (command, rest) = text.split_at(length.ok_or_else(invalid)?);
                let flags = lines(rest, b';').next().unwrap_or_default();
                text = rest.get(flags.len() + 1..).unwrap_or_default();
                if command == b"flags=" {
                    usual = [false; 3];
                    read_scopes(flags, &mut usual)
                        .is_empty()
                        .then_some(())
                        .ok_or_else(invalid)?;
                    continue;
                }
                let mut scopes = usual;
                let (extended, others): (Vec<u8>, Vec<u8>) = read_scopes(flags, &mut scopes)
                    .into_iter()
                    .partition(|&flag| flag == b'x');
                let flavor = if extended.is_empty() {
                    Flavor::Basic
                } else {
                    Flavor::Extended
                };
                commands.push((
                    Renaming::new(&[command, &others].concat(), flavor).ok_or_else(invalid)?,
                    scopes,
                ));
            }
        }
        Ok(Self(commands))
    }

    pub fn apply(&self, header: &mut Header) {
        for (renaming, [names, symlinks, hard_links]) in &self.0 {
            if *names {
                header.name = renaming.apply(std::mem::take(&mut header.name));
            }
            if (*symlinks && header.kind == kind::SYMLINK)
                || (*hard_links && header.kind == kind::HARD_LINK)
            {
                header.link = renaming.apply(std::mem::take(&mut header.link));
            }
        }
    }
}
