//! What a folder's own files say should be left out of an archive: tags, and lists of patterns.

use super::names::Matcher;
use super::options::opt;
use crate::support::path::{base_name, join};
use crate::support::prelude::*;

const CACHE_TAG: &[u8] = b"CACHEDIR.TAG";
const CACHE_SIGNATURE: &[u8] = b"Signature: 8a477f597d28d172789f06886806bc55";

/// What is archived of a folder that has a tag.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kept {
    FolderAndTag,
    Folder,
    Nothing,
}

/// The tag that `folder` holds, if an option names one.
pub async fn find_tag<'a>(
    cx: &Context,
    args: &'a Arguments,
    folder: &[u8],
) -> Option<(&'a [u8], Kept)> {
    for flag in args.flags.iter().rev() {
        let kept = match flag.name {
            opt::EXCLUDE_TAG | opt::EXCLUDE_CACHES => Kept::FolderAndTag,
            opt::EXCLUDE_TAG_UNDER | opt::EXCLUDE_CACHES_UNDER => Kept::Folder,
            opt::EXCLUDE_TAG_ALL | opt::EXCLUDE_CACHES_ALL => Kept::Nothing,
            _ => continue,
        };
        if !flag.value.is_empty() && cx.os.stat(&join(folder, &flag.value)).is_ok() {
            return Some((&flag.value, kept));
        } else if flag.value.is_empty()
            && cx
                .os
                .read_file(&join(folder, CACHE_TAG))
                .await
                .is_ok_and(|text| text.starts_with(CACHE_SIGNATURE))
        {
            return Some((CACHE_TAG, kept));
        }
    }
    None
}

struct Rule {
    matcher: Matcher,
    /// Of the folder whose file gave it.
    depth: usize,
}

/// The patterns from the folders that lead to the current file.
#[derive(Default)]
pub struct LocalRules(Vec<Rule>);

impl LocalRules {
    pub async fn enter(&mut self, cx: &Context, args: &Arguments, folder: &[u8], depth: usize) {
        for flag in &args.flags {
            let name = match flag.name {
                opt::EXCLUDE_VCS_IGNORES => &b".gitignore"[..],
                opt::EXCLUDE_IGNORE => &flag.value[..],
                _ => continue,
            };
            let text = cx
                .os
                .read_file(&join(folder, name))
                .await
                .unwrap_or_default();
            // tar takes these as patterns of its own, in which a slash at the end matches nothing.
            let is_pattern = |line: &&[u8]| {
                !(matches!(line, [] | [.., b'/']) || (name == b".gitignore" && line[0] == b'#'))
            };
            let patterns = lines(&text, b'\n')
                .map(<[u8]>::trim_ascii)
                .filter(is_pattern);
            self.0.extend(patterns.map(|line| Rule {
                matcher: Matcher::excluding(cx, line),
                depth,
            }));
        }
    }

    pub fn excludes(&mut self, path: &[u8], depth: usize) -> bool {
        self.0.retain(|rule| rule.depth < depth);
        self.0.iter().any(|rule| {
            rule.matcher.matches(base_name(path))
                || rule
                    .matcher
                    .matches_whole(path.strip_prefix(b"./").unwrap_or(path))
        })
    }
}
