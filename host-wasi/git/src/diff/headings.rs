//! The line that follows a hunk's `@@`, to say which function it is in.

use crate::prelude::*;
use crate::worktree::attributes::State;
use tellin_text::regex::{Captures, Flavor, Regex, RegexOptions};

const LONGEST: usize = 80;

/// For the values of the attribute `diff`. The first pattern that matches decides, and one after `!` rules the line out.
/// The heading is the first group, or else all that matched.
#[rustfmt::skip]
const LANGUAGES: [(&str, &[&str]); 11] = [
    ("bash", &[r"^[ \t]*((?:function[ \t]+[A-Za-z_]\w*(?:[ \t]*\([ \t]*\)|[ \t])|[A-Za-z_]\w*[ \t]*\([ \t]*\))[ \t]*(?:\(\(|\[\[|[{(]))"]),
    ("cpp", &[r"!^[ \t]*[A-Za-z_]\w*:\s*(?:$|//|/\*)", r"^(?:::\s*)?[A-Za-z_].*"]),
    ("css", &[r"![:;]\s*$", r"^[.#:@\[]?\w.*"]),
    ("golang", &[r"^[ \t]*(func.*|type[ \t].*(?:interface|struct)(?:[ \t]*\{)?)"]),
    ("html", &[r"^[ \t]*(<[Hh][1-6](?:[ \t].*)?>.*)"]),
    ("java", &[
        r"!^[ \t]*(?:case|catch|do|for|if|instanceof|new|return|switch|throw|while)",
        r"^[ \t]*((?:[a-z-]+[ \t]+)*(?:class|enum|interface|record)[ \t].*)",
        r"^[ \t]*((?:[A-Za-z_<>&][\w\[\]?&<>.,]*[ \t]+)+[A-Za-z_]\w*[ \t]*\([^;]*)$",
    ]),
    ("markdown", &[r"^ {0,3}#{1,6}[ \t].*"]),
    ("php", &[r"^[ \t]*((?:(?:abstract|final|private|protected|public|static)[ \t]+)*function.*|(?:(?:abstract|final)[ \t]+)?class.*|(?:enum|interface|trait).*)"]),
    ("python", &[r"^[ \t]*((?:class|def|async[ \t]+def)[ \t].*)"]),
    ("ruby", &[r"^[ \t]*((?:class|def|module)[ \t].*)"]),
    ("rust", &[r#"^[ \t]*((?:pub(?:\([^)]+\))?[ \t]+)?(?:(?:async|const|unsafe|extern[ \t]+"[^"]+")[ \t]+)?(?:enum|fn|impl|macro_rules!|mod|struct|trait|union)[< \t][^;]*)$"#]),
];
/// git has patterns for these too.
const OTHER_LANGUAGES: &str =
    "ada bibtex csharp dts elixir fortran fountain kotlin matlab objc pascal perl scheme tex";

pub enum Headings {
    /// Any line that starts like a name.
    Usual,
    /// Each with whether it rules a line out.
    Patterns(Vec<(Regex, bool)>),
    /// Those of this language are not known here. Its hunks get no heading, rather than another.
    Unknown(String),
}

impl Headings {
    pub async fn for_file(repo: &Repository, path: &[u8]) -> Outcome<Self> {
        let State::Value(driver) = repo.attributes_of(path).await?.get("diff") else {
            return Ok(Self::Usual);
        };
        let compile = |source: &[u8], flavor| {
            let regex = Regex::new(
                source.strip_prefix(b"!").unwrap_or(source),
                RegexOptions {
                    utf8: false,
                    ..RegexOptions::new(flavor)
                },
            );
            Some((regex.ok()?, source.starts_with(b"!")))
        };
        let known = LANGUAGES.iter().find(|(name, _)| *name == driver);
        Ok(Self::Patterns(
            match (repo.config.text(&format!("diff.{driver}.xfuncname")), known) {
                (Some(sources), _) => sources
                    .lines()
                    .filter_map(|source| compile(source, Flavor::Extended))
                    .collect(),
                (_, Some((_, sources))) => sources
                    .iter()
                    .filter_map(|source| compile(source.as_bytes(), Flavor::Rust))
                    .collect(),
                _ if OTHER_LANGUAGES.split(' ').any(|name| name == driver) => {
                    return Ok(Self::Unknown(driver));
                }
                _ => return Ok(Self::Usual),
            },
        ))
    }

    pub fn of_line<'a>(&self, line: &'a [u8]) -> Option<&'a [u8]> {
        let heading = match self {
            Self::Usual => Some(line)
                .filter(|line| matches!(line, [b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'$', ..]))?,
            Self::Unknown(_) => return None,
            Self::Patterns(patterns) => {
                let (line, mut captures) = (line.lines().next()?, Captures::default());
                let (_, rules_out) = patterns
                    .iter()
                    .find(|(regex, _)| regex.captures_at(line, 0, &mut captures))?;
                &line[Some(captures.get(1).unwrap_or(captures.whole())).filter(|_| !rules_out)?]
            }
        };
        let heading = heading[..heading.len().min(LONGEST)].trim_ascii_end();
        Some(
            heading
                .utf8_chunks()
                .next()
                .map_or(b"", |chunk| chunk.valid().as_bytes()),
        )
    }
}
