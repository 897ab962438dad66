//! Documents as YAML has them: with comments, styles, tags and anchors, all of which an edit keeps.

use super::scalars::{self, Kind};
use crate::support::pace::Pace;
use std::cell::Cell;
use std::ops::{Index, IndexMut};

/// An index into the [`Tree`].
pub type Id = usize;
pub type Answer<T = Id> = Result<T, String>;

const DEEPEST: usize = 300;
/// Evaluation cannot pause, so it is bounded: by this many steps, on top of some for each byte of input.
const STEPS: usize = 5_000_000;
const STEPS_PER_BYTE: usize = 20;

#[derive(Clone)]
pub enum Content {
    /// As it was written, so `0x1F` and `1.10` stay.
    Scalar(Kind, String),
    Sequence(Vec<Id>),
    Mapping(Vec<(Id, Id)>),
    Alias(Id),
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Style {
    #[default]
    Plain,
    Single,
    Double,
    Literal,
    Folded,
    Flow,
}

/// Each with its `#`.
#[derive(Clone, Default)]
pub struct Comments {
    pub head: Box<str>,
    pub line: Box<str>,
    pub foot: Box<str>,
}

/// Which input a node came from.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Origin {
    pub file: usize,
    pub document: usize,
}

#[derive(Clone)]
pub struct Node {
    pub content: Content,
    pub style: Style,
    /// Only one that is written out.
    pub tag: Box<str>,
    pub anchor: Box<str>,
    pub comments: Comments,
    pub origin: Origin,
    pub parent: Option<Id>,
    /// The key of a null that stands for a missing member. It joins its parent only once it is assigned to.
    pub vacancy: Option<Id>,
}

pub struct Tree {
    pub pace: Pace,
    nodes: Vec<Node>,
    steps_left: Cell<usize>,
}

impl Index<Id> for Tree {
    type Output = Node;

    fn index(&self, id: Id) -> &Node {
        &self.nodes[id]
    }
}

impl IndexMut<Id> for Tree {
    fn index_mut(&mut self, id: Id) -> &mut Node {
        &mut self.nodes[id]
    }
}

impl Comments {
    pub fn is_empty(&self) -> bool {
        self.head.is_empty() && self.line.is_empty() && self.foot.is_empty()
    }
}

impl Tree {
    pub fn new(pace: Pace) -> Self {
        Self {
            pace,
            nodes: Vec::new(),
            steps_left: STEPS.into(),
        }
    }

    pub fn allow_for(&mut self, input: &[u8]) {
        self.steps_left.set(
            self.steps_left
                .get()
                .saturating_add(input.len().saturating_mul(STEPS_PER_BYTE)),
        );
    }

    pub fn spend(&self, steps: usize) -> Answer<()> {
        self.pace.count(steps);
        let left = self
            .steps_left
            .get()
            .checked_sub(steps)
            .ok_or("the expression or the aliases multiply too much")?;
        self.steps_left.set(left);
        Ok(())
    }

    /// For each level of a walk. Gives the depth of the next.
    pub fn descend(&self, depth: usize) -> Answer<usize> {
        self.spend(1)?;
        if depth < DEEPEST {
            Ok(depth + 1)
        } else {
            Err("the document is nested too deeply, or holds itself".into())
        }
    }

    /// The members of `content` must have no parent yet.
    pub fn add(&mut self, content: Content, origin: Origin) -> Id {
        let (style, tag, anchor, comments, parent, vacancy) = Default::default();
        self.nodes.push(Node {
            content,
            style,
            tag,
            anchor,
            comments,
            origin,
            parent,
            vacancy,
        });
        self.adopt(self.nodes.len() - 1)
    }

    pub fn adopt(&mut self, parent: Id) -> Id {
        for child in self.children(parent, true) {
            self[child].parent = Some(parent);
        }
        parent
    }

    /// A new node that was computed from `source`.
    pub fn derive(&mut self, source: Id, content: impl Into<Content>) -> Id {
        self.add(content.into(), self[source].origin)
    }

    pub fn children(&self, id: Id, with_keys: bool) -> Vec<Id> {
        match &self[id].content {
            Content::Sequence(items) => items.clone(),
            Content::Mapping(entries) => entries
                .iter()
                .flat_map(|&(key, value)| with_keys.then_some(key).into_iter().chain([value]))
                .collect(),
            _ => Vec::new(),
        }
    }

    /// What an alias stands for.
    pub fn resolve(&self, id: Id) -> Id {
        let target = |id: &Id| {
            if let Content::Alias(target) = self[*id].content {
                Some(target)
            } else {
                None
            }
        };
        std::iter::successors(Some(id), target)
            .take(DEEPEST)
            .last()
            .unwrap_or(id)
    }

    pub fn content(&self, id: Id) -> &Content {
        &self[self.resolve(id)].content
    }

