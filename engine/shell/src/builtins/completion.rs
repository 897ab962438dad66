//! `complete`, `compgen` and `compopt`.

use super::flags::Flags;
use super::for_each;
use crate::flow::{Flow, Result};
use crate::state::{NameKind, Specification};
use crate::values::Str;
use crate::{Shell, complain, quote, reject};
use std::collections::BTreeSet;
use std::rc::Rc;

/// Each kind with its name after `-A`, and the flag that stands for that. Their candidates come in this order.
const KINDS: [(NameKind, &str, Option<u8>); 24] = [
    (NameKind::Alias, "alias", Some(b'a')),
    (NameKind::ArrayVariable, "arrayvar", None),
    (NameKind::Binding, "binding", None),
    (NameKind::Builtin, "builtin", Some(b'b')),
    (NameKind::Disabled, "disabled", None),
    (NameKind::Enabled, "enabled", None),
    (NameKind::Exported, "export", Some(b'e')),
    (NameKind::Function, "function", None),
    (NameKind::HelpTopic, "helptopic", None),
    (NameKind::Host, "hostname", None),
    (NameKind::Job, "job", Some(b'j')),
    (NameKind::Keyword, "keyword", Some(b'k')),
    (NameKind::Running, "running", None),
    (NameKind::SetOption, "setopt", None),
    (NameKind::ShellOption, "shopt", None),
    (NameKind::Signal, "signal", None),
    (NameKind::Stopped, "stopped", None),
    (NameKind::Variable, "variable", Some(b'v')),
    (NameKind::Command, "command", Some(b'c')),
    (NameKind::File, "file", Some(b'f')),
    (NameKind::User, "user", Some(b'u')),
    (NameKind::Group, "group", Some(b'g')),
    (NameKind::Service, "service", Some(b's')),
    (NameKind::Directory, "directory", Some(b'd')),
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

fn misnamed<T>(shell: &mut Shell, name: &Str, what: &str) -> Result<T> {
    complain!(shell, "{name}: invalid {what} name");
    Err(Flow::Misused)
}

fn option_named(shell: &mut Shell, name: &Str) -> Result<&'static str> {
    match OPTIONS.into_iter().find(|option| name == *option) {
        Some(option) => Ok(option),
        None => misnamed(shell, name, "option"),
    }
}

fn read_specification(shell: &mut Shell, flags: &Flags) -> Result<Specification> {
    let (mut options, mut named_kinds) = (BTreeSet::new(), Vec::new());
    for (letter, name) in &flags.values {
        match letter {
            b'o' => _ = options.insert(option_named(shell, name)?),
            b'A' => match KINDS.iter().find(|(_, known, _)| name == *known) {
                Some(&(kind, ..)) => named_kinds.push(kind),
                None => return misnamed(shell, name, "action"),
            },
            _ => {}
        }
    }
    let is_wanted = |kind, flag: Option<u8>| {
        named_kinds.contains(&kind) || flag.is_some_and(|letter| flags.has(letter))
    };
    let wanted = KINDS
        .into_iter()
        .filter(|&(kind, _, flag)| is_wanted(kind, flag));
    let value = |letter| flags.value(letter).cloned();
    Ok(Specification {
        kinds: wanted.map(|(kind, ..)| kind).collect(),
        options,
        glob: value(b'G'),
        word_list: value(b'W'),
        prefix: value(b'P'),
        suffix: value(b'S'),
        filter: value(b'X'),
        command: value(b'C'),
        function: value(b'F'),
    })
}

/// The `complete` command that would make it.
fn as_command(specification: &Specification, name: &[u8]) -> Vec<u8> {
    let mut words = vec![b"complete".to_vec()];
    for option in &specification.options {
        words.push(format!("-o {option}").into());
    }
    let mut kinds = KINDS.to_vec();
    kinds.retain(|(kind, ..)| specification.kinds.contains(kind));
    kinds.sort_by_key(|&(.., flag)| (flag.is_none(), flag));
    for (_, name, flag) in kinds {
        words.push(match flag {
            Some(letter) => vec![b'-', letter],
            None => format!("-A {name}").into(),
        });
    }
    let quoted = [
        ("-G", &specification.glob),
        ("-W", &specification.word_list),
        ("-P", &specification.prefix),
        ("-S", &specification.suffix),
        ("-X", &specification.filter),
        ("-C", &specification.command),
    ];
    for (flag, value) in quoted {
        if let Some(value) = value {
            words.extend([flag.into(), quote::single(value)]);
        }
    }
    if let Some(function) = &specification.function {
        words.extend(["-F".into(), function.to_vec()]);
    }
    words.push(quote::traced(name, true));
    words.join(&b' ')
}

/// `-D`, `-E` and `-I` stand in for the operands.
fn command_names(flags: &Flags) -> Vec<Str> {
    match flags.last_of(b"DEI") {
        Some(letter) => vec![[b'-', letter][..].into()],
        None => flags.operands.to_vec(),
    }
}

pub fn complete(shell: &mut Shell, args: &[Str]) -> Result<i32> {
    let flags = shell.flags(args, &format!("{SHARED_FLAGS}prDEI"))?;
    let specification = read_specification(shell, &flags)?;
    let mut names = command_names(&flags);
    let removes = match flags.last_of(b"pr") {
        Some(letter) => letter == b'r',
        None if args.len() == 1 => false,
        None if names.is_empty() => return Err(shell.misuse("")),
        None => {
            let commands = &mut Rc::make_mut(&mut shell.completions).commands;
            commands.extend(names.into_iter().map(|name| (name, specification.clone())));
            return Ok(0);
        }
    };
    if names.is_empty() {
        names = shell.completions.commands.keys().cloned().collect();
    }
    for_each(names, |name| {
        match shell.completions.commands.get(&name) {
            None => return reject!(shell, "{name}: no completion specification"),
            Some(_) if removes => _ = Rc::make_mut(&mut shell.completions).commands.remove(&name),
            Some(found) => shell.print_line(&[&as_command(found, &name)]),
        }
        Ok(())
    })
}

pub async fn compgen(shell: &mut Shell, args: &[Str]) -> Result<i32> {
    let flags = shell.flags(args, SHARED_FLAGS)?;
    if flags.on.is_empty() {
        return Ok(0);
    }
    let specification = read_specification(shell, &flags)?;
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
    let mut changes = Vec::new();
    for (letter, name) in &flags.values {
        changes.push((option_named(shell, name)?, *letter == b'o'));
    }
    let change = |options: &mut BTreeSet<&str>| {
        for &(option, is_on) in &changes {
            if is_on {
                options.insert(option);
            } else {
                options.remove(option);
            }
        }
    };
    let names = command_names(&flags);
    if names.is_empty() {
        let Some(options) = &mut Rc::make_mut(&mut shell.completions).running else {
            return reject!(shell, "not currently executing completion function");
        };
        change(options);
    }
    for_each(names, |name| {
        let Some(found) = Rc::make_mut(&mut shell.completions).commands.get_mut(&name) else {
            return reject!(shell, "{name}: no completion specification");
        };
        change(&mut found.options);
        Ok(())
    })
}
