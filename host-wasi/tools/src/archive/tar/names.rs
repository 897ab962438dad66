//! The names that `tar` is given, and those that it is to leave out. Many options hold for the names after them.

use super::options::opt;
use crate::support::options::declarations;
use crate::support::path::{ancestors, join, trim_slashes};
use crate::support::prelude::*;
use tellin_text::options::{Flag, Order};
use tellin_text::pattern::Pattern;
use tellin_text::printf::{Escapes, unescape};

const VERSION_CONTROL: &str = "CVS .cvsignore RCS SCCS .svn .git .gitignore .gitattributes .gitmodules .arch-ids {arch} \
    =RELEASE-ID =meta-update =update .bzr .bzrignore .bzrtags .hg .hgignore .hgtags _darcs";

/// How patterns match. What is `None` depends on whether they choose members or exclude them.
#[derive(Clone, Copy, Default)]
pub struct Matching {
    wildcards: Option<bool>,
    anchored: Option<bool>,
    ignores_case: bool,
    stops_at_slash: bool,
    /// Whether a folder stands for itself alone.
    pub is_shallow: bool,
}

pub struct Matcher {
    /// One for the whole name, or one for each of its parts.
    patterns: Vec<Pattern>,
    is_anchored: bool,
    pub matching: Matching,
}

impl Matcher {
    fn new(cx: &Context, source: &[u8], matching: Matching, excludes: bool) -> Self {
        let is_literal = !matching.wildcards.unwrap_or(excludes);
        let escape = |&byte: &u8| {
            (is_literal && br"\*?[".contains(&byte))
                .then_some(b'\\')
                .into_iter()
                .chain([byte])
        };
        let source: Vec<u8> = trim_slashes(source).iter().flat_map(escape).collect();
        let parts = source.split(|&byte| byte == b'/' && matching.stops_at_slash);
        let patterns = parts
            .map(|part| cx.pattern(part, matching.ignores_case))
            .collect();
        Self {
            patterns,
            is_anchored: matching.anchored.unwrap_or(!excludes),
            matching,
        }
    }

    pub fn excluding(cx: &Context, source: &[u8]) -> Self {
        Self::new(cx, source, Matching::default(), true)
    }

    pub fn matches_whole(&self, text: &[u8]) -> bool {
        let mut parts = text.split(|&byte| byte == b'/' && self.matching.stops_at_slash);
        self.patterns
            .iter()
            .all(|pattern| parts.next().is_some_and(|part| pattern.matches(part)))
            && parts.next().is_none()
    }

    pub fn matches(&self, path: &[u8]) -> bool {
        let path = trim_slashes(path);
        let later_starts = memchr::memchr_iter(b'/', path)
            .map(|slash| slash + 1)
            .filter(|_| !self.is_anchored);
        [0].into_iter()
            .chain(later_starts)
            .map(|start| &path[start..])
            .any(|tail| {
                self.matches_whole(tail)
                    || (!self.matching.is_shallow
                        && ancestors(tail).any(|folder| self.matches_whole(folder)))
            })
    }
}

pub struct Name {
    pub text: Vec<u8>,
    /// The absolute name of the folder that it is taken in.
    pub folder: Vec<u8>,
    pub matcher: Matcher,
    /// How many of the exclusions came before it.
    pub exclusions: usize,
    /// How many members it has matched.
    pub found: usize,
}

#[derive(Default)]
pub struct Names {
    pub list: Vec<Name>,
    pub exclusions: Vec<Matcher>,
    /// After the last `-C`.
    pub folder: Vec<u8>,
    /// An option that came after every name, and so holds for none.
    pub stray: Option<Opt>,
    matching: Matching,
    ends_with_nul: bool,
    is_verbatim: bool,
    keeps_escapes: bool,
}

impl Names {
    pub async fn read(cx: &mut Context, args: &Arguments) -> Outcome<Self> {
        let mut names = Self {
            folder: cx.os.cwd()?,
            ..Self::default()
        };
        let mut flags = args.flags.iter().peekable();
        for position in 0..=args.operands.len() {
            while let Some(flag) = flags.next_if(|flag| flag.position == position) {
                if flag.name == opt::FILES_FROM {
                    names.read_list(cx, &flag.value).await?
                } else {
                    names.apply(cx, flag).await?
                }
            }
            if let Some(operand) = args.operands.get(position) {
                names.push(cx, operand, !names.keeps_escapes);
            }
        }
        Ok(names)
    }

    fn push(&mut self, cx: &Context, given: &[u8], unquotes: bool) {
        let mut text = Vec::new();
        if unquotes {
            _ = unescape(given, Escapes::Argument, &mut text)
        } else {
            text = given.to_vec()
        }
        let (matcher, folder) = (
            Matcher::new(cx, &text, self.matching, false),
            self.folder.clone(),
        );
        self.list.push(Name {
            text,
            folder,
            matcher,
            exclusions: self.exclusions.len(),
            found: 0,
        });
        self.stray = None;
    }