    pub fn scalar(&self, id: Id) -> Option<(Kind, &str)> {
        if let Content::Scalar(kind, text) = self.content(id) {
            Some((*kind, text))
        } else {
            None
        }
    }

    /// Empty for a collection.
    pub fn text(&self, id: Id) -> &str {
        self.scalar(id).map_or("", |(_, text)| text)
    }

    pub fn is_null(&self, id: Id) -> bool {
        matches!(self.scalar(id), Some((Kind::Null, _)))
    }

    pub fn is_true(&self, id: Id) -> bool {
        !self.scalar(id).is_some_and(|(kind, text)| {
            kind == Kind::Null || (kind == Kind::Bool && !text.eq_ignore_ascii_case("true"))
        })
    }

    /// The tag that its content would have without one of its own.
    pub fn natural_tag(&self, id: Id) -> &'static str {
        match self.content(id) {
            Content::Scalar(kind, _) => kind.tag(),
            Content::Sequence(_) => "!!seq",
            _ => "!!map",
        }
    }

    pub fn tag(&self, id: Id) -> &str {
        Some(&*self[id].tag)
            .filter(|tag| !tag.is_empty())
            .unwrap_or(self.natural_tag(id))
    }

    pub fn number(&self, id: Id) -> Option<scalars::Number> {
        self.scalar(id)
            .filter(|(kind, _)| matches!(kind, Kind::Int | Kind::Float))
            .and_then(|(_, text)| scalars::number(text))
    }

    pub fn copy(&mut self, id: Id) -> Answer {
        self.copy_within(id, false, 0)
    }

    /// A copy with no alias, anchor or merge key.
    pub fn expanded(&mut self, id: Id) -> Answer {
        self.copy_within(id, true, 0)
    }

    fn copy_within(&mut self, id: Id, expands: bool, depth: usize) -> Answer {
        let (depth, id) = (
            self.descend(depth)?,
            if expands { self.resolve(id) } else { id },
        );
        self.spend(self.text(id).len() / 64)?;
        let mut node = Node {
            parent: None,
            vacancy: None,
            ..self[id].clone()
        };
        if expands {
            node.anchor = "".into();
        }
        match &mut node.content {
            Content::Sequence(items) => items.iter_mut().try_for_each(|item| {
                self.copy_within(*item, expands, depth)
                    .map(|copy| *item = copy)
            })?,
            Content::Mapping(entries) => {
                if expands {
                    *entries = self.entries(id)?;
                }
                for part in entries.iter_mut().flat_map(|(key, value)| [key, value]) {
                    *part = self.copy_within(*part, expands, depth)?;
                }
            }
            _ => {}
        }
        self.nodes.push(node);
        Ok(self.adopt(self.nodes.len() - 1))
    }

    /// A new sequence of copies.
    pub fn sequence(&mut self, source: Id, items: impl IntoIterator<Item = Id>) -> Answer {
        let items = items
            .into_iter()
            .map(|item| self.copy(item))
            .collect::<Answer<_>>()?;
        Ok(self.derive(source, Content::Sequence(items)))
    }

    /// A new mapping of copies.
    pub fn mapping(&mut self, source: Id, entries: impl IntoIterator<Item = (Id, Id)>) -> Answer {
        let entries = entries
            .into_iter()
            .map(|(key, value)| Ok((self.copy(key)?, self.copy(value)?)));
        let entries = entries.collect::<Answer<_>>()?;
        Ok(self.derive(source, Content::Mapping(entries)))
    }

    /// The entries of a mapping, with those that `<<` merges in.
    pub fn entries(&self, id: Id) -> Answer<Vec<(Id, Id)>> {
        self.entries_within(id, 0)
    }

    fn entries_within(&self, id: Id, depth: usize) -> Answer<Vec<(Id, Id)>> {
        let Content::Mapping(own) = self.content(id) else {
            return Ok(Vec::new());
        };
        let (depth, mut all) = (self.descend(depth)?, Vec::new());
        for &(key, value) in own {
            if self.text(key) != "<<" || self[key].style != Style::Plain {
                all.push((key, value));
                continue;
            }
            let sources = if let Content::Sequence(sources) = self.content(value) {
                &sources[..]
            } else {
                &[value]
            };
            for &source in sources {
                if !matches!(self.content(source), Content::Mapping(_)) {
                    return Err(format!(
                        "only maps can be merged with <<, not {}",
                        self.tag(source)
                    ));
                }
                for entry in self.entries_within(source, depth)? {
                    if !own
                        .iter()
                        .chain(&all)
                        .any(|known| self.text(known.0) == self.text(entry.0))
                    {
                        all.push(entry);
                    }
                }
            }
        }
        Ok(all)
    }

    pub fn field(&self, mapping: Id, name: &str) -> Answer<Option<Id>> {
        Ok(self
            .entries(mapping)?
            .into_iter()
            .rfind(|&(key, _)| self.text(key) == name)
            .map(|(_, value)| value))
    }

    /// The items of a sequence, or the values of a mapping.
    pub fn members(&self, id: Id) -> Answer<Vec<Id>> {
        match self.content(id) {
            Content::Sequence(items) => Ok(items.clone()),
            _ => Ok(self
                .entries(id)?
                .into_iter()
                .map(|(_, value)| value)
                .collect()),
        }
    }

    /// The key or the index under which its parent has it.
    pub fn key_of(&mut self, id: Id) -> Option<Id> {
        match (self[id].vacancy, &self[self[id].parent?].content) {
            (Some(key), _) => Some(key),
            (_, Content::Mapping(entries)) => entries
                .iter()
                .find(|entry| entry.1 == id)
                .map(|entry| entry.0),
            (_, Content::Sequence(items)) => items
                .iter()
                .position(|&item| item == id)
                .map(|at| self.derive(id, at)),
            _ => None,
        }
    }

    /// A null that stands for what `parent` lacks under `key`.
    pub fn vacancy(&mut self, parent: Id, key: impl Into<Content>) -> Id {
        let (key, id) = (self.derive(parent, key), self.derive(parent, ()));
        (self[id].parent, self[id].vacancy) = (Some(parent), Some(key));
        id
    }

    /// Puts a vacancy into its parent. Gives the node that is now there, which another assignment may have made.
    pub fn settle(&mut self, id: Id) -> Answer {
        self.settle_within(id, 0)
    }

    fn settle_within(&mut self, id: Id, depth: usize) -> Answer {
        let (Some(parent), Some(key)) = (self[id].parent, self[id].vacancy) else {
            return Ok(id);
        };
        let (parent, index) = (
            self.settle_within(parent, self.descend(depth)?)?,
            self.number(key).and_then(|index| index.as_index()),
        );
        if self.is_null(parent) {
            self[parent].content = index.map_or(Content::Mapping(Vec::new()), |_| {
                Content::Sequence(Vec::new())
            });
        }
        if self.children(parent, false).is_empty() {
            self[parent].style = Style::Plain;
        }
        if let (Content::Sequence(items), Some(index)) = (&self[parent].content, index) {
            let (mut items, missing) = (items.clone(), (index + 1).saturating_sub(items.len()));
            self.spend(missing)?;
            items.extend((0..missing).map(|_| self.derive(parent, ())));
            let item = items[index];
            self[parent].content = Content::Sequence(items);
            self.adopt(parent);
            return Ok(item);
        } else if let Some(present) = self.field(parent, self.text(key))? {
            return Ok(present);
        }
        let Content::Mapping(entries) = &mut self[parent].content else {
            return Err(format!(
                "cannot add '{}' to {}",
                self.text(key),
                self.tag(parent)
            ));
        };
        entries.push((key, id));
        (self[key].parent, self[id].parent, self[id].vacancy) = (Some(parent), Some(parent), None);
        Ok(id)
    }

    /// Gives `target` the value of `source`. It keeps its anchor, and as far as they fit its style, tag and comments.
    pub fn assign(&mut self, target: Id, source: Id) -> Answer<()> {
        let target = self.settle(target)?;
        if self.resolve(source) == target {
            return Ok(());
        }
        let is_empty = self.scalar(target).is_none() && self.children(target, false).is_empty();
        let is_alike = self.natural_tag(target) == self.natural_tag(source);
        let new = self.copy(source).map(|copy| self[copy].clone())?;
        let node = &mut self[target];
        if is_empty || !is_alike || node.style == Style::Plain {
            node.style = new.style;
        }
        if node.tag.is_empty() || node.tag.starts_with("!!") {
            node.tag = new.tag;
        }
        let Comments { head, line, foot } = &mut node.comments;
        for (old, new) in [
            (head, new.comments.head),
            (line, new.comments.line),
            (foot, new.comments.foot),
        ] {
            *old = if new.is_empty() {
                std::mem::take(old)
            } else {
                new
            };
        }
        node.content = new.content;
        self.adopt(target);
        Ok(())
    }
}

impl From<()> for Content {
    fn from((): ()) -> Self {
        Self::Scalar(Kind::Null, "null".into())
    }
}

impl From<bool> for Content {
    fn from(truth: bool) -> Self {
        Self::Scalar(Kind::Bool, truth.to_string())
    }
}

impl From<usize> for Content {
    fn from(count: usize) -> Self {
        Self::Scalar(Kind::Int, count.to_string())
    }
}

impl From<String> for Content {
    fn from(text: String) -> Self {
        Self::Scalar(Kind::Text, text)
    }
}

impl From<&str> for Content {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}
