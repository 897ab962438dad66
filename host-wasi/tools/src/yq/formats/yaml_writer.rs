//! Writes YAML. A node keeps its style wherever that gives back its value.

use crate::yq::scalars::Kind;
use crate::yq::tree::{Answer, Content, Id, Style, Tree};
use std::collections::BTreeMap;

#[derive(Clone, Copy)]
pub struct Indentation {
    pub width: usize,
    /// The `- ` of an item counts as indentation.
    pub is_compact: bool,
}

/// What stands before a node on its line.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Lead {
    Nothing,
    Key,
    Dash,
}

struct Writer<'a> {
    tree: &'a Tree,
    indentation: Indentation,
    out: String,
    /// What each anchor so far stands for.
    anchors: BTreeMap<&'a str, Id>,
    /// A foot comment is set apart from what follows.
    owes_blank_line: bool,
}

fn needs_escape(letter: char) -> bool {
    letter.is_control()
        || matches!(
            letter,
            '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}'
        )
}

fn double_quoted(text: &str) -> String {
    let mut quoted = String::from('"');
    for letter in text.chars() {
        match "\"\\\n\t\r\0\x1b".find(letter) {
            Some(index) => quoted.extend(['\\', b"\"\\ntr0e"[index].into()]),
            None if needs_escape(letter) => quoted += &format!("\\u{:04X}", u32::from(letter)),
            None => quoted.push(letter),
        }
    }
    quoted + "\""
}

fn can_be_plain(text: &str, is_in_flow: bool) -> bool {
    let starts_badly = match text.as_bytes() {
        [b'-' | b'?' | b':'] | [b'-' | b'?' | b':', b' ', ..] => true,
        [first, ..] => {
            b" #,[]{}&*!|>'\"%@`".contains(first)
                || text.starts_with("---")
                || text.starts_with("...")
        }
        [] => true,
    };
    let breaks_flow = is_in_flow && text.contains([',', '[', ']', '{', '}', ':', '?']);
    !(starts_badly
        || breaks_flow
        || text.ends_with([' ', ':'])
        || text.contains(": ")
        || text.contains(" #"))
}

impl<'a> Writer<'a> {
    /// An alias whose anchor is not in the output is written as what it stands for.
    fn visible(&self, id: Id) -> Id {
        let target = self.tree.resolve(id);
        if self.anchors.get(&*self.tree[target].anchor) == Some(&target) {
            id
        } else {
            target
        }
    }

    /// The anchor and the tag.
    fn properties(&mut self, id: Id) -> Vec<String> {
        let node = &self.tree[id];
        if matches!(node.content, Content::Alias(_)) {
            return Vec::new();
        }
        let anchor = (!node.anchor.is_empty()).then(|| {
            self.anchors.insert(&node.anchor, id);
            format!("&{}", node.anchor)
        });
        anchor
            .into_iter()
            .chain((!node.tag.is_empty()).then(|| node.tag.to_string()))
            .collect()
    }

    fn scalar(&self, id: Id, kind: Kind, text: &str, is_in_flow: bool) -> String {
        let node = &self.tree[id];
        let changes_kind =
            kind == Kind::Text && node.tag.is_empty() && Kind::of(text) != Kind::Text;
        match node.style {
            Style::Double => double_quoted(text),
            _ if text.contains(needs_escape) => double_quoted(text),
            Style::Single => format!("'{}'", text.replace('\'', "''")),
            _ if kind == Kind::Null && text.is_empty() => {
                if is_in_flow { "null" } else { "" }.into()
            }
            _ if changes_kind => double_quoted(text),
            _ if kind != Kind::Text || can_be_plain(text, is_in_flow) => text.into(),
            _ => format!("'{}'", text.replace('\'', "''")),
        }
    }

