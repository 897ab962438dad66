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
mod random;
mod record;
mod sorting;
mod source;
mod streams;
mod tree;
mod value;
mod variables;

use crate::support::options::declarations;
use crate::support::prelude::*;
use code::slot;
use machine::{Machine, Run};
use source::Source;
use tellin_text::options::{OptionError, Order};
use tree::Dialect;
use value::Value;
use variables::split_assignment;

options! {
    mod opt;
    FIELD_SEPARATOR = "-F, --field-separator=FS": "set FS",
    ASSIGN = "-v, --assign=NAME=VALUE": "set a variable before BEGIN",
    FILE = "-f, --file=FILE": "read the program from FILE",
    EXEC = "-E, --exec=FILE": "likewise; all that follows is for the program, and assigns nothing",
    SOURCE = "-e, --source=PROGRAM": "use PROGRAM",
    INCLUDE = "-i, --include=FILE": "read functions from FILE; `-i inplace` edits the input files",
    CHARACTERS_AS_BYTES = "-b, --characters-as-bytes": "take each byte as a character",
    TRADITIONAL = "-c, --traditional": "leave out gawk's functions, variables, keywords and regex operators",
    POSIX = "-P, --posix": "likewise, and func, ** and \\x",
    SANDBOX = "-S, --sandbox": "refuse system, and redirections",
    VERSION = "-V": "print the version",
    @no_effect
    "-r, --re-interval": "intervals are always understood",
    "-O, --optimize, -s, --no-optimize": "there is one way to compile",
    "-N, --use-lc-numeric": "every locale here has a decimal point",
}