    async fn read_list(&mut self, cx: &mut Context, path: &[u8]) -> Outcome {
        let text = cx.contents(path).await?;
        if !self.ends_with_nul && text.contains(&0) {
            cx.warn(format!(
                "{}: file name read contains nul character",
                show(path)
            ));
        }
        let end = if self.ends_with_nul || text.contains(&0) {
            0
        } else {
            b'\n'
        };
        for line in lines(&text, end).filter(|line| !line.is_empty()) {
            let is_verbatim = self.is_verbatim || end == 0;
            if is_verbatim || !line.trim_ascii_start().starts_with(b"-") {
                self.push(cx, line, !is_verbatim && !self.keeps_escapes);
                continue;
            }
            let words: Vec<Vec<u8>> = line
                .split(u8::is_ascii_whitespace)
                .filter(|word| !word.is_empty())
                .map(<[u8]>::to_vec)
                .collect();
            let options =
                Arguments::parse_declared(&declarations(&[opt::DECLARED]), Order::Anywhere, &words);
            let options =
                options.map_err(|error| cx.lacking(format!("{}: {error}", show(path))))?;
            for flag in &options.flags {
                self.apply(cx, flag).await?;
            }
            options
                .operands
                .iter()
                .for_each(|name| self.push(cx, name, false));
        }
        self.stray = None;
        Ok(())
    }

    fn exclude<'a>(&mut self, cx: &Context, patterns: impl Iterator<Item = &'a [u8]>) {
        let matching = self.matching;
        self.exclusions.extend(
            patterns
                .filter(|text| !text.is_empty())
                .map(|text| Matcher::new(cx, text, matching, true)),
        );
    }

    async fn apply(&mut self, cx: &Context, Flag { name, value, .. }: &Flag<Opt>) -> Outcome {
        let name = *name;
        match name {
            opt::ADD_FILE => {
                self.push(cx, value, !self.keeps_escapes);
                return Ok(());
            }
            opt::DIRECTORY => {
                self.folder = if value.starts_with(b"/") {
                    value.clone()
                } else {
                    join(&self.folder, value)
                }
            }
            opt::NULL | opt::NO_NULL => {
                (self.ends_with_nul, self.is_verbatim) = (name == opt::NULL, name == opt::NULL)
            }
            opt::VERBATIM | opt::NO_VERBATIM => self.is_verbatim = name == opt::VERBATIM,
            opt::UNQUOTE | opt::NO_UNQUOTE => self.keeps_escapes = name == opt::NO_UNQUOTE,
            opt::RECURSION | opt::NO_RECURSION => {
                self.matching.is_shallow = name == opt::NO_RECURSION
            }
            opt::WILDCARDS | opt::NO_WILDCARDS => {
                self.matching.wildcards = Some(name == opt::WILDCARDS)
            }
            opt::ANCHORED | opt::NO_ANCHORED => {
                self.matching.anchored = Some(name == opt::ANCHORED)
            }
            opt::IGNORE_CASE | opt::NO_IGNORE_CASE => {
                self.matching.ignores_case = name == opt::IGNORE_CASE
            }
            opt::MATCH_SLASH | opt::NO_MATCH_SLASH => {
                self.matching.stops_at_slash = name == opt::NO_MATCH_SLASH
            }
            opt::EXCLUDE => self.exclude(cx, [&value[..]].into_iter()),
            opt::EXCLUDE_FROM => self.exclude(
                cx,
                lines(&cx.contents(value).await?, b'\n').map(<[u8]>::trim_ascii_end),
            ),
            opt::EXCLUDE_VCS => self.exclude(cx, VERSION_CONTROL.split(' ').map(str::as_bytes)),
            opt::EXCLUDE_BACKUPS => {
                self.exclude(cx, [".#*", "*~", "#*#"].into_iter().map(str::as_bytes))
            }
            _ => return Ok(()),
        }
        self.stray = Some(name);
        Ok(())
    }

    /// The folder in which to take a member, if it is wanted. With `occurrence`, only that match of each name counts.
    pub fn choose(&mut self, member: &[u8], occurrence: Option<usize>) -> Option<&[u8]> {
        let mut folder = self.list.is_empty().then_some(&self.folder);
        for name in self
            .list
            .iter_mut()
            .filter(|name| name.matcher.matches(member))
        {
            let is_inside = name.found > 0
                && trim_slashes(member).starts_with(&[trim_slashes(&name.text), b"/"].concat());
            name.found += usize::from(!is_inside);
            folder = folder
                .or(Some(&name.folder)
                    .filter(|_| occurrence.is_none_or(|wanted| wanted == name.found)));
        }
        folder
            .filter(|_| {
                !self
                    .exclusions
                    .iter()
                    .any(|exclusion| exclusion.matches(member))
            })
            .map(Vec::as_slice)
    }

    pub fn report_missing(&self, cx: &mut Context, occurrence: Option<usize>) {
        for name in self
            .list
            .iter()
            .filter(|name| name.found < occurrence.unwrap_or(1))
        {
            cx.error(format!("{}: Not found in archive", show(&name.text)));
        }
    }
}

pub fn enter(cx: &Context, folder: &[u8]) -> Outcome {
    Ok(cx
        .os
        .chdir(folder)
        .map_err(|error| format!("{}: Cannot open: {error}", show(folder)))?)
}

/// How much of the start of a name has to go, so that it leads nowhere but downwards.
pub fn unsafe_prefix(name: &[u8]) -> usize {
    let is_climb = |&at: &usize| {
        (at == 0 || name[at - 1] == b'/') && matches!(name.get(at + 2), None | Some(b'/'))
    };
    let climbs = memchr::memmem::rfind_iter(name, b"..")
        .find(is_climb)
        .map_or(0, |at| at + 2);
    climbs
        + name[climbs..]
            .iter()
            .take_while(|&&byte| byte == b'/')
            .count()
}
