//! Functions that take or give text.

use super::evaluator::Evaluator;
use super::parser::Expression;
use crate::data::encode::decode_base64;
use crate::jq::operators::split;
use crate::yq::formats::yaml_writer::{self, Indentation};
use crate::yq::formats::{json, rows};
use crate::yq::scalars::{Kind, Number};
use crate::yq::tree::{Answer, Content, Id};
use data_encoding::BASE64;
use tellin_text::regex::{Captures, Flavor, Regex, RegexOptions};

/// Replaces `$1`, `$name` and `${name}` as Go does.
fn expand(template: &str, group: impl Fn(&str) -> String) -> String {
    let (mut text, mut rest) = (String::new(), template);
    while let Some((before, after)) = rest.split_once('$') {
        let bare = after.split_at(
            after
                .find(|letter: char| !letter.is_alphanumeric() && letter != '_')
                .unwrap_or(after.len()),
        );
        let (name, after) = after
            .strip_prefix('{')
            .and_then(|inside| inside.split_once('}'))
            .unwrap_or(bare);
        text.extend([
            before,
            &if name.is_empty() {
                "$".into()
            } else {
                group(name)
            },
        ]);
        rest = if name.is_empty() {
            after.strip_prefix('$').unwrap_or(after)
        } else {
            after
        };
    }
    text + rest
}

fn substitute(regex: &Regex, text: &str, template: &str) -> String {
    let (mut result, mut captures, names) =
        (String::new(), Captures::default(), regex.group_names());
    let (mut from, mut copied) = (0, None);
    while from <= text.len() && regex.captures_at(text.as_bytes(), from, &mut captures) {
        let whole = captures.whole();
        from = if whole.is_empty() {
            regex.step(text.as_bytes(), whole.end)
        } else {
            whole.end
        };
        if copied != Some(whole.end) {
            let number = |name: &str| {
                name.parse().ok().or(names
                    .iter()
                    .position(|known| known.as_deref() == Some(name)))
            };
            let group = |name: &str| {
                number(name)
                    .and_then(|group| text.get(captures.get(group)?))
                    .unwrap_or_default()
                    .into()
            };
            result.extend([
                text.get(copied.unwrap_or(0)..whole.start)
                    .unwrap_or_default(),
                &expand(template, group),
            ]);
            copied = Some(whole.end);
        }
    }
    result + text.get(copied.unwrap_or(0)..).unwrap_or_default()
}

impl Evaluator {
    pub(super) fn split(&mut self, node: Id, text: &str, separator: &str) -> Id {
        let pieces = split(text, separator);
        let pieces = pieces
            .items()
            .unwrap_or_default()
            .iter()
            .filter_map(|piece| piece.text());
        let pieces = pieces.map(|piece| self.tree.derive(node, piece)).collect();
        self.tree.derive(node, Content::Sequence(pieces))
    }

    fn regex(&mut self, pattern: &str) -> Answer<&Regex> {
        if !self.patterns.contains_key(pattern) {
            let regex = Regex::new(pattern.as_bytes(), RegexOptions::new(Flavor::Rust));
            self.patterns.insert(
                pattern.into(),
                regex.map_err(|error| format!("error parsing regexp: {error}"))?,
            );
        }
        Ok(&self.patterns[pattern])
    }

    fn capture(&mut self, node: Id, text: &str, pattern: &str) -> Answer<Content> {
        let (regex, mut captures) = (self.regex(pattern)?, Captures::default());
        let (is_found, names) = (
            regex.captures_at(text.as_bytes(), 0, &mut captures),
            regex.group_names(),
        );
        let named = names
            .into_iter()
            .enumerate()
            .filter_map(|(group, name)| Some((name?, captures.get(group))));
        let entry = |(name, range): (String, Option<_>)| {
            let value = range
                .and_then(|range| text.get::<std::ops::Range<usize>>(range))
                .map_or(().into(), Content::from);
            (self.tree.derive(node, name), self.tree.derive(node, value))
        };
        Ok(if is_found {
            Content::Mapping(named.map(entry).collect())
        } else {
            ().into()
        })
    }

