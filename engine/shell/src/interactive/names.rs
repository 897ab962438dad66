//! The names of each kind that can be completed.

use crate::Shell;
use crate::options::{Family, Opt};
use crate::state::{JobState, NameKind};
use crate::values::Str;
use crate::variables::{Attributes, Symbol};
use bstr::ByteSlice;
use std::ops::Range;
use tellin_os::{FileKind, Os, Signal};
use tellin_syntax::keywords;

fn texts<'a>(names: impl IntoIterator<Item = &'a str>) -> Vec<Str> {
    names.into_iter().map(Str::from).collect()
}

fn signal_names() -> Vec<Str> {
    let mut names = texts(["EXIT"]);
    names.extend(Signal::all().map(|signal| format!("SIG{}", signal.name()).into()));
    names.extend(texts(["DEBUG", "ERR", "RETURN"]));
    names
}

/// Those columns of a table such as `/etc/passwd`.
async fn names_in_table(
    os: &dyn Os,
    path: &str,
    columns: Range<usize>,
    splits_at_colons: bool,
) -> Vec<Str> {
    let table = os.read_file(path.as_bytes()).await.unwrap_or_default();
    let is_separator =
        |character: char| character.is_whitespace() || (splits_at_colons && character == ':');
    let mut names = Vec::new();
    for line in table.lines() {
        let before_comment = line.split_str("#").next().unwrap_or_default();
        let fields = before_comment.fields_with(is_separator);
        names.extend(fields.take(columns.end).skip(columns.start).map(Str::from));
    }
    names
}

impl Shell {
    /// Those that do not begin with `start` may be left out.
    pub(crate) async fn names_of(&mut self, kind: NameKind, start: &[u8]) -> Vec<Str> {
        let os = &*self.os;
        match kind {
            NameKind::Alias => {
                let mut names: Vec<_> = self.aliases.keys().cloned().collect();
                names.sort();
                names
            }
            NameKind::Variable => self.variable_names(|_| true),
            NameKind::Exported => {
                self.variable_names(|symbol| self.variables.get(symbol).has(Attributes::EXPORTED))
            }
            NameKind::ArrayVariable => self.variable_names(|symbol| {
                matches!(self.attribute_letters(symbol)[..], [b'a' | b'A', ..])
            }),
            NameKind::Builtin | NameKind::HelpTopic => texts(self.commands.names()),
            NameKind::Enabled => self.builtin_names_if(false),
            NameKind::Disabled => self.builtin_names_if(true),
            NameKind::Function => self.function_names(),
            NameKind::Keyword => texts(keywords().iter().copied()),
            NameKind::SetOption => texts(Opt::all(Family::Set).map(Opt::name)),
            NameKind::ShellOption => texts(Opt::all(Family::Shopt).map(Opt::name)),
            NameKind::Signal => signal_names(),
            NameKind::Job => self.job_names(|_| true),
            NameKind::Running => self.job_names(|state| state == JobState::Running),
            NameKind::Stopped => self.job_names(|state| state != JobState::Running),
            NameKind::Command => self.command_names(start),
            NameKind::File => self.file_names(start, false),
            NameKind::Directory => self.file_names(start, true),
            NameKind::User => names_in_table(os, "/etc/passwd", 0..1, true).await,
            NameKind::Group => names_in_table(os, "/etc/group", 0..1, true).await,
            NameKind::Service => names_in_table(os, "/etc/services", 0..1, true).await,
            NameKind::Host => names_in_table(os, "/etc/hosts", 1..usize::MAX, false).await,
            NameKind::Binding => Vec::new(),
        }
    }

    fn variable_names(&self, fits: impl Fn(Symbol) -> bool) -> Vec<Str> {
        let mut variables = self.sorted_variables();
        variables.retain(|&(_, symbol)| self.has_value(symbol) && fits(symbol));
        variables.into_iter().map(|(name, _)| name).collect()
    }

    fn builtin_names_if(&self, disabled: bool) -> Vec<Str> {
        let mut names = self.commands.names();
        names.retain(|name| self.commands.is_disabled(name) == disabled);
        texts(names)
    }

    fn function_names(&self) -> Vec<Str> {
        self.functions
            .sorted()
            .iter()
            .map(|function| function.name.clone())
            .collect()
    }

    /// The first word of each.
    fn job_names(&self, fits: impl Fn(JobState) -> bool) -> Vec<Str> {
        let jobs = self
            .jobs
            .list
            .iter()
            .filter(|job| fits(job.state(&self.children)));
        jobs.filter_map(|job| job.source.split_str(" ").next())
            .map(Str::from)
            .collect()
    }

    pub(crate) fn file_names(&mut self, start: &[u8], only_directories: bool) -> Vec<Str> {
        let (directory, prefix) = start.split_at(start.rfind_byte(b'/').map_or(0, |at| at + 1));
        let real = match directory
            .strip_prefix(b"~")
            .and_then(|rest| rest.split_once_str("/"))
        {
            Some((user, rest)) => [&self.tilde(user)[..], b"/", rest].concat(),
            None if directory.is_empty() => b"./".to_vec(),
            None => directory.to_vec(),
        };
        let is_directory = |kind: FileKind, name: &[u8]| {
            kind == FileKind::Directory
                || (kind == FileKind::Symlink
                    && self
                        .os
                        .stat(&[&real, name].concat())
                        .is_ok_and(|file| file.is_dir()))
        };
        let entries = self.os.read_dir(&real).unwrap_or_default().into_iter();
        let fitting = entries.filter(|entry| {
            self.completes(&entry.name, prefix)
                && (!only_directories || is_directory(entry.kind, &entry.name))
        });
        fitting
            .map(|entry| [directory, &entry.name].concat().into())
            .collect()
    }

    pub(crate) fn command_names(&mut self, start: &[u8]) -> Vec<Str> {
        if start.contains(&b'/') {
            let mut paths = self.file_names(start, false);
            paths.retain(|path| self.is_executable(path));
            return paths;
        }
        let mut names: Vec<Str> = self.aliases.keys().cloned().collect();
        names.extend(texts(keywords().iter().copied()));
        names.extend(self.function_names());
        names.extend(self.builtin_names_if(false));
        for directory in self.get(b"PATH").unwrap_or_default().split_str(":") {
            for entry in self.os.read_dir(directory).unwrap_or_default() {
                let fits = entry.kind != FileKind::Directory && entry.name.starts_with(start);
                if fits && self.is_executable(&[directory, b"/", &entry.name].concat()) {
                    names.push(entry.name.into());
                }
            }
        }
        names
    }
}