    /// The node on one line.
    fn inline(&mut self, id: Id, is_in_flow: bool, depth: usize) -> Answer<String> {
        let (tree, id, depth) = (self.tree, self.visible(id), self.tree.descend(depth)?);
        let mut parts = self.properties(id);
        parts.push(match &tree[id].content {
            Content::Alias(_) => format!("*{}", tree[tree.resolve(id)].anchor),
            Content::Scalar(kind, text) => tree
                .spend(text.len() / 64)
                .map(|()| self.scalar(id, *kind, text, is_in_flow))?,
            Content::Sequence(items) => {
                let items = items.iter().map(|&item| self.inline(item, true, depth));
                format!("[{}]", items.collect::<Answer<Vec<_>>>()?.join(", "))
            }
            Content::Mapping(entries) => {
                let entry = |&(key, value): &(Id, Id)| {
                    Ok(self.key(key, true, depth)? + " " + &self.inline(value, true, depth)?)
                };
                format!(
                    "{{{}}}",
                    entries
                        .iter()
                        .map(entry)
                        .collect::<Answer<Vec<_>>>()?
                        .join(", ")
                )
            }
        });
        parts.retain(|part| !part.is_empty());
        Ok(parts.join(" "))
    }

    /// With its colon.
    fn key(&mut self, key: Id, is_in_flow: bool, depth: usize) -> Answer<String> {
        let text = self.inline(key, is_in_flow, depth)?;
        Ok(if text.is_empty() {
            "null:".into()
        } else if text.starts_with('*') {
            text + " :"
        } else {
            text + ":"
        })
    }

    fn deeper(&self, column: usize) -> usize {
        (column + 2).next_multiple_of(self.indentation.width)
    }

    fn start_line(&mut self, column: usize) {
        self.out
            .extend(std::mem::take(&mut self.owes_blank_line).then_some('\n'));
        self.out.extend(std::iter::repeat_n(' ', column));
    }

    fn comment(&mut self, text: &str, column: usize) {
        for line in text.split('\n').filter(|_| !text.is_empty()) {
            self.owes_blank_line &= !line.is_empty();
            self.start_line(if line.is_empty() { 0 } else { column });
            self.out.extend([line, "\n"]);
        }
    }

    fn foot(&mut self, text: &str, column: usize) {
        self.comment(text, column);
        self.owes_blank_line |= !text.is_empty();
    }

    fn end_line(&mut self, lead: Lead, mut parts: Vec<String>, comments: [&str; 2]) {
        parts.extend(comments.map(String::from));
        parts.retain(|part| !part.is_empty());
        self.out
            .extend((lead != Lead::Nothing && !parts.is_empty()).then_some(' '));
        self.out.extend([&parts.join(" "), "\n"]);
    }

    fn has_comments_within(&self, id: Id, depth: usize) -> bool {
        let has_any = |child: Id| {
            !self.tree[child].comments.is_empty() || self.has_comments_within(child, depth + 1)
        };
        self.tree.descend(depth).is_ok() && self.tree.children(id, true).into_iter().any(has_any)
    }

    fn is_block_scalar(&self, id: Id) -> bool {
        let (Content::Scalar(Kind::Text, text), style) =
            (&self.tree[id].content, self.tree[id].style)
        else {
            return false;
        };
        let is_wanted = matches!(style, Style::Literal | Style::Folded)
            || (style == Style::Plain && text.contains('\n'));
        let is_exact =
            !text.contains(|letter| needs_escape(letter) && !matches!(letter, '\n' | '\t'));
        is_wanted && is_exact && !text.trim().is_empty()
    }

    /// `column` is that of the collection that holds it.
    fn block_scalar(&mut self, id: Id, lead: Lead, column: usize, comments: [&str; 2]) {
        let (text, width) = (
            self.tree.text(id),
            if lead == Lead::Dash {
                2
            } else {
                self.deeper(column) - column
            },
        );
        let (body, mut parts) = (text.strip_suffix('\n').unwrap_or(text), self.properties(id));
        let is_indented = |line: &str| line.starts_with([' ', '\t']);
        let folds = self.tree[id].style == Style::Folded && !body.split('\n').any(is_indented);
        let hint = if text.starts_with([' ', '\t', '\n']) {
            width.to_string()
        } else {
            String::new()
        };
        let chomping = if body == text {
            "-"
        } else if body.ends_with('\n') {
            "+"
        } else {
            ""
        };
        parts.push(format!("{}{hint}{chomping}", if folds { '>' } else { '|' }));
        self.end_line(lead, parts, comments);
        let mut has_begun = false;
        for line in body.split('\n') {
            if !line.is_empty() {
                self.out
                    .extend((std::mem::replace(&mut has_begun, true) && folds).then_some('\n'));
                self.start_line(column + width);
            }
            self.out.extend([line, "\n"]);
        }
    }

