use crate::support::mode::{describe, kind_mark};
use crate::support::numbers::human_size;
use crate::support::order::{compare_versions, sort_with};
use crate::support::path::join;
use crate::support::prelude::*;
use crate::support::walk::sorted_entries;
use tellin_text::ignores::{Ignores, Sources};
use tellin_text::pattern::Pattern;

options! {
    mod opt;
    ALL = "-a": "include hidden files",
    FOLDERS_ONLY = "-d": "list only folders",
    LEVEL = "-L LEVEL": "go only LEVEL deep",
    EXCLUDE = "-I PATTERN": "leave out names that match; | separates patterns",
    INCLUDE = "-P PATTERN": "list only files that match",
    IGNORE_CASE = "--ignore-case": "ignore case in patterns",
    GITIGNORE = "--gitignore": "leave out what .gitignore files name",
    PRUNE = "--prune": "leave out empty folders",
    FILELIMIT = "--filelimit=N": "do not open folders of more than N entries",
    FULL_PATHS = "-f": "print whole paths",
    NO_LINES = "-i": "draw no lines",
    CLASSIFY = "-F": "mark folders, programs and the like",
    MODES = "-p": "print modes",
    SIZES = "-s": "print sizes",
    HUMAN_SIZES = "-h": "print sizes such as 4.0K",
    DIRSFIRST = "--dirsfirst": "list folders first",
    FILESFIRST = "--filesfirst": "list folders last",
    BY_TIME = "-t": "sort by time of modification",
    BY_VERSION = "-v": "sort by version",
    REVERSE = "-r": "reverse the order",
    NOREPORT = "--noreport": "print no counts",
    CHARSET = "--charset=NAME": "with ascii, draw in ASCII",
    @no_effect
    "-n, -N": "there are no colours, and names are printed as they are",
    "-U": "folders are read in the order of their names",
}

pub const TREE: Utility = utility!(
    tree,
    "Usage: tree [OPTION]... [DIRECTORY]...
Draw the contents of folders.",
    opt
);

struct Node {
    path: Vec<u8>,
    name_start: usize,
    depth: usize,
    file: Metadata,
    /// Whether it is a folder or a link to one.
    is_dir: bool,
    note: String,
}

struct Lister<'a> {
    args: &'a Arguments,
    excluded: Vec<Pattern>,
    wanted: Vec<Pattern>,
}

impl Lister<'_> {
    /// In reverse order.
    fn children(&self, os: &dyn Os, parent: &Node) -> Result<Vec<Node>, Errno> {
        let args = self.args;
        let mut nodes = Vec::new();
        for entry in sorted_entries(os, &parent.path)? {
            let (path, name) = (join(&parent.path, &entry.name), &entry.name);
            let is_dir = os.stat(&path).is_ok_and(|file| file.is_dir());
            let matches = |pattern: &Pattern| {
                pattern.matches(name) || (is_dir && pattern.matches(&[name, &b"/"[..]].concat()))
            };
            let is_wanted = (is_dir || !args.has(opt::FOLDERS_ONLY))
                && (entry.kind == FileKind::Directory
                    || self.wanted.is_empty()
                    || self.wanted.iter().any(matches));
            if is_wanted
                && (args.has(opt::ALL) || !name.starts_with(b"."))
                && !self.excluded.iter().any(matches)
            {
                let (file, name_start) = (os.lstat(&path)?, path.len() - name.len());
                nodes.push(Node {
                    path,
                    name_start,
                    depth: parent.depth + 1,
                    file,
                    is_dir,
                    note: String::new(),
                });
            }
        }
        sort_with(&mut nodes, &|a, b| {
            let order = if args.has(opt::BY_VERSION) {
                compare_versions(&a.path, &b.path)
            } else {
                a.path.cmp(&b.path)
            };
            let order = if args.has(opt::BY_TIME) {
                a.file.modified.cmp(&b.file.modified).then(order)
            } else {
                order
            };
            let group = |node: &Node| {
                args.last_of(&[opt::DIRSFIRST, opt::FILESFIRST])
                    .map(|option| node.is_dir != (option == opt::DIRSFIRST))
            };
            group(a)
                .cmp(&group(b))
                .then(if args.has(opt::REVERSE) {
                    order.reverse()
                } else {
                    order
                })
                .reverse()
        });
        Ok(nodes)
    }

    fn print(&self, cx: &mut Context, node: &Node) {
        let args = self.args;
        let size = match human_size(node.file.size, 1024) {
            size if args.has(opt::HUMAN_SIZES) => Some(format!("{size:>4}")),
            _ => args
                .has(opt::SIZES)
                .then(|| format!("{:11}", node.file.size)),
        };
        let details: Vec<_> = args
            .has(opt::MODES)
            .then(|| describe(node.file.kind, node.file.mode))
            .into_iter()
            .chain(size)
            .collect();
        if !details.is_empty() {
            write!(cx.out, "[{}]  ", details.join(" "));
        }
        cx.out.put(
            &node.path[if args.has(opt::FULL_PATHS) {
                0
            } else {
                node.name_start
            }..],
        );
        if let Ok(target) = cx.os.read_link(&node.path) {
            cx.out.put(&[b" -> ", &target[..]].concat());
        }
        let mark = cx
            .os
            .stat(&node.path)
            .ok()
            .filter(|_| args.has(opt::CLASSIFY) && !args.has(opt::FOLDERS_ONLY))
            .map_or("", |file| kind_mark(file.kind, file.mode));
        writeln!(cx.out, "{mark}{}", node.note);
    }
}

