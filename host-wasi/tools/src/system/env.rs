use crate::support::children::c_string;
use crate::support::options::declarations;
use crate::support::prelude::*;
use std::ffi::CString;
use tellin_os::{Disposition, Signal};
use tellin_text::options::Order;

options! {
    mod env;
    IGNORE_ENVIRONMENT = "-i, --ignore-environment": "start with an empty environment",
    NULL = "-0, --null": "end each line with NUL",
    UNSET = "-u, --unset=NAME": "remove a variable",
    CHDIR = "-C, --chdir=DIR": "run the command in DIR",
    SPLIT_STRING = "-S, --split-string=S": "split S into arguments, as #! lines need",
    DEFAULT_SIGNAL = "--default-signal[=SIG]": "give signals their default action",
    IGNORE_SIGNAL = "--ignore-signal[=SIG]": "ignore signals",
}

pub const ENV: Utility = utility!(
    env,
    "Usage: env [OPTION]... [-] [NAME=VALUE]... [COMMAND [ARG]...]
Run a command in a changed environment, or print the environment.",
    env
)
.options_first()
.failing_with(125)
.rewriting(end_options_after_split);

options! {
    mod printenv;
    NULL = "-0, --null": "end each line with NUL",
}

pub const PRINTENV: Utility = utility!(
    printenv,
    "Usage: printenv [OPTION]... [VARIABLE]...
Print environment variables.",
    printenv
)
.options_first()
.failing_with(2);

/// What follows the string of `-S` is read only once that has been split.
fn end_options_after_split(args: &mut Vec<Vec<u8>>) {
    let mut at = 0;
    while let Some(arg) = args
        .get(at)
        .filter(|arg| arg.starts_with(b"-") && *arg != b"--")
    {
        let letter = if arg.starts_with(b"--") {
            None
        } else {
            arg.iter().position(|letter| b"SuC".contains(letter))
        };
        let splits = arg.starts_with(b"--s") || letter.is_some_and(|letter| arg[letter] == b'S');
        let is_bare = ["--split-string", "--unset", "--chdir"]
            .iter()
            .any(|name| name.as_bytes() == arg);
        at += 1 + usize::from(is_bare || letter == Some(arg.len() - 1));
        if splits && at <= args.len() {
            return args.insert(at, b"--".into());
        }
    }
}

fn split_string(cx: &Context, mut text: &[u8]) -> Outcome<Vec<Vec<u8>>> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<Vec<u8>>, None);
    while let Some(&byte) = text.split_off_first() {
        match (byte, quote) {
            _ if quote == Some(byte) => quote = None,
            (b'\'' | b'"', None) => (quote, word) = (Some(byte), word.or(Some(Vec::new()))),
            (b' ' | b'\t'..=b'\r', None) => words.extend(word.take()),
            (b'#', None) if word.is_none() => break,
            (b'\\', _) if quote != Some(b'\'') || matches!(text, [b'\\' | b'\'', ..]) => {
                match (text.split_off_first(), quote) {
                    (Some(b'c'), None) => break,
                    (Some(b'_'), None) => words.extend(word.take()),
                    (letter, _) => {
                        let index =
                            letter.and_then(|&letter| memchr::memchr(letter, b"_fnrtv\"#$'\\"));
                        word.get_or_insert_default().push(
                            b" \x0c\n\r\t\x0b\"#$'\\"
                                [index.ok_or("invalid backslash sequence in -S".to_owned())?],
                        );
                    }
                }
            }
            (b'$', None | Some(b'"')) => {
                let (true, Some(end)) = (text.starts_with(b"{"), memchr::memchr(b'}', text)) else {
                    fail!("only ${{VARNAME}} expansion is supported");
                };
                cx.var(&show(&text[1..end]))
                    .inspect(|value| word.get_or_insert_default().extend_from_slice(value));
                text = &text[end + 1..];
            }
            _ => word.get_or_insert_default().push(byte),
        }
    }
    if quote.is_some() {
        fail!("no terminating quote in -S string");
    }
    Ok(words.into_iter().chain(word).collect())
}

