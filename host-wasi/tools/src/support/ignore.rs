//! The rules of `.gitignore` files, and globs in the same language.

use super::path::{base_name, join};
use super::prelude::*;
use tellin_text::pattern::{Pattern, PatternOptions};

/// How many patterns the braces of one glob may stand for.
const MAX_ALTERNATIVES: usize = 1024;

struct Rule {
    /// One for each part of a path. `None` is `**`.
    parts: Vec<Option<Pattern>>,
    anchored: bool,
    only_folders: bool,
    negated: bool,
}

impl Rule {
    fn matches(&self, path: &[u8], is_dir: bool) -> bool {
        if self.only_folders && !is_dir {
            return false;
        }
        // Which numbers of the rule's parts can have been used so far.
        let mut reached = vec![false; self.parts.len() + 1];
        reached[0] = true;
        for name in if self.anchored { path } else { base_name(path) }.split(|&byte| byte == b'/') {
            (0..self.parts.len()).for_each(|index| reached[index + 1] |= reached[index] && self.parts[index].is_none());
            reached[self.parts.len()] = false;
            for (index, part) in self.parts.iter().enumerate().rev() {
                reached[index + 1] |= reached[index] && part.as_ref().is_none_or(|pattern| pattern.matches(name));
                reached[index] &= part.is_none();
            }
        }
        reached[self.parts.len()]
    }
}

#[derive(Default)]
pub struct Rules(Vec<Rule>);

impl Rules {
    pub fn add(&mut self, line: &[u8], ignore_case: bool) {
        let negated = line.starts_with(b"!");
        let (mut waiting, first) = (vec![line[usize::from(negated)..].to_vec()], self.0.len());
        while let Some(glob) = waiting.pop().filter(|_| self.0.len() - first < MAX_ALTERNATIVES) {
            if let Some(close) = memchr::memchr(b'}', &glob)
                && let Some(open) = memchr::memrchr(b'{', &glob[..close])
            {
                waiting.extend(
                    glob[open + 1..close]
                        .split(|&byte| byte == b',')
                        .map(|choice| [&glob[..open], choice, &glob[close + 1..]].concat()),
                );
                continue;
            }
            let path = glob.strip_suffix(b"/").unwrap_or(&glob);
            let options = PatternOptions { ignore_case, ..PatternOptions::default() };
            let parts = path.split(|&byte| byte == b'/').filter(|part| !part.is_empty());
            let parts = parts.map(|part| (part != b"**").then(|| Pattern::new(part, options))).collect();
            self.0.push(Rule { parts, anchored: path.contains(&b'/'), only_folders: glob.ends_with(b"/"), negated });
        }
    }

    pub fn add_file(&mut self, text: &[u8]) {
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
        lines(text, b'\n')
            .map(<[u8]>::trim_ascii_end)
            .filter(|line| !matches!(line, [] | [b'#', ..]))
            .for_each(|line| self.add(line, false));
    }

    /// Whether the last rule that matches has no `!`.
    pub fn decide(&self, path: &[u8], is_dir: bool) -> Option<bool> {
        self.0.iter().rfind(|rule| rule.matches(path, is_dir)).map(|rule| !rule.negated)
    }

    pub fn any_positive(&self) -> bool {
        self.0.iter().any(|rule| !rule.negated)
    }
}

/// The rules in force during a walk.
pub struct Ignores {
    /// The files to read in each folder, the weakest first.
    names: Vec<&'static str>,
    /// For each open folder, the length of its path and its rules.
    open: Vec<(usize, Rules)>,
    /// Those of folders above the root, innermost first, each with the way from there to the root.
    above: Vec<(Vec<u8>, Rules)>,
}

impl Ignores {
    pub fn new(names: &[&'static str]) -> Self {
        Self { names: names.to_vec(), open: Vec::new(), above: Vec::new() }
    }

    async fn read(&self, cx: &Context, folder: &[u8]) -> Rules {
        let mut rules = Rules::default();
        for name in &self.names {
            rules.add_file(&cx.os.read_file(&join(folder, name.as_bytes())).await.unwrap_or_default());
        }
        rules
    }

    /// Adds the rules of `folder`, from which `way` leads to the root.
    pub async fn add_above(&mut self, cx: &Context, folder: &[u8], way: &[u8]) {
        self.above.push((way.to_vec(), self.read(cx, folder).await));
    }

    /// Call for each file of a walk, in order. Returns whether it is ignored, if any rule matches.
    pub async fn visit(&mut self, cx: &Context, path: &[u8], depth: usize, is_dir: bool) -> Option<bool> {
        self.open.truncate(depth);
        let below = |start: usize| path[start..].strip_prefix(b"/").unwrap_or(&path[start..]);
        let verdict =
            self.open.iter().rev().find_map(|(start, rules)| rules.decide(below(*start), is_dir)).or_else(|| {
                let from_root = below(self.open.first()?.0);
                self.above
                    .iter()
                    .filter(|(_, rules)| !rules.0.is_empty())
                    .find_map(|(way, rules)| rules.decide(&join(way, from_root), is_dir))
            });
        if is_dir {
            self.open.push((path.len(), self.read(cx, path).await));
        }
        verdict
    }
}