pub const AWK: Utility = utility!(
    awk,
    "Usage: awk [OPTION]... ('PROGRAM' | -f FILE) [FILE | NAME=VALUE]...
Run a program on each record of the input.

Rules       pattern { action }    pattern, pattern { action }    function name(a, b) { ... }
            @include \"file\"  BEGIN  END  BEGINFILE  ENDFILE  /regex/  expression
Statements  print  printf  (each with > file, >> file or | command)
            if (c) s else s    while (c) s    do s while (c)    for (i; c; s) s    for (k in a) s
            switch (x) { case v: s  default: s }
            break  continue  next  nextfile  exit [n]  return [x]  delete a[k]  delete a
Operators   =  +=  -=  *=  /=  %=  ^=    ?:    ||    &&    in    ~  !~    <  <=  ==  !=  >=  >
            concatenation by juxtaposition    +  -    *  /  %    !  unary + and -    ^
            ++ and -- (prefix and postfix)    $expr    a[i, j]  a[i][j]    @name(arguments)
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
.rewriting(end_options);

pub const GAWK: Utility = AWK;

/// Once a program has been named, an option that awk does not know is that program's. So is all that follows `-E FILE`.
fn end_options(args: &mut Vec<Vec<u8>>) {
    let (table, mut has_program, mut at) = (declarations(&[opt::DECLARED]), false, 0);
    if let [flag, request, ..] = &args[..]
        && flag == b"-W"
    {
        args.splice(..2, [[b"--", &request[..]].concat()]);
    }
    while args
        .get(at)
        .is_some_and(|arg| arg.starts_with(b"-") && arg != b"--")
    {
        let parse = |length| {
            Arguments::parse_declared(
                &table,
                Order::OptionsFirst,
                args.get(at..at + length).unwrap_or_default(),
            )
        };
        let (parsed, length) = match parse(1) {
            Err(OptionError::Invalid(_)) => (parse(2), 2),
            parsed => (parsed, 1),
        };
        match parsed {
            Err(OptionError::Unknown(_)) if has_program && !is_gawks(&args[at]) => {
                return args.insert(at, b"--".into());
            }
            Ok(parsed) if parsed.has(opt::EXEC) => return args.insert(at + length, b"--".into()),
            Ok(parsed) => has_program |= parsed.has_any(&[opt::FILE, opt::SOURCE]),
            Err(_) => return,
        }
        at += length;
    }
}

/// Whether gawk has this option, which must then be refused.
fn is_gawks(option: &[u8]) -> bool {
    let long = [
        "bignum",
        "debug",
        "dump-variables",
        "lint",
        "load",
        "non-decimal-data",
        "pretty-print",
        "profile",
        "trace",
    ];
    match option {
        [b'-', b'-', name @ ..] => long.iter().any(|known| name.starts_with(known.as_bytes())),
        _ => option
            .get(1)
            .is_some_and(|letter| b"CdDghIlLMnoptW".contains(letter)),
    }
}

fn initialise(machine: &mut Machine, args: &Arguments, source: &Source) -> Run {
    let operands = source.operands;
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
    for index in [
        slot::NR,
        slot::FNR,
        slot::RSTART,
        slot::RLENGTH,
        slot::ARGIND,
        slot::IGNORECASE,
    ] {
        *machine.global(index) = Value::Number(0.0);
    }
    *machine.global(slot::ARGC) = Value::count(operands.len() + 1);
    let (words, variables) = (
        machine.global_array(slot::ARGV)?,
        machine.global_array(slot::ENVIRON)?,
    );
    for (index, word) in [machine.cx.name.as_bytes()]
        .into_iter()
        .chain(operands.iter().map(Vec::as_slice))
        .enumerate()
    {
        words
            .borrow_mut()
            .0
            .insert(array::Key::Integer(index as i64), Value::input(word));
    }
    for (name, value) in machine
        .cx
        .invocation
        .env
        .iter()
        .filter_map(|pair| split_assignment(pair.to_bytes()))
    {
        variables
            .borrow_mut()
            .set(name.as_bytes(), Value::input(value));
    }
    let (os, settings) = (machine.cx.os.clone(), machine.global_array(slot::PROCINFO)?);
    let user = os.credentials();
    for (name, number) in [
        ("pid", os.pid()),
        ("ppid", os.parent_pid()),
        ("pgrpid", os.group()),
    ] {
        settings
            .borrow_mut()
            .set(name.as_bytes(), Value::Number(number.into()));
    }
    for (name, number) in [
        ("uid", user.uid),
        ("euid", user.uid),
        ("gid", user.gid),
        ("egid", user.gid),
    ] {
        settings
            .borrow_mut()
            .set(name.as_bytes(), Value::Number(number.into()));
    }
    for (name, text) in [
        ("version", "5.2.1"),
        ("platform", "posix"),
        ("FS", "FS"),
        ("strftime", functions::TIME_FORMAT),
    ] {
        settings
            .borrow_mut()
            .set(name.as_bytes(), Value::text(text.as_bytes()));
    }
    let mut suffix = Vec::new();
    for flag in &args.flags {
        match (
            flag.name,
            flag.value
                .strip_prefix(b"inplace::suffix=")
                .or(flag.value.strip_prefix(b"INPLACE_SUFFIX=")),
        ) {
            (opt::FIELD_SEPARATOR, _)
                if flag.value == b"t" && machine.program.dialect == Dialect::Traditional =>
            {
                machine.assign("FS", b"\t")?;
            }
            (opt::FIELD_SEPARATOR, _) => machine.assign("FS", &flag.value)?,
            (opt::ASSIGN, Some(given)) => suffix = given.to_vec(),
            (opt::ASSIGN, None) => {
                let problem = || {
                    format!(
                        "`{}' argument to `-v' not in `var=value' form",
                        show(&flag.value)
                    )
                };
                let (name, value) = split_assignment(&flag.value).ok_or_else(problem)?;
                machine.assign(name, value)?;
            }
            _ => {}
        }
    }
    machine.streams.in_place = source.edits_in_place.then_some(suffix);
    (machine.streams.is_confined, machine.streams.only_files) =
        (args.has(opt::SANDBOX), args.has(opt::EXEC));
    Ok(())
}

async fn awk(cx: &mut Context, args: &Arguments) -> Outcome {
    cx.utf8 &= !args.has(opt::CHARACTERS_AS_BYTES) || args.has(opt::POSIX);
    if args.has(opt::VERSION) {
        cx.print_version();
        return Ok(());
    }
    let dialect = match args.has(opt::TRADITIONAL) {
        _ if args.has(opt::POSIX) => Dialect::Posix,
        true => Dialect::Traditional,
        false => Dialect::Gnu,
    };
    let source = Source::gather(cx, args).await;
    if !matches!(source, Err(Failure::Usage(_))) {
        cx.trouble = 2;
    }
    let source = source?;
    let name = source.name.clone();
    let program =
        match parser::parse(&source.text, dialect).and_then(|tree| compiler::compile(&tree)) {
            Ok(program) => program,
            Err((line, problem)) => {
                cx.warn(format!("{name}:{line}: {problem}"));
                return Err(Failure::Status(if problem.starts_with("fatal") {
                    2
                } else {
                    1
                }));
            }
        };
    for (line, warning) in &program.warnings {
        cx.warn(format!("{name}:{line}: warning: {warning}"));
    }
    let mut machine = Machine::new(cx, &program, name);
    initialise(&mut machine, args, &source)?;
    if let Err(problem) = machine.compile_patterns() {
        machine.cx.warn(format!("error: {problem}"));
        return Err(Failure::Status(1));
    }
    let outcome = machine.finish().await;
    match outcome.and(machine.close_all().await) {
        Err(Failure::Fatal(problem)) if problem.starts_with("cannot open file") => {
            fail!("fatal: {problem}")
        }
        Err(Failure::Fatal(problem)) => fail!("{} fatal: {problem}", machine.location()),
        other => other,
    }
}
