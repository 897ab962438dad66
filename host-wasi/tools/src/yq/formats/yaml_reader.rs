//! Reads YAML.

use super::comments::{Layout, Spot};
use crate::yq::scalars::Kind;
use crate::yq::tree::{Answer, Content, Id, Origin, Style, Tree};
use granit_parser::{Event, Parser, ScalarStyle, Span, StructureStyle, Tag};
use std::collections::BTreeMap;

struct Reader<'a> {
    tree: &'a mut Tree,
    origin: Origin,
    /// The collections that have been started, each with its members so far.
    open: Vec<(Id, Vec<Id>)>,
    root: Option<Id>,
    anchors: BTreeMap<usize, Id>,
    layout: Layout,
}

/// The comments, directives and `---` before the first document, which are kept as they are.
fn preamble(text: &str) -> &str {
    let mut lines = text
        .split_inclusive('\n')
        .map(|line| (line.len(), line.trim()));
    let mut has_started = false;
    let belongs = |&(_, line): &(usize, &str)| match line.as_bytes() {
        [] | [b'#' | b'%', ..] => true,
        b"---" => !std::mem::replace(&mut has_started, true),
        _ => false,
    };
    &text[..lines
        .by_ref()
        .take_while(belongs)
        .map(|(length, _)| length)
        .sum()]
}

impl Reader<'_> {
    fn place(
        &mut self,
        content: Content,
        style: Style,
        anchor: usize,
        tag: Option<&Tag>,
        span: Span,
    ) -> Id {
        let id = self.tree.add(content, self.origin);
        self.tree[id].style = style;
        self.tree[id].tag = match tag {
            Some(tag) if tag.is_yaml_core_schema() => format!("!!{}", tag.suffix()).into(),
            Some(tag) if tag.handle().starts_with('!') || tag.original() == "!" => {
                tag.original().into()
            }
            Some(tag) => format!("!<{}{}>", tag.handle(), tag.suffix()).into(),
            None => "".into(),
        };
        self.anchors.insert(anchor, id);
        let Some((parent, members)) = self.open.last_mut() else {
            return *self.root.insert(id);
        };
        let is_item = matches!(self.tree[*parent].content, Content::Sequence(_));
        if is_item || members.len() % 2 == 0 {
            let column = span
                .start
                .col()
                .saturating_sub(if is_item { "- ".len() } else { 0 });
            self.layout.entries.push((
                Spot {
                    line: span.start.line(),
                    column,
                },
                id,
            ));
        }
        members.push(id);
        id
    }

    fn scalar(
        &mut self,
        text: &str,
        style: ScalarStyle,
        anchor: usize,
        tag: Option<&Tag>,
        span: Span,
    ) {
        let style = match style {
            ScalarStyle::SingleQuoted { .. } => Style::Single,
            ScalarStyle::DoubleQuoted { .. } => Style::Double,
            ScalarStyle::Literal { .. } => Style::Literal,
            ScalarStyle::Folded { .. } => Style::Folded,
            _ => Style::Plain,
        };
        // The parser spells a missing value `~`.
        let text = if span.is_empty() && style == Style::Plain {
            ""
        } else {
            text
        };
        let tagged = Kind::ALL
            .into_iter()
            .find(|kind| tag.is_some_and(|tag| tag.is_yaml_core_schema_tag(&kind.tag()[2..])));
        let kind = tagged.unwrap_or(if style == Style::Plain {
            Kind::of(text)
        } else {
            Kind::Text
        });
        let id = self.place(Content::Scalar(kind, text.into()), style, anchor, tag, span);
        if !matches!(style, Style::Literal | Style::Folded) && !span.is_empty() {
            self.layout.line_ends.insert(span.end.line(), id);
        }
    }

    fn start(
        &mut self,
        content: Content,
        style: StructureStyle,
        anchor: usize,
        tag: Option<&Tag>,
        span: Span,
    ) {
        let style = if style == StructureStyle::Flow {
            Style::Flow
        } else {
            Style::Plain
        };
        let id = self.place(content, style, anchor, tag, span);
        self.open.push((id, Vec::new()));
    }

    fn end(&mut self, span: Span) {
        let Some((id, members)) = self.open.pop() else {
            return;
        };
        match &mut self.tree[id].content {
            Content::Mapping(entries) => entries.extend(
                members
                    .as_chunks()
                    .0
                    .iter()
                    .map(|&[key, value]| (key, value)),
            ),
            content => *content = Content::Sequence(members),
        }
        self.tree.adopt(id);
        if self.tree[id].style == Style::Flow {
            self.layout.line_ends.insert(span.start.line(), id);
        }
    }

    fn take(&mut self, event: Event, span: Span) {
        match event {
            Event::Scalar {
                value,
                style,
                anchor_id,
                tag,
                ..
            } => self.scalar(&value, style, anchor_id, tag.as_deref(), span),
            Event::SequenceStart {
                style,
                anchor_id,
                tag,
                ..
            } => {
                self.start(
                    Content::Sequence(Vec::new()),
                    style,
                    anchor_id,
                    tag.as_deref(),
                    span,
                );
            }
            Event::MappingStart {
                style,
                anchor_id,
                tag,
                ..
            } => {
                self.start(
                    Content::Mapping(Vec::new()),
                    style,
                    anchor_id,
                    tag.as_deref(),
                    span,
                );
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => self.end(span),
            Event::Anchor {
                anchor_id, name, ..
            } => {
                self.anchors
                    .get(&anchor_id)
                    .into_iter()
                    .for_each(|&id| self.tree[id].anchor = name.as_ref().into());
            }
            Event::Alias { anchor_id, .. } => {
                let content = self
                    .anchors
                    .get(&anchor_id)
                    .map_or(().into(), |&target| Content::Alias(target));
                let id = self.place(content, Style::Plain, 0, None, span);
                self.layout.line_ends.insert(span.end.line(), id);
            }
            Event::Comment { value, .. } => {
                let spot = Spot {
                    line: span.start.line(),
                    column: span.start.col(),
                };
                self.layout
                    .comments
                    .push((spot, format!("#{}", value.trim_end())));
            }
            _ => {}
        }
    }
}

