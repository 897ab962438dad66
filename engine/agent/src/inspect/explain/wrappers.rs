//! Commands that run other commands.

use super::Explained;
use bstr::ByteSlice;
use tellin_shell::Str;

/// Stands for the paths that `xargs` or `find` supplies.
const SUPPLIED: &str = "...";

pub enum Inner {
    Command(Vec<Str>),
    /// Text that this shell runs.
    Eval(Str),
    /// Text that a new shell runs, with its arguments.
    Shell(Str, Vec<Str>),
    /// A new shell runs its standard input.
    Input,
    Sourced(Str),
    File(Str, Vec<Str>),
}

/// Each wrapper, its short and long options that take a value, and how many operands precede the command.
const WRAPPERS: [(&str, &str, &[&str], usize); 19] = [
    (
        "sudo",
        "CDghpRrTtUu",
        &["user", "group", "chdir", "prompt", "host", "role", "type"],
        0,
    ),
    ("doas", "Cu", &[], 0),
    ("env", "uC", &["unset", "chdir"], 0),
    (
        "xargs",
        "adEILnPs",
        &[
            "arg-file",
            "delimiter",
            "max-args",
            "max-procs",
            "max-chars",
        ],
        0,
    ),
    ("command", "", &[], 0),
    ("builtin", "", &[], 0),
    ("exec", "a", &[], 0),
    ("nohup", "", &[], 0),
    ("setsid", "", &[], 0),
    ("busybox", "", &[], 0),
    ("nice", "n", &["adjustment"], 0),
    ("ionice", "cn", &["class", "classdata"], 0),
    ("stdbuf", "ioe", &[], 0),
    ("time", "fo", &["format", "output"], 0),
    ("watch", "n", &["interval"], 0),
    ("bash-smart", "e", &[], 0),
    ("timeout", "ks", &["kill-after", "signal"], 1),
    ("flock", "wE", &["timeout"], 1),
    ("chroot", "", &["userspec", "groups"], 1),
];

pub fn base_name(path: &[u8]) -> &[u8] {
    path.rsplit_str("/").next().unwrap_or_default()
}

/// What follows the leading options.
pub fn after_options<'a>(mut words: &'a [Str], short: &str, long: &[&str]) -> &'a [Str] {
    while let Some(option) = words.first().filter(|word| word.starts_with(b"-")) {
        let takes_value = match option.strip_prefix(b"--") {
            Some(b"") => return &words[1..],
            Some(name) => long.iter().any(|known| known.as_bytes() == name),
            None => option.find_byteset(short) == Some(option.len() - 1),
        };
        words = words
            .get(1 + usize::from(takes_value)..)
            .unwrap_or_default();
    }
    words
}

pub fn inner(words: &[Str], entry: &mut Explained) -> Vec<Inner> {
    let (name, arguments) = (base_name(&words[0]), &words[1..]);
    let after = |option: &str| {
        arguments
            .iter()
            .skip_while(|word| *word != option)
            .nth(1)
            .cloned()
    };
    match name {
        b"eval" => return vec![Inner::Eval(arguments.join(&b' ').into())],
        b"trap" if let [action, _, ..] = after_options(arguments, "", &[]) => {
            return vec![Inner::Shell(action.clone(), Vec::new())];
        }
        b"source" | b"." => {
            return after_options(arguments, "", &[])
                .first()
                .cloned()
                .map(Inner::Sourced)
                .into_iter()
                .collect();
        }
        b"sh" | b"bash" | b"dash" | b"zsh" | b"ksh" | b"tellin" => return vec![shell(arguments)],
        b"su" | b"flock" | b"script" if let Some(text) = after("-c") => {
            return vec![Inner::Shell(text, Vec::new())];
        }
        b"env" if let Some(text) = after("-S") => return vec![Inner::Shell(text, Vec::new())],
        b"find" => return executed_by_find(arguments),
        b"command"
            if arguments.first().is_some_and(|first| {
                first.starts_with(b"-") && first.find_byteset(b"vV").is_some()
            }) =>
        {
            return Vec::new();
        }
        b"sudo" | b"doas" => entry.note("runs as another user"),
        _ => {}
    }
    let Some(&(_, short, long, operands)) =
        WRAPPERS.iter().find(|wrapper| wrapper.0.as_bytes() == name)
    else {
        return Vec::new();
    };
    let rest = after_options(arguments, short, long).iter().skip(operands);
    let mut command: Vec<_> = rest
        .skip_while(|word| matches!(word.get(tellin_syntax::name_length(word)), Some(b'=')))
        .cloned()
        .collect();
    match (name, &command[..]) {
        (b"watch" | b"bash-smart", [text]) if text.contains(&b' ') => {
            return vec![Inner::Shell(text.clone(), Vec::new())];
        }
        (b"xargs", [_, ..]) => {
            entry.note(format!(
                "more arguments come from its input, shown as {SUPPLIED}"
            ));
            command.extend(
                (!arguments.iter().any(|word| word.starts_with(b"-I"))).then(|| SUPPLIED.into()),
            );
        }
        _ => {}
    }
    vec![Inner::Command(command)]
}

fn shell(arguments: &[Str]) -> Inner {
    let operands = after_options(arguments, "oOt", &["rcfile", "init-file", "mount", "env"]);
    let options = &arguments[..arguments.len() - operands.len()];
    let has = |letter: u8| {
        options.iter().any(|option| {
            matches!(option[..], [b'-', first, ..] if first != b'-') && option.contains(&letter)
        })
    };
    match operands {
        [text, rest @ ..] if has(b'c') => {
            Inner::Shell(text.clone(), rest.iter().skip(1).cloned().collect())
        }
        [file, rest @ ..] if !has(b's') => Inner::File(file.clone(), rest.into()),
        _ => Inner::Input,
    }
}

fn executed_by_find(arguments: &[Str]) -> Vec<Inner> {
    let starts = arguments
        .iter()
        .enumerate()
        .filter(|(_, word)| matches!(&word[..], b"-exec" | b"-execdir" | b"-ok" | b"-okdir"));
    let command = |at: usize| {
        arguments[at + 1..]
            .iter()
            .take_while(|word| !matches!(&word[..], b";" | b"+"))
            .map(|word| word.replace("{}", SUPPLIED).into())
    };
    starts
        .map(|(at, _)| Inner::Command(command(at).collect()))
        .collect()
}