    /// Writes from after the key or the dash, which is at `column`, through the last newline.
    fn node(
        &mut self,
        id: Id,
        lead: Lead,
        column: usize,
        key_comment: &str,
        depth: usize,
    ) -> Answer<()> {
        let (tree, depth) = (self.tree, self.tree.descend(depth)?);
        let (comments, id) = ([key_comment, &tree[id].comments.line], self.visible(id));
        let is_flow = tree[id].style == Style::Flow && !self.has_comments_within(id, depth);
        if self.is_block_scalar(id) {
            self.block_scalar(id, lead, column, comments);
            return tree.spend(tree.text(id).len() / 64);
        } else if is_flow || tree.children(id, false).is_empty() {
            let text = self.inline(id, false, depth)?;
            self.end_line(lead, vec![text], comments);
            return Ok(());
        }
        let properties = self.properties(id);
        let first_has_head = tree
            .children(id, true)
            .first()
            .is_some_and(|&first| !tree[first].comments.head.is_empty());
        let is_bare = properties.is_empty() && comments == ["", ""];
        let shares_line = is_bare && lead == Lead::Dash && !first_has_head;
        let starts_at_once = shares_line || (is_bare && lead == Lead::Nothing);
        if !starts_at_once {
            self.end_line(lead, properties, comments);
        }
        let inner = match (lead, &tree[id].content) {
            (Lead::Nothing, _) => column,
            (Lead::Dash, _) => column + 2,
            (Lead::Key, Content::Sequence(_)) if self.indentation.is_compact => {
                self.deeper(column) - 2
            }
            (Lead::Key, _) => self.deeper(column),
        };
        self.members(id, inner, shares_line, depth)
    }

    /// With `shares_line`, the first follows a dash.
    fn members(
        &mut self,
        id: Id,
        column: usize,
        mut shares_line: bool,
        depth: usize,
    ) -> Answer<()> {
        let tree = self.tree;
        let members: Vec<(Option<Id>, Id)> = match &tree[id].content {
            Content::Mapping(entries) => entries
                .iter()
                .map(|&(key, value)| (Some(key), value))
                .collect(),
            _ => tree
                .children(id, false)
                .into_iter()
                .map(|item| (None, item))
                .collect(),
        };
        for (key, value) in members {
            let comments = || {
                key.into_iter()
                    .chain([value])
                    .map(|part| &tree[part].comments)
            };
            if std::mem::take(&mut shares_line) {
                self.out.push(' ');
            } else {
                comments().for_each(|comments| self.comment(&comments.head, column));
                self.start_line(column);
            }
            let (text, lead) = key.map_or(Ok(("-".into(), Lead::Dash)), |key| {
                Answer::Ok((self.key(key, false, depth)?, Lead::Key))
            })?;
            self.out += &text;
            self.node(
                value,
                lead,
                column,
                key.map_or("", |key| &tree[key].comments.line),
                depth,
            )?;
            comments().for_each(|comments| self.foot(&comments.foot, column));
        }
        Ok(())
    }
}

pub fn write(tree: &Tree, id: Id, indentation: Indentation) -> Answer<String> {
    let mut writer = Writer {
        tree,
        indentation,
        out: String::new(),
        anchors: BTreeMap::new(),
        owes_blank_line: false,
    };
    let comments = &tree[id].comments;
    writer.comment(&comments.head, 0);
    if !(tree.is_null(id) && tree.text(id).is_empty() && !comments.head.is_empty()) {
        writer.node(id, Lead::Nothing, 0, "", 0)?;
    }
    writer.comment(&comments.foot, 0);
    Ok(writer.out)
}
