//! Programmable completion: `complete`, `compgen` and `compopt`.

use super::flags::Flags;
use super::for_each;
use crate::compile::Compiler;
use crate::flow::{Flow, Result};
use crate::options::{Family, Opt};
use crate::process::JobState;
use crate::values::Str;
use crate::variables::Attributes;
use crate::{Shell, complain, quote, reject};
use bstr::ByteSlice;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use tellin_os::{FileKind, Signal};
use tellin_syntax::{Parser, Text, keywords};
use tellin_text::pattern::{Pattern, escape_into};

/// A kind of name to complete.
pub type Action = &'static str;

#[rustfmt::skip]
const ACTIONS: [(Action, u8); 24] = [
    ("alias", b'a'), ("arrayvar", 0), ("binding", 0), ("builtin", b'b'), ("disabled", 0), ("enabled", 0),
    ("export", b'e'), ("function", 0), ("helptopic", 0), ("hostname", 0), ("job", b'j'), ("keyword", b'k'),
    ("running", 0), ("setopt", 0), ("shopt", 0), ("signal", 0), ("stopped", 0), ("variable", b'v'), ("command", b'c'),
    ("file", b'f'), ("user", b'u'), ("group", b'g'), ("service", b's'), ("directory", b'd'),
];
const OPTIONS: [&str; 8] = [
    "bashdefault",
    "default",
    "dirnames",
    "filenames",
    "noquote",
    "nosort",
    "nospace",
    "plusdirs",
];
const SHARED_FLAGS: &str = "abcdefgjksuvo:A:G:W:F:C:X:P:S:";

/// How one command's arguments are completed.
#[derive(Clone, Default)]
pub struct Specification {
    pub actions: Vec<Action>,
    pub options: BTreeSet<&'static str>,
    /// The values of `-G`, `-W`, `-P`, `-S`, `-X`, `-C` and `-F`.
    values: Vec<(u8, Str)>,
}

#[derive(Clone, Default)]
pub struct Specifications {
    /// By command, or by `-D`, `-E` or `-I`.
    pub commands: BTreeMap<Str, Specification>,
    /// The options of the completion that is running, which `compopt` changes.
    pub running: Option<BTreeSet<&'static str>>,
}

