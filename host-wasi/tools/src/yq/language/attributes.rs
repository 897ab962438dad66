//! Reading and setting a node's style, tag, anchor and comments.

use super::evaluator::Evaluator;
use super::parser::Expression;
use crate::yq::scalars::Kind;
use crate::yq::tree::{Answer, Comments, Content, Id, Style};

const STYLES: [(&str, Style); 6] = [
    ("", Style::Plain),
    ("single", Style::Single),
    ("double", Style::Double),
    ("literal", Style::Literal),
    ("folded", Style::Folded),
    ("flow", Style::Flow),
];

fn without_marks(comment: &str) -> String {
    let lines = comment.lines().filter_map(|line| line.strip_prefix('#'));
    lines
        .map(|line| line.strip_prefix(' ').unwrap_or(line))
        .collect::<Vec<_>>()
        .join("\n")
}

fn with_marks(text: &str, separator: &str) -> Box<str> {
    let lines = text.lines().map(|line| {
        if line.starts_with('#') {
            line.into()
        } else {
            format!("# {line}")
        }
    });
    lines.collect::<Vec<_>>().join(separator).into()
}

impl Evaluator {
    pub(super) fn attribute(&self, id: Id, name: &str) -> String {
        let node = &self.tree[id];
        match name {
            "style" => STYLES
                .iter()
                .find(|(_, style)| *style == node.style)
                .map_or("", |(name, _)| name)
                .into(),
            "anchor" => node.anchor.to_string(),
            "line_comment" => without_marks(&node.comments.line),
            "head_comment" => without_marks(&node.comments.head),
            "foot_comment" => without_marks(&node.comments.foot),
            _ => self.tree.tag(id).into(),
        }
    }

    pub(super) async fn set_attribute(
        &mut self,
        target: &Expression,
        name: &str,
        is_relative: bool,
        value: &Expression,
        nodes: &[Id],
    ) -> Answer<()> {
        for &node in nodes {
            for target in self.evaluate(target, &[node]).await? {
                let (value, target) = (
                    self.one(value, if is_relative { target } else { node })
                        .await?,
                    self.tree.settle(target)?,
                );
                let text = self.tree.text(value).to_owned();
                self.set(target, name, &text)?;
            }
        }
        Ok(())
    }

    fn set(&mut self, id: Id, name: &str, text: &str) -> Answer<()> {
        let node = &mut self.tree[id];
        match name {
            "style" => {
                node.style = STYLES
                    .iter()
                    .find(|(name, _)| *name == text)
                    .ok_or(format!("unknown style {text}"))?
                    .1
            }
            "anchor"
                if text.contains(|letter: char| {
                    letter.is_whitespace() || ",[]{}".contains(letter)
                }) =>
            {
                return Err(format!("'{text}' cannot be an anchor"));
            }
            "anchor" => node.anchor = text.into(),
            "line_comment" => node.comments.line = with_marks(text, " "),
            "head_comment" => node.comments.head = with_marks(text, "\n"),
            "foot_comment" => node.comments.foot = with_marks(text, "\n"),
            "comments" => {
                let (head, line) = (with_marks(text, "\n"), with_marks(text, " "));
                node.comments = Comments {
                    foot: head.clone(),
                    head,
                    line,
                };
            }
            _ if !text.is_empty()
                && (!text.starts_with('!') || text.contains(char::is_whitespace)) =>
            {
                return Err(format!("'{text}' cannot be a tag"));
            }
            _ => {
                node.tag = text.into();
                if let (Content::Scalar(kind, value), Some(new)) = (
                    &mut node.content,
                    Kind::ALL.into_iter().find(|kind| kind.tag() == text),
                ) {
                    *kind = new;
                    if new == Kind::Text || new == Kind::of(value) {
                        (node.tag, node.style) = (
                            "".into(),
                            if new == Kind::Text {
                                node.style
                            } else {
                                Style::Plain
                            },
                        );
                    }
                }
            }
        }
        Ok(())
    }
}