async fn tree(cx: &mut Context, args: &Arguments) -> Outcome {
    let patterns = |option| {
        args.values(option)
            .flat_map(|list| list.split(|&byte| byte == b'|'))
            .map(|text| cx.pattern(text, args.has(opt::IGNORE_CASE)))
            .collect()
    };
    let lister = Lister {
        args,
        excluded: patterns(opt::EXCLUDE),
        wanted: patterns(opt::INCLUDE),
    };
    let (deepest, most) = (
        width_option(args, opt::LEVEL, "level", usize::MAX)?,
        count_option(args, opt::FILELIMIT, "file limit")?,
    );
    let is_ascii = args.value(opt::CHARSET).map_or(!cx.utf8, |name| {
        !name.to_ascii_lowercase().starts_with(b"utf")
    });
    let lines = if is_ascii {
        ["|   ", "    ", "|-- ", "`-- "]
    } else {
        ["│\u{a0}\u{a0} ", "    ", "├── ", "└── "]
    };
    let mut counts = [0; 2];
    for root in if args.operands.is_empty() {
        vec![&b"."[..]]
    } else {
        inputs(&args.operands)
    } {
        let Some(file) = cx.os.stat(root).ok().filter(Metadata::is_dir) else {
            cx.out.line(&[root, b"  [error opening dir]"].concat());
            if cx.os.stat(root).is_ok() {
                counts[0] += 1
            } else {
                cx.status = 2
            }
            continue;
        };
        let mut waiting = vec![Node {
            path: root.to_vec(),
            name_start: 0,
            depth: 0,
            file,
            is_dir: true,
            note: String::new(),
        }];
        let (mut nodes, mut ignores) = (Vec::new(), None);
        if args.has(opt::GITIGNORE) {
            ignores = Ignores::new(&*cx.os, root, Sources::GITIGNORE).await.ok();
        }
        while let Some(mut node) = waiting.pop() {
            if let Some(ignores) = ignores.as_mut().filter(|_| node.depth > 0) {
                ignores.visit(node.depth, &node.path[node.name_start..]);
                if ignores.decide(node.file.is_dir()) == Some(true) {
                    continue;
                } else if node.file.is_dir() {
                    ignores.enter(&*cx.os).await;
                }
            }
            if node.file.is_dir() && node.depth < deepest {
                match lister.children(&*cx.os, &node) {
                    Ok(children) if most.is_none_or(|most| children.len() <= most) => {
                        waiting.extend(children)
                    }
                    Ok(children) => {
                        node.note = format!(
                            "  [{} entries exceeds filelimit, not opening dir]",
                            children.len()
                        )
                    }
                    Err(_) => node.note = "  [error opening dir]".into(),
                }
            }
            nodes.push(node);
            cx.breathe().await?;
        }
        // From the end, it shows which folders are empty and which node is the last in its folder.
        let (mut shown, mut has_later) = (Vec::new(), Vec::new());
        for node in nodes.iter().rev() {
            if !(args.has(opt::PRUNE)
                && !args.has(opt::FOLDERS_ONLY)
                && node.depth > 0
                && node.is_dir
                && has_later.len() <= node.depth + 1)
            {
                has_later.resize(node.depth + 1, false);
                shown.push((node, !std::mem::replace(&mut has_later[node.depth], true)));
            }
        }
        let mut margin = Vec::new();
        for &(node, is_last) in shown.iter().rev() {
            if node.depth > 0 && !args.has(opt::NO_LINES) {
                margin.truncate(node.depth - 1);
                write!(
                    cx.out,
                    "{}{}",
                    margin.concat(),
                    lines[2 + usize::from(is_last)]
                );
                margin.push(lines[usize::from(is_last)]);
            }
            counts[usize::from(node.is_dir)] +=
                usize::from(shown.len() > 1 || !node.note.is_empty());
            lister.print(cx, node);
            cx.breathe().await?;
        }
    }
    if !args.has(opt::NOREPORT) {
        let files = format!(
            ", {} file{}",
            counts[0],
            if counts[0] == 1 { "" } else { "s" }
        );
        writeln!(
            cx.out,
            "\n{} director{}{}",
            counts[1],
            if counts[1] == 1 { "y" } else { "ies" },
            if args.has(opt::FOLDERS_ONLY) {
                ""
            } else {
                &files
            }
        );
    }
    Ok(())
}