    /// Any value as text.
    fn encode(&mut self, name: &str, given: &[Id], node: Id) -> Answer<Option<String>> {
        let indent = given.first().map(|&indent| {
            self.tree
                .number(indent)
                .and_then(Number::as_index)
                .filter(|&width| width < 10)
        });
        let indent = indent.unwrap_or(Some(if name == "@json" { 0 } else { 2 }));
        let indent = || indent.ok_or("the indentation must be from 0 to 9");
        Ok(Some(match name {
            "to_string" => self.shown(node)?,
            "to_json" | "@json" => {
                json::write(&self.tree, node, indent()?)? + if indent()? > 0 { "\n" } else { "" }
            }
            "to_yaml" | "@yaml" => yaml_writer::write(
                &self.tree,
                node,
                Indentation {
                    width: indent()?.max(2),
                    ..self.indentation
                },
            )?,
            "@csv" => rows::write(&self.tree, node, ",")?,
            "@tsv" => rows::write(&self.tree, node, "\t")?,
            "join" => {
                let text = |item| {
                    if self.tree.is_null(item) {
                        ""
                    } else {
                        self.tree.text(item)
                    }
                };
                self.items(name, node)?
                    .into_iter()
                    .map(text)
                    .collect::<Vec<_>>()
                    .join(self.tree.text(given[0]))
            }
            _ => return Ok(None),
        }))
    }

    pub(super) async fn string_function(
        &mut self,
        name: &str,
        arguments: &[Expression],
        node: Id,
    ) -> Answer {
        let mut given = Vec::new();
        for argument in arguments {
            given.push(self.one(argument, node).await?);
        }
        self.tree.pace.count_bytes(self.tree.text(node).len());
        if let Some(text) = self.encode(name, &given, node)? {
            return self
                .tree
                .spend(text.len() / 64)
                .map(|()| self.tree.derive(node, text));
        }
        let (given, text) = (
            Vec::from_iter(given.iter().map(|&id| self.tree.text(id).to_owned())),
            self.tree.text(node).to_owned(),
        );
        let content: Content = match name {
            "to_number" => match Kind::of(&text) {
                kind @ (Kind::Int | Kind::Float) => Content::Scalar(kind, text),
                _ => {
                    return Err(format!(
                        "cannot convert '{text}' of {} to a number",
                        self.tree.tag(node)
                    ));
                }
            },
            _ if self.tree.natural_tag(node) != "!!str" => {
                return Err(format!(
                    "{name} works on strings, not on {}",
                    self.tree.tag(node)
                ));
            }
            "from_yaml" | "from_json" => return self.parsed(&text).await,
            "split" => return Ok(self.split(node, &text, &given[0])),
            "upcase" => text.to_uppercase().into(),
            "downcase" => text.to_lowercase().into(),
            "trim" => text.trim().into(),
            "test" => self.regex(&given[0])?.is_match(text.as_bytes()).into(),
            "capture" => self.capture(node, &text, &given[0])?,
            "sub" => substitute(self.regex(&given[0])?, &text, &given[1]).into(),
            "@base64" => BASE64.encode(text.as_bytes()).into(),
            _ => {
                let bytes = decode_base64(text.trim()).map_err(|_| "illegal base64 data")?;
                String::from_utf8(bytes)
                    .map_err(|_| "the decoded bytes are not UTF-8; use base64 -d")?
                    .into()
            }
        };
        let result = self.tree.derive(node, content);
        if matches!(name, "upcase" | "downcase" | "trim" | "sub") {
            self.tree[result].style = self.tree[node].style;
        }
        self.tree
            .spend(self.tree.text(result).len() / 64)
            .map(|()| result)
    }
}