impl Specification {
    pub fn of(actions: &[Action], options: &[&'static str]) -> Self {
        Self {
            actions: actions.into(),
            options: options.iter().copied().collect(),
            values: Vec::new(),
        }
    }

    fn value(&self, letter: u8) -> Option<&Str> {
        self.values
            .iter()
            .find(|entry| entry.0 == letter)
            .map(|entry| &entry.1)
    }

    fn as_command(&self, name: &[u8]) -> Vec<u8> {
        let options = self
            .options
            .iter()
            .map(|option| format!(" -o {option}").into_bytes());
        let mut actions: Vec<_> = ACTIONS
            .iter()
            .filter(|action| self.actions.contains(&action.0))
            .collect();
        actions.sort_by_key(|action| (action.1 == 0, action.1));
        let actions = actions.into_iter().map(|&(name, letter)| {
            if letter == 0 {
                format!(" -A {name}").into_bytes()
            } else {
                vec![b' ', b'-', letter]
            }
        });
        let values = self.values.iter().map(|(letter, value)| {
            [
                vec![b' ', b'-', *letter, b' '],
                if *letter == b'F' {
                    value.to_vec()
                } else {
                    quote::single(value)
                },
            ]
            .concat()
        });
        [
            b"complete",
            &options
                .chain(actions)
                .chain(values)
                .flatten()
                .collect::<Vec<_>>()[..],
            b" ",
            &quote::traced(name, true),
        ]
        .concat()
    }
}

fn names(flags: &Flags) -> Vec<Str> {
    flags
        .last_of(b"DEI")
        .map_or(flags.operands.to_vec(), |letter| {
            vec![[b'-', letter][..].into()]
        })
}

pub fn complete(shell: &mut Shell, args: &[Str]) -> Result<i32> {
    let flags = shell.flags(args, &format!("{SHARED_FLAGS}prDEI"))?;
    let (specification, mut names) = (shell.specification(&flags)?, names(&flags));
    let mode = flags
        .last_of(b"pr")
        .or(args.get(1).is_none().then_some(b'p'));
    match mode {
        None if names.is_empty() => return Err(shell.misuse("")),
        Some(_) if names.is_empty() => names = shell.completions.commands.keys().cloned().collect(),
        _ => {}
    }
    for_each(names, |name| {
        match (mode, shell.completions.commands.get(&name)) {
            (None, _) => {
                _ = Rc::make_mut(&mut shell.completions)
                    .commands
                    .insert(name, specification.clone())
            }
            (_, None) => return reject!(shell, "{name}: no completion specification"),
            (Some(b'p'), Some(found)) => shell.print_line(&[&found.as_command(&name)]),
            _ => _ = Rc::make_mut(&mut shell.completions).commands.remove(&name),
        }
        Ok(())
    })
}

pub async fn compgen(shell: &mut Shell, args: &[Str]) -> Result<i32> {
    let flags = shell.flags(args, SHARED_FLAGS)?;
    if flags.on.is_empty() {
        return Ok(0);
    }
    let specification = shell.specification(&flags)?;
    if let Some(letter) = flags.last_of(b"FC") {
        complain!(
            shell,
            "warning: -{} option may not work as you expect",
            char::from(letter)
        );
        for (name, value) in [("COMP_LINE", ""), ("COMP_POINT", "0"), ("COMP_CWORD", "-1")] {
            shell.set(name.as_bytes(), value.as_bytes());
        }
        shell.assign_list(shell.symbols.intern(b"COMP_WORDS"), Vec::new())?;
    }
    let word = flags.operands.first().cloned().unwrap_or_default();
    let mut found = shell
        .candidates(&specification, [args[0].clone(), word.clone(), Str::EMPTY])
        .await?;
    if found.is_empty() && specification.options.contains("default") {
        found = shell.file_names(&word, false);
    }
    found
        .iter()
        .for_each(|candidate| shell.print_line(&[candidate]));
    Ok(found.is_empty().into())
}

pub fn compopt(shell: &mut Shell, args: &[Str]) -> Result<i32> {
    let flags = shell.flags(args, "+o:DEI")?;
    let changes = flags
        .values
        .iter()
        .map(|(sign, name)| Ok((*sign == b'o', shell.completion_option(name)?)))
        .collect::<Result<Vec<_>>>()?;
    let names: Vec<_> = names(&flags).into_iter().map(Some).collect();
    for_each(if names.is_empty() { vec![None] } else { names }, |name| {
        let all = Rc::make_mut(&mut shell.completions);
        match (
            name.as_ref().map_or(all.running.as_mut(), |name| {
                all.commands.get_mut(name).map(|found| &mut found.options)
            }),
            name,
        ) {
            (Some(options), _) => changes.iter().for_each(|&(on, option)| {
                _ = if on {
                    options.insert(option)
                } else {
                    options.remove(option)
                }
            }),
            (None, Some(name)) => return reject!(shell, "{name}: no completion specification"),
            (None, None) => return reject!(shell, "not currently executing completion function"),
        }
        Ok(())
    })
}

impl Shell {
    fn completion_option(&mut self, name: &Str) -> Result<&'static str> {
        let found = OPTIONS.into_iter().find(|option| name == *option);
        found.map_or_else(
            || reject!(self, "{name}: invalid option name").map_err(|_| Flow::Misused),
            Ok,
        )
    }

    fn specification(&mut self, flags: &Flags) -> Result<Specification> {
        let is_named = |action: Action| {
            flags
                .values
                .iter()
                .any(|(letter, name)| *letter == b'A' && name == action)
        };
        let mut specification = Specification {
            actions: ACTIONS
                .iter()
                .filter(|action| flags.has(action.1) || is_named(action.0))
                .map(|action| action.0)
                .collect(),
            options: BTreeSet::new(),
            values: b"GWPSXCF"
                .iter()
                .filter_map(|&letter| Some((letter, flags.value(letter)?.clone())))
                .collect(),
        };
        for (letter, name) in &flags.values {
            if *letter == b'o' {
                specification.options.insert(self.completion_option(name)?);
            } else if *letter == b'A' && ACTIONS.iter().all(|action| name != action.0) {
                return reject!(self, "{name}: invalid action name").map_err(|_| Flow::Misused);
            }
        }
        Ok(specification)
    }