fn name_of(pair: &[u8]) -> &[u8] {
    &pair[..memchr::memchr(b'=', pair).unwrap_or(pair.len())]
}

fn set_signals(cx: &Context, names: &[u8], disposition: Disposition) -> Outcome {
    if names.is_empty() {
        // Some cannot be changed, and asking for all of them is no error.
        Signal::all().for_each(|signal| _ = cx.os.set_disposition(signal, disposition));
    }
    for name in lines(names, b',') {
        let signal =
            Signal::parse(name).ok_or_else(|| format!("{}: invalid signal", quote_value(name)))?;
        cx.os.set_disposition(signal, disposition)?;
    }
    Ok(())
}

async fn env(cx: &mut Context, args: &Arguments) -> Outcome {
    let mut args = args.clone();
    if let Some(text) = args.value(env::SPLIT_STRING) {
        let words = [split_string(cx, text)?, args.operands].concat();
        let more =
            Arguments::parse_declared(&declarations(&[env::DECLARED]), Order::OptionsFirst, &words);
        let more = more.map_err(|error| Failure::Usage(error.to_string()))?;
        if more.has(env::SPLIT_STRING) {
            return Err(cx.unsupported("-S within -S"));
        }
        args = Arguments {
            flags: [args.flags, more.flags].concat(),
            operands: more.operands,
        };
    }
    let dash = args.operands.first().is_some_and(|first| first == b"-");
    let operands = &args.operands[usize::from(dash)..];
    let mut env: Vec<CString> = if dash || args.has(env::IGNORE_ENVIRONMENT) {
        Vec::new()
    } else {
        cx.invocation.env.to_vec()
    };
    for flag in &args.flags {
        match flag.name {
            env::UNSET if flag.value.is_empty() || flag.value.contains(&b'=') => {
                fail!(
                    "cannot unset {}: Invalid argument",
                    quote_value(&flag.value)
                );
            }
            env::UNSET => env.retain(|pair| name_of(pair.to_bytes()) != flag.value),

            env::DEFAULT_SIGNAL => set_signals(cx, &flag.value, Disposition::Default)?,
            env::IGNORE_SIGNAL => set_signals(cx, &flag.value, Disposition::Ignore)?,
            _ => {}
        }
    }
    let (assignments, command) = operands.split_at(
        operands
            .iter()
            .take_while(|word| word.contains(&b'='))
            .count(),
    );
    for assignment in assignments {
        match env
            .iter_mut()
            .find(|pair| name_of(pair.to_bytes()) == name_of(assignment))
        {
            Some(pair) => *pair = c_string(assignment),
            None => env.push(c_string(assignment)),
        }
    }
    match (command, args.value(env::CHDIR)) {
        ([], Some(_)) => usage!("must specify command with --chdir (-C)"),
        ([], None) => {
            env.iter().for_each(|pair| {
                cx.out
                    .record(pair.to_bytes(), if args.has(env::NULL) { 0 } else { b'\n' })
            });
            return Ok(());
        }
        _ if args.has(env::NULL) => usage!("cannot specify --null (-0) with command"),
        (_, Some(folder)) => {
            cx.os.chdir(folder).map_err(|error| {
                format!("cannot change directory to {}: {error}", quote(folder))
            })?;
        }
        _ => {}
    }
    Err(cx.exec(command, &env, "").await)
}

async fn printenv(cx: &mut Context, args: &Arguments) -> Outcome {
    if args.operands.is_empty() {
        return env(cx, args).await;
    }
    for name in &args.operands {
        let mut pairs = cx.invocation.env.iter().map(|pair| pair.to_bytes());
        match pairs
            .find(|pair| name_of(pair) == name)
            .and_then(|pair| pair.get(name.len() + 1..))
        {
            Some(value) => cx
                .out
                .record(value, if args.has(printenv::NULL) { 0 } else { b'\n' }),
            None => cx.status = 1,
        }
    }
    Ok(())
}