/// Gives the root of each document. The first has the preamble as its head comment.
pub async fn read(tree: &mut Tree, text: &str, file: usize) -> Answer<Vec<Id>> {
    let text = &text.replace("\r\n", "\n");
    let (preamble, lines) = (preamble(text), Vec::from_iter(text.lines()));
    let preamble_lines = preamble.lines().count();
    let is_blank = |line: usize| {
        lines
            .get(line.wrapping_sub(1))
            .is_some_and(|line| line.trim().is_empty())
    };
    let (open, root, anchors, layout) = Default::default();
    let mut reader = Reader {
        tree,
        origin: Origin { file, document: 0 },
        open,
        root,
        anchors,
        layout,
    };
    let mut options = granit_parser::Options::default();
    (
        options.emit_anchor_events,
        options.block_scalar_eof_without_line_feed,
    ) = (true, true);
    options.max_buffered_comment_events = usize::MAX;
    let mut roots = Vec::new();
    for found in Parser::new_from_str_with_options(text, options) {
        reader.tree.pace.count(16);
        reader.tree.pace.step().await;
        match found.map_err(|error| format!("yaml: {error}"))? {
            (Event::Comment { .. }, span) if span.start.line() <= preamble_lines => {}
            // Comments after the end of a document are still its own.
            (Event::DocumentStart { .. } | Event::StreamEnd { .. }, _) => {
                if let Some(root) = reader.root.take() {
                    std::mem::take(&mut reader.layout).attach(reader.tree, root, is_blank);
                    roots.push(root);
                    reader.origin.document += 1;
                }
            }
            (event, span) => reader.take(event, span),
        }
    }
    if !preamble.trim().is_empty() {
        if roots.is_empty() {
            roots.push(tree.add(
                Content::Scalar(Kind::Null, String::new()),
                Origin { file, document: 0 },
            ));
        }
        tree[roots[0]].comments.head = preamble.strip_suffix('\n').unwrap_or(preamble).into();
    }
    Ok(roots)
}