    /// `words` are the command, the word to complete, and the one before it.
    pub(crate) async fn candidates(
        &mut self,
        specification: &Specification,
        words: [Str; 3],
    ) -> Result<Vec<Str>> {
        let (word, mut found) = (&words[1], Vec::new());
        for action in &specification.actions {
            found.extend(
                self.names_of(action, word)
                    .await
                    .into_iter()
                    .filter(|name| name.starts_with(word)),
            );
        }
        if let Some(pattern) = specification.value(b'G') {
            found.extend(self.glob(pattern)?.into_iter().flatten().map(Str::from));
        }
        if let Some(list) = specification.value(b'W') {
            found.extend(
                self.word_list(list)
                    .await?
                    .into_iter()
                    .filter(|name| name.starts_with(word)),
            );
        }
        if let Some(function) = specification.value(b'F') {
            let reply = self.symbols.intern(b"COMPREPLY");
            self.run_command(&[std::slice::from_ref(function), &words].concat())
                .await?;
            found.extend(self.value(reply).items());
            self.unset(reply);
        }
        if let Some(command) = specification.value(b'C') {
            let arguments = words
                .iter()
                .map(|word| quote::single(word))
                .collect::<Vec<_>>()
                .join(&b' ');
            let call =
                self.compile_document(&[b"$(", &command[..], b" ", &arguments, b")"].concat());
            self.prepare(&call).await?;
            found.extend(self.word_text(&call)?.lines().map(Str::from));
        }
        if let Some(filter) = specification.value(b'X') {
            let (keeps, mut escaped) = (
                filter.starts_with(b"!")
                    && !(filter.starts_with(b"!(") && self.options.has(Opt::EXTGLOB)),
                Vec::new(),
            );
            escape_into(&mut escaped, word);
            let pattern = Pattern::new(
                &filter[keeps.into()..].replace("&", escaped),
                self.pattern_options(self.options.has(Opt::NOCASEMATCH)),
            );
            found.retain(|name| pattern.matches(name) == keeps);
        }
        let [prefix, suffix] =
            [b'P', b'S'].map(|letter| specification.value(letter).cloned().unwrap_or_default());
        found
            .iter_mut()
            .for_each(|name| *name = [&prefix[..], name, &suffix].concat().into());
        if specification.options.contains("plusdirs")
            || (found.is_empty() && specification.options.contains("dirnames"))
        {
            found.extend(self.file_names(word, true));
        }
        Ok(found)
    }

