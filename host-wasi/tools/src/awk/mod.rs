//! awk: a parser, a compiler to flat instructions, and the machine that runs them.

mod array;
mod code;
mod compiler;
mod expression;
mod format;
mod functions;
mod lexer;
mod machine;
mod parser;
mod record;
mod streams;
mod tree;
mod value;
mod variables;

use crate::support::prelude::*;
use code::slot;
use machine::{Machine, Run};
use value::Value;
use variables::split_assignment;

options! {
    mod opt;
    FIELD_SEPARATOR = "-F, --field-separator=FS": "set FS",
    ASSIGN = "-v, --assign=NAME=VALUE": "set a variable before BEGIN",
    FILE = "-f, --file=FILE": "read the program from FILE",
    SOURCE = "-e, --source=PROGRAM": "use PROGRAM",
    INCLUDE = "-i, --include=FILE": "read functions from FILE; `-i inplace` edits the input files",
    CHARACTERS_AS_BYTES = "-b, --characters-as-bytes": "take each byte as a character",
    @no_effect
    "-r, --re-interval": "intervals are always understood",
}

pub const AWK: Utility = utility!(
    awk,
    "Usage: awk [OPTION]... ('PROGRAM' | -f FILE) [FILE | NAME=VALUE]...
Run a program on each record of the input.

Rules       pattern { action }    pattern, pattern { action }    function name(a, b) { ... }
            BEGIN  END  BEGINFILE  ENDFILE  /regex/  expression
Statements  print  printf  (each with > file, >> file or | command)
            if (c) s else s    while (c) s    do s while (c)    for (i; c; s) s    for (k in a) s
            switch (x) { case v: s  default: s }
            break  continue  next  nextfile  exit [n]  return [x]  delete a[k]  delete a
Operators   =  +=  -=  *=  /=  %=  ^=    ?:    ||    &&    in    ~  !~    <  <=  ==  !=  >=  >
            concatenation by juxtaposition    +  -    *  /  %    !  unary + and -    ^
            ++ and -- (prefix and postfix)    $expr    a[i, j]  a[i][j]
            getline [x]    getline [x] < file    command | getline [x]
Variables   NR FNR NF FS OFS RS ORS RT OFMT CONVFMT SUBSEP RSTART RLENGTH FILENAME ARGC ARGV ARGIND
            ENVIRON ERRNO IGNORECASE FPAT FIELDWIDTHS PROCINFO[\"sorted_in\"]
Strings     length substr index split patsplit sub gsub gensub match sprintf tolower toupper strtonum
Arithmetic  int sqrt log exp sin cos atan2 rand srand and or xor compl lshift rshift
Others      asort asorti isarray typeof systime strftime mktime system close fflush

An argument outside a function's domain gives nan or inf and a warning, and the program goes on.
srand returns the previous seed, and a seed replays its sequence.",
    opt
)
.options_first()
.failing_with(2);

pub const GAWK: Utility = AWK;

/// The program's text, what to call it, and the operands that remain.
async fn source<'a>(cx: &Context, args: &'a Arguments) -> Outcome<(Vec<u8>, String, &'a [Vec<u8>])> {
    let (mut text, mut name, mut operands) = (Vec::new(), "cmd. line".to_owned(), &args.operands[..]);
    for flag in &args.flags {
        match flag.name {
            opt::SOURCE => text.extend_from_slice(&flag.value),
            opt::INCLUDE if flag.value == b"inplace" => continue,
            opt::FILE | opt::INCLUDE => {
                name = show(&flag.value);
                let contents = cx
                    .contents(&flag.value)
                    .await
                    .map_err(|message| format!("fatal: cannot open source file {message}"))?;
                text.extend_from_slice(contents.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&contents));
            }
            _ => continue,
        }
        text.push(b'\n');
    }
    if !args.has_any(&[opt::SOURCE, opt::FILE]) {
        let Some(program) = operands.split_off_first() else { usage!("no program given") };
        text.extend_from_slice(program);
    }
    Ok((text, name, operands))
}

fn initialise(machine: &mut Machine, args: &Arguments, operands: &[Vec<u8>]) -> Run {
    let texts = [
        (slot::FS, " "),
        (slot::OFS, " "),
        (slot::RS, "\n"),
        (slot::ORS, "\n"),
        (slot::CONVFMT, "%.6g"),
        (slot::OFMT, "%.6g"),
        (slot::SUBSEP, "\x1c"),
        (slot::FPAT, "[^[:space:]]+"),
    ];
    for (index, text) in texts {
        *machine.global(index) = Value::text(text.as_bytes());
    }
    for index in [slot::NR, slot::FNR, slot::RSTART, slot::RLENGTH, slot::ARGIND, slot::IGNORECASE] {
        *machine.global(index) = Value::Number(0.0);
    }
    *machine.global(slot::ARGC) = Value::count(operands.len() + 1);
    let (words, variables) = (machine.global_array(slot::ARGV)?, machine.global_array(slot::ENVIRON)?);
    for (index, word) in [machine.cx.name.as_bytes()].into_iter().chain(operands.iter().map(Vec::as_slice)).enumerate()
    {
        words.borrow_mut().0.insert(array::Key::Integer(index as i64), Value::input(word));
    }
    for (name, value) in machine.cx.invocation.env.iter().filter_map(|pair| split_assignment(pair.to_bytes())) {
        variables.borrow_mut().set(name.as_bytes(), Value::input(value));
    }
    machine.global_array(slot::PROCINFO)?.borrow_mut().set(b"pid", Value::Number(machine.cx.os.pid().into()));
    let mut suffix = Vec::new();
    for flag in &args.flags {
        match (flag.name, flag.value.strip_prefix(b"inplace::suffix=").or(flag.value.strip_prefix(b"INPLACE_SUFFIX=")))
        {
            (opt::FIELD_SEPARATOR, _) => machine.assign("FS", &flag.value)?,
            (opt::ASSIGN, Some(given)) => suffix = given.to_vec(),
            (opt::ASSIGN, None) => {
                let problem = || format!("`{}' argument to `-v' not in `var=value' form", show(&flag.value));
                let (name, value) = split_assignment(&flag.value).ok_or_else(problem)?;
                machine.assign(name, value)?;
            }
            _ => {}
        }
    }
    machine.streams.in_place = args.values(opt::INCLUDE).any(|name| name == b"inplace").then_some(suffix);
    Ok(())
}

async fn awk(cx: &mut Context, args: &Arguments) -> Outcome {
    cx.utf8 &= !args.has(opt::CHARACTERS_AS_BYTES);
    let (text, name, operands) = source(cx, args).await?;
    let program = match parser::parse(&text).and_then(|tree| compiler::compile(&tree)) {
        Ok(program) => program,
        Err((line, problem)) => {
            cx.warn(format!("{name}:{line}: {problem}"));
            return Err(Failure::Status(if problem.starts_with("fatal") { 2 } else { 1 }));
        }
    };
    let zone = cx.time_zone().await;
    let mut machine = Machine::new(cx, &program, name, zone);
    initialise(&mut machine, args, operands)?;
    if let Err(problem) = machine.compile_patterns() {
        machine.cx.warn(format!("error: {problem}"));
        return Err(Failure::Status(1));
    }
    let outcome = machine.finish().await;
    match outcome.and(machine.close_all().await) {
        Err(Failure::Fatal(problem)) if problem.starts_with("cannot open file") => fail!("fatal: {problem}"),
        Err(Failure::Fatal(problem)) => fail!("{} fatal: {problem}", machine.location()),
        other => other,
    }
}
