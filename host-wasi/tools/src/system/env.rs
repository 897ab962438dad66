use crate::support::children::c_string;
use crate::support::prelude::*;
use std::ffi::CString;
use tellin_os::{Disposition, Signal};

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
.rewriting(split_string);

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

fn split_string(args: &mut Vec<Vec<u8>>) {
    let (text, taken) = match &args[..] {
        [option, text, ..] if option == b"-S" => (&text[..], 2),
        [option, ..] => match option.strip_prefix(b"-S").or(option.strip_prefix(b"--split-string=")) {
            Some(text) => (text, 1),
            None => return,
        },
        [] => return,
    };
    let (mut words, mut word, mut quote) = (Vec::new(), None::<Vec<u8>>, None);
    for &byte in text {
        match byte {
            _ if quote == Some(byte) => quote = None,
            b'\'' | b'"' if quote.is_none() => {
                quote = Some(byte);
                word.get_or_insert_default();
            }
            b' ' | b'\t' | b'\n' if quote.is_none() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(byte),
        }
    }
    args.splice(..taken, words.into_iter().chain(word));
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
        let signal = Signal::parse(name).ok_or_else(|| format!("{}: invalid signal", quote_value(name)))?;
        cx.os.set_disposition(signal, disposition)?;
    }
    Ok(())
}

async fn env(cx: &mut Context, args: &Arguments) -> Outcome {
    let dash = args.operands.first().is_some_and(|first| first == b"-");
    let operands = &args.operands[usize::from(dash)..];
    let mut env: Vec<CString> =
        if dash || args.has(env::IGNORE_ENVIRONMENT) { Vec::new() } else { cx.invocation.env.to_vec() };
    for flag in &args.flags {
        match flag.name {
            env::UNSET if flag.value.is_empty() || flag.value.contains(&b'=') => {
                fail!("cannot unset {}: Invalid argument", quote_value(&flag.value));
            }
            env::UNSET => env.retain(|pair| name_of(pair.to_bytes()) != flag.value),
            env::SPLIT_STRING => usage!("-S must be the first option"),
            env::DEFAULT_SIGNAL => set_signals(cx, &flag.value, Disposition::Default)?,
            env::IGNORE_SIGNAL => set_signals(cx, &flag.value, Disposition::Ignore)?,
            _ => {}
        }
    }
    let (assignments, command) = operands.split_at(operands.iter().take_while(|word| word.contains(&b'=')).count());
    for assignment in assignments {
        match env.iter_mut().find(|pair| name_of(pair.to_bytes()) == name_of(assignment)) {
            Some(pair) => *pair = c_string(assignment),
            None => env.push(c_string(assignment)),
        }
    }
    match (command, args.value(env::CHDIR)) {
        ([], Some(_)) => usage!("must specify command with --chdir (-C)"),
        ([], None) => {
            env.iter().for_each(|pair| cx.out.record(pair.to_bytes(), if args.has(env::NULL) { 0 } else { b'\n' }));
            return Ok(());
        }
        (_, Some(folder)) => {
            cx.os.chdir(folder).map_err(|error| format!("cannot change directory to {}: {error}", quote(folder)))?;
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
        match pairs.find(|pair| name_of(pair) == name).and_then(|pair| pair.get(name.len() + 1..)) {
            Some(value) => cx.out.record(value, if args.has(printenv::NULL) { 0 } else { b'\n' }),
            None => cx.status = 1,
        }
    }
    Ok(())
}
