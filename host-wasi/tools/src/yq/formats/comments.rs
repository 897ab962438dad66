//! Decides which node each comment of a YAML document belongs to, so that it moves and goes with that.

use crate::yq::tree::{Id, Tree};
use std::collections::BTreeMap;

#[derive(Clone, Copy)]
pub struct Spot {
    pub line: usize,
    pub column: usize,
}

/// Where things were in the text of one document.
#[derive(Default)]
pub struct Layout {
    /// The keys and the items, in order.
    pub entries: Vec<(Spot, Id)>,
    /// The last node that ends on each line.
    pub line_ends: BTreeMap<usize, Id>,
    pub comments: Vec<(Spot, String)>,
}

fn append(comment: &mut Box<str>, separator: &str, text: &str) {
    *comment = if comment.is_empty() {
        text.into()
    } else {
        [comment, separator, text].concat().into()
    };
}

impl Layout {
    /// `is_blank` tells of a line whether it is empty.
    pub fn attach(mut self, tree: &mut Tree, root: Id, is_blank: impl Fn(usize) -> bool) {
        self.comments.sort_by_key(|(spot, _)| spot.line);
        self.comments.retain(|(spot, text)| {
            self.line_ends
                .get(&spot.line)
                .map(|&owner| append(&mut tree[owner].comments.line, " ", text))
                .is_none()
        });
        for block in self
            .comments
            .chunk_by(|above, below| above.0.line + 1 == below.0.line)
        {
            let (first, last) = (block[0].0, block[block.len() - 1].0);
            let text = block
                .iter()
                .map(|(_, text)| text.as_str())
                .collect::<Vec<_>>()
                .join("\n");
            let (before, after) = self.entries.split_at(
                self.entries
                    .partition_point(|(spot, _)| spot.line < first.line),
            );
            let previous = before.iter().rfind(|(spot, _)| spot.column <= first.column);
            let hugs_previous = is_blank(last.line + 1) && !is_blank(first.line - 1);
            match (previous, after.first()) {
                (Some(&(spot, owner)), next)
                    if next.is_none_or(|next| hugs_previous || spot.column > next.0.column) =>
                {
                    let gap = if is_blank(first.line - 1) { "\n" } else { "" };
                    append(&mut tree[owner].comments.foot, "\n", &[gap, &text].concat());
                }
                (_, Some(&(_, owner))) => {
                    let gap = if is_blank(last.line + 1) { "\n" } else { "" };
                    append(&mut tree[owner].comments.head, "\n", &[&text, gap].concat());
                }
                _ => append(&mut tree[root].comments.foot, "\n", &text),
            }
        }
    }
}
