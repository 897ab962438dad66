//! `--include`, `--exclude` and their like.

use super::opt;
use crate::support::path::base_name;
use crate::support::prelude::*;
use tellin_text::pattern::Pattern;

/// `--include`, `--exclude` and `--exclude-dir`.
pub(super) struct Filter {
    files: Vec<(Pattern, bool)>,
    folders: Vec<(Pattern, bool)>,
}

impl Filter {
    pub(super) async fn new(cx: &Context, args: &Arguments) -> Outcome<Self> {
        let mut filter = Self {
            files: Vec::new(),
            folders: Vec::new(),
        };
        for flag in &args.flags {
            match flag.name {
                opt::INCLUDE | opt::EXCLUDE => filter
                    .files
                    .push((cx.pattern(&flag.value, false), flag.name == opt::INCLUDE)),
                opt::EXCLUDE_DIR => filter.folders.push((
                    cx.pattern(crate::support::path::trim_slashes(&flag.value), false),
                    false,
                )),
                opt::EXCLUDE_FROM => {
                    let globs = cx.contents(&flag.value).await?;
                    filter
                        .files
                        .extend(lines(&globs, b'\n').map(|glob| (cx.pattern(glob, false), false)));
                }
                _ => {}
            }
        }
        Ok(filter)
    }

    /// The last rule that matches decides. With none, the first rule says what the default is not.
    pub(super) fn admits(&self, path: &[u8], is_dir: bool, is_operand: bool) -> bool {
        let rules = if is_dir { &self.folders } else { &self.files };
        let matches = |pattern: &Pattern| match is_operand {
            true => {
                pattern.matches(path)
                    || memchr::memchr_iter(b'/', path)
                        .any(|slash| pattern.matches(&path[slash + 1..]))
            }
            false => pattern.matches(base_name(path)),
        };
        let decided = rules
            .iter()
            .rfind(|(pattern, _)| matches(pattern))
            .map(|(_, admits)| *admits);
        decided.unwrap_or_else(|| rules.first().is_none_or(|(_, admits)| !admits))
    }
}