    /// Splits the argument of `-W` where it is not quoted, and expands each word.
    async fn word_list(&mut self, list: &[u8]) -> Result<Vec<Str>> {
        use tellin_syntax::tree::{Part, Word};
        let mut words = vec![Vec::new()];
        for part in Parser::new(&mut Text(list), self, self.line).word_parts() {
            let pieces = match &part {
                Part::Literal(text) => text
                    .split(|&byte| self.variables.separators().may_start(byte))
                    .map(|text| Part::Literal(text.into()))
                    .collect(),
                _ => vec![part],
            };
            for (index, piece) in pieces.into_iter().enumerate() {
                words.extend((index > 0).then(Vec::new));
                let Some(word) = words
                    .last_mut()
                    .filter(|_| !matches!(&piece, Part::Literal(text) if text.is_empty()))
                else {
                    continue;
                };
                word.push(piece);
            }
        }
        // Brace expansion works on the source, which is only whole for plain text.
        let words = words.into_iter().map(|parts| {
            let source = if let [Part::Literal(text)] = &parts[..] {
                text.clone()
            } else {
                Str::EMPTY
            };
            Word::new(parts, &source)
        });
        let arguments: Vec<_> = words
            .map(|word| Compiler::new(self).argument(&word))
            .collect();
        let (mut fields, options) = (Vec::new(), self.options);
        self.prepare_arguments(&arguments).await?;
        self.options.set(Opt::NOGLOB, true);
        let expanded = self.expand_arguments(&arguments, &mut fields);
        self.options = options;
        expanded.map(|()| fields)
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
            return self
                .file_names(start, false)
                .into_iter()
                .filter(|path| self.is_executable(path))
                .collect();
        }
        let builtins = self
            .builtin_names()
            .into_iter()
            .filter(|name| !self.disabled.contains(name));
        let mut names: Vec<Str> = self
            .aliases
            .keys()
            .cloned()
            .chain(keywords().iter().map(|&name| name.into()))
            .collect();
        names.extend(
            self.all_functions()
                .iter()
                .map(|function| function.name.clone())
                .chain(builtins.map(Str::from)),
        );
        for directory in self.get(b"PATH").unwrap_or_default().split_str(":") {
            let entries = self
                .os
                .read_dir(directory)
                .unwrap_or_default()
                .into_iter()
                .filter(|entry| entry.kind != FileKind::Directory && entry.name.starts_with(start));
            names.extend(
                entries
                    .filter(|entry| self.is_executable(&[directory, b"/", &entry.name].concat()))
                    .map(|entry| entry.name.into()),
            );
        }
        names
    }

    pub(crate) async fn names_of(&mut self, action: Action, start: &[u8]) -> Vec<Str> {
        let texts = |names: &mut dyn Iterator<Item = &str>| names.map(Str::from).collect();
        match action {
            "alias" => self
                .aliases
                .keys()
                .cloned()
                .collect::<BTreeSet<_>>()
                .into_iter()
                .collect(),
            "variable" | "export" | "arrayvar" => {
                let fits = |symbol| match action {
                    "export" => self.variables.get(symbol).has(Attributes::EXPORTED),
                    "arrayvar" => self
                        .attribute_letters(symbol)
                        .first()
                        .is_some_and(|letter| letter.eq_ignore_ascii_case(&b'a')),
                    _ => true,
                };
                self.sorted_variables()
                    .into_iter()
                    .filter(|entry| self.has_value(entry.1) && fits(entry.1))
                    .map(|entry| entry.0)
                    .collect()
            }
            "builtin" | "helptopic" => texts(&mut self.builtin_names().into_iter()),
            "enabled" | "disabled" => texts(
                &mut self
                    .builtin_names()
                    .into_iter()
                    .filter(|name| self.disabled.contains(name) == (action == "disabled")),
            ),
            "function" => self
                .all_functions()
                .iter()
                .map(|function| function.name.clone())
                .collect(),
            "keyword" => texts(&mut keywords().iter().copied()),
            "setopt" => texts(&mut Opt::all(Family::Set).map(Opt::name)),
            "shopt" => texts(&mut Opt::all(Family::Shopt).map(Opt::name)),
            "signal" => {
                let signals = Signal::all().map(|signal| format!("SIG{}", signal.name()).into());
                ["EXIT".into()]
                    .into_iter()
                    .chain(signals)
                    .chain(["DEBUG", "ERR", "RETURN"].map(Str::from))
                    .collect()
            }
            "job" | "running" | "stopped" => {
                let jobs = self.jobs.list.iter().filter(|job| {
                    action == "job"
                        || (self.job_state(job) == JobState::Running) == (action == "running")
                });
                jobs.filter_map(|job| Some(job.source.split_str(" ").next()?.into()))
                    .collect()
            }
            "command" => self.command_names(start),
            "file" | "directory" => self.file_names(start, action == "directory"),
            "user" | "group" | "service" | "hostname" => {
                let (file, columns) = match action {
                    "user" => ("passwd", 0..1),
                    "group" => ("group", 0..1),
                    "service" => ("services", 0..1),
                    _ => ("hosts", 1..usize::MAX),
                };
                let table = self
                    .os
                    .read_file(format!("/etc/{file}").as_bytes())
                    .await
                    .unwrap_or_default();
                let lines = table.lines().filter_map(|line| line.split_str("#").next());
                let fields = |line| {
                    ByteSlice::fields_with(line, |byte| {
                        byte.is_whitespace() || (byte == ':' && file != "hosts")
                    })
                };
                lines
                    .flat_map(|line: &[u8]| fields(line).take(columns.end).skip(columns.start))
                    .map(Str::from)
                    .collect()
            }
            _ => Vec::new(),
        }
    }
}
