//! jq's command line.

use super::inputs::{Inputs, Reading};
use super::json::{Palette, Printer, Style, parse_all, parse_one};
use super::language::compile;
use super::session::{Produced, Session, environment};
use super::value::{Map, Value};
use crate::support::pace::Pace;
use crate::support::prelude::*;
use tellin_text::encoding::without_byte_order_mark;
use tellin_text::stream::BLOCK;

options! {
    mod opt;
    NULL_INPUT = "-n, --null-input": "run once, on null",
    RAW_INPUT = "-R, --raw-input": "take each line as a string",
    SLURP = "-s, --slurp": "take all the input as one array, or with -R one string",
    STREAM = "--stream": "take it as [path, leaf] events",
    STREAM_ERRORS = "--stream-errors": "likewise, with [message, path] for a fault",
    SEQ = "--seq": "read and write RS before each value, and pass over faults",
    COMPACT_OUTPUT = "-c, --compact-output": "print each result on one line",
    RAW_OUTPUT = "-r, --raw-output": "print strings without quotes",
    JOIN_OUTPUT = "-j, --join-output": "likewise, and no newlines",
    RAW_OUTPUT0 = "--raw-output0": "likewise, with NUL after each",
    ASCII_OUTPUT = "-a, --ascii-output": "escape what is not ASCII",
    SORT_KEYS = "-S, --sort-keys": "sort the keys of objects",
    COLOR_OUTPUT = "-C, --color-output": "print in colour, as at a terminal",
    MONOCHROME_OUTPUT = "-M, --monochrome-output": "do not",
    TAB = "--tab": "indent with tabs",
    INDENT = "--indent=N": "indent with N spaces, up to 7",
    EXIT_STATUS = "-e, --exit-status": "fail if the last result is false or null, or there is none",
    FROM_FILE = "-f, --from-file": "FILTER names a file that holds the filter",
    ARG = "--arg NAME VALUE": "set $NAME to a string",
    ARGJSON = "--argjson NAME JSON": "set it to a value",
    SLURPFILE = "--slurpfile NAME FILE": "set it to an array of the values in FILE",
    RAWFILE = "--rawfile NAME FILE": "set it to the text of FILE",
    ARGS = "--args": "later operands are strings for $ARGS.positional",
    JSONARGS = "--jsonargs": "later operands are values for it",
    VERSION = "-V, --version": "print the version of jq that this follows",
    @no_effect
    "--unbuffered": "output is written before more input is awaited",
    "-b, --binary": "line ends are never translated",
}

pub const JQ: Utility = utility!(
    jq,
    "Usage: jq [OPTION]... FILTER [FILE]...
Run a filter on JSON values.",
    opt
)
.failing_with(2)
.rewriting(mark_words);

const COMPILE_ERROR: i32 = 3;
const NO_RESULT: i32 = 4;
const RUN_ERROR: i32 = 5;

/// Puts NUL, which no word can hold, between the two values of `--arg` and the like, and before an operand such as `-1`.
fn mark_words(words: &mut Vec<Vec<u8>>) {
    let mut at = 0;
    while let Some(word) = words.get(at).filter(|word| *word != b"--") {
        match &word[..] {
            b"--arg" | b"--argjson" | b"--slurpfile" | b"--rawfile" if at + 2 < words.len() => {
                let value = words.remove(at + 2);
                at += 1;
                words[at].extend([0].into_iter().chain(value));
            }
            b"--indent" => at += 1,
            b"-h" => words[at] = b"--help".into(),
            [b'-', second, ..] if *second != b'-' && !second.is_ascii_alphabetic() => {
                words[at].insert(0, 0)
            }
            _ => {}
        }
        at += 1;
    }
}

fn unmarked(word: &[u8]) -> &[u8] {
    word.strip_prefix(b"\0").unwrap_or(word)
}

/// The first setting of a name counts.
async fn named_values(cx: &Context, args: &Arguments) -> Outcome<Map> {
    let mut named = Map::default();
    for flag in &args.flags {
        if ![opt::ARG, opt::ARGJSON, opt::SLURPFILE, opt::RAWFILE].contains(&flag.name) {
            continue;
        }
        let Some(end) = memchr::memchr(0, &flag.value) else {
            usage!(
                "{0} takes two parameters (e.g. {0} varname value)",
                flag.name
            )
        };
        let (name, text) = (
            Value::from_bytes(&flag.value[..end]).into_text(),
            &flag.value[end + 1..],
        );
        let value = match flag.name {
            opt::ARG => Ok(Value::from_bytes(text)),
            opt::ARGJSON => parse_one(text),
            opt::RAWFILE => Ok(Value::from_bytes(&cx.contents(text).await?)),
            _ => parse_all(&cx.contents(text).await?).map(Value::from),
        };
        let value = value
            .map_err(|problem| format!("invalid JSON text passed to {}: {problem}", flag.name))?;
        named.extend(named.get(&name).is_none().then_some((name, value)));
    }
    Ok(named)
}

/// The operands after the filter: the files, and the values for `$ARGS.positional`.
fn files_and_values(args: &Arguments) -> Outcome<(Vec<&[u8]>, Vec<Value>)> {
    let (mut files, mut values) = (Vec::new(), Vec::new());
    let switches: Vec<_> = args
        .flags
        .iter()
        .filter(|flag| [opt::ARGS, opt::JSONARGS].contains(&flag.name))
        .collect();
    for (position, word) in args
        .operands
        .iter()
        .map(|word| unmarked(word))
        .enumerate()
        .skip(1)
    {
        match switches
            .iter()
            .rfind(|flag| flag.position <= position)
            .map(|flag| flag.name)
        {
            None => files.push(word),
            Some(opt::ARGS) => values.push(Value::from_bytes(word)),
            Some(flag) => values.push(
                parse_one(word)
                    .map_err(|problem| format!("invalid JSON text passed to {flag}: {problem}"))?,
            ),
        }
    }
    files.extend(files.is_empty().then_some(&b"-"[..]));
    Ok((files, values))
}

async fn variables(cx: &Context, args: &Arguments, positional: Vec<Value>) -> Outcome<Map> {
    let (mut variables, named) = (environment(cx), named_values(cx, args).await?);
    let all = Value::record([
        ("positional", positional.into()),
        ("named", named.clone().into()),
    ]);
    variables.extend(
        named
            .entries()
            .iter()
            .cloned()
            .chain([(Value::from("ARGS").into_text(), all)]),
    );
    Ok(variables)
}

/// How results are printed.
struct Presentation {
    style: Style,
    is_raw: bool,
    before_json: &'static [u8],
    ending: &'static [u8],
}

impl Presentation {
    fn new(cx: &mut Context, args: &Arguments) -> Outcome<Self> {
        let indent = match (
            args.last_of(&[opt::COMPACT_OUTPUT, opt::TAB, opt::INDENT]),
            args.value(opt::INDENT).map(parse),
        ) {
            (_, Some(None | Some(..-1 | 8..))) => {
                usage!("--indent takes a number between -1 and 7")
            }
            (Some(opt::COMPACT_OUTPUT), _) => None,
            (Some(opt::TAB), _) | (_, Some(Some(-1))) => Some("\t".into()),
            (_, count) => Some(" ".repeat(count.flatten().unwrap_or(2i32) as usize)),
        };
        let is_wanted =
            cx.os.is_terminal(cx.out.fd()) && cx.var("NO_COLOR").is_none_or(<[u8]>::is_empty);
        let is_colored =
            (is_wanted || args.has(opt::COLOR_OUTPUT)) && !args.has(opt::MONOCHROME_OUTPUT);
        let palette = is_colored.then(|| {
            Palette::new(&show(cx.var("JQ_COLORS").unwrap_or_default())).or_else(|| {
                cx.note("Failed to set $JQ_COLORS".into());
                Palette::new("")
            })
        });
        let (sorts_keys, is_ascii) = (args.has(opt::SORT_KEYS), args.has(opt::ASCII_OUTPUT));
        Ok(Self {
            style: Style {
                indent,
                sorts_keys,
                is_ascii,
                palette: palette.flatten(),
            },
            is_raw: args.has_any(&[opt::RAW_OUTPUT, opt::JOIN_OUTPUT, opt::RAW_OUTPUT0]),
            before_json: if args.has(opt::SEQ) { b"\x1e" } else { b"" },
            ending: match (args.has(opt::RAW_OUTPUT0), args.has(opt::JOIN_OUTPUT)) {
                (true, _) => b"\0",
                (_, true) => b"",
                _ => b"\n",
            },
        })
    }

    fn would_be_split(&self, value: &Value) -> bool {
        self.ending == b"\0"
            && !self.style.is_ascii
            && value.text().is_some_and(|text| text.contains('\0'))
    }

    async fn print(&self, cx: &mut Context, value: &Value) -> Outcome {
        match value.text().filter(|_| self.is_raw) {
            Some(text) if self.style.is_ascii => super::json::write_string(text, true, &mut cx.out),
            Some(text) => cx.out.put(text.as_bytes()),
            None => {
                cx.out.put(self.before_json);
                let mut printer = Printer::new(value, &self.style);
                while !printer.write(&mut cx.out, 2 * BLOCK) {
                    cx.out.flush().await?;
                }
            }
        }
        cx.out.put(self.ending);
        Ok(cx.out.spill().await?)
    }
}

/// How the runs so far have gone.
#[derive(Default)]
struct Score {
    last_was_true: Option<bool>,
    last_run_failed: bool,
}

async fn run(
    cx: &mut Context,
    session: &mut Session<'_>,
    output: &Presentation,
    input: Value,
    score: &mut Score,
) -> Outcome {
    session.machine.start(input);
    score.last_run_failed = false;
    let error = loop {
        match session.next_product(cx).await? {
            Produced::Result(value) if output.would_be_split(&value) => {
                break "Cannot dump a string containing NUL with --raw-output0 option".into();
            }
            Produced::Result(value) => {
                output.print(cx, &value).await?;
                score.last_was_true = Some(value.is_true());
            }
            Produced::Finished => return Ok(()),
            Produced::Failed(error) => break error,
        }
    };
    let place = session
        .inputs
        .name
        .text()
        .map_or("<unknown>".into(), |name| {
            format!("{name}:{}", session.inputs.line())
        });
    let remark = if error.text().is_some() {
        ""
    } else {
        " (not a string)"
    };
    let message = error.to_text(&Pace::new(&cx.os)).await;
    cx.warn(format!("error (at {place}){remark}: {message}"));
    score.last_run_failed = true;
    cx.breathe().await
}

async fn jq(cx: &mut Context, args: &Arguments) -> Outcome {
    if args.has(opt::VERSION) {
        cx.out.line(b"jq-1.8.2 (tellin)");
        return Ok(());
    }
    let source = match (
        args.operands.first().map(|word| unmarked(word)),
        args.has(opt::FROM_FILE),
    ) {
        (Some(path), true) => show(without_byte_order_mark(&cx.contents(path).await?)),
        (None, true) => usage!("--from-file needs the name of a file"),
        (text, false) => show(without_byte_order_mark(text.unwrap_or(b"."))),
    };
    let (output, (files, positional)) = (Presentation::new(cx, args)?, files_and_values(args)?);
    let variables = variables(cx, args, positional).await?;
    let program = compile(&source, &variables).map_err(|problem| {
        cx.warn(format!("error: {problem}\njq: 1 compile error"));
        Failure::Status(COMPILE_ERROR)
    })?;
    let reading = Reading {
        is_raw: args.has(opt::RAW_INPUT),
        slurps: args.has(opt::SLURP),
        streams: args.has_any(&[opt::STREAM, opt::STREAM_ERRORS]),
        streams_errors: args.has(opt::STREAM_ERRORS),
        is_sequence: args.has(opt::SEQ),
    };
    let (mut session, mut score) = (
        Session::new(cx, &program, Inputs::new(&files, reading)).await,
        Score::default(),
    );
    if args.has(opt::NULL_INPUT) {
        run(cx, &mut session, &output, Value::Null, &mut score).await?;
    }
    while !args.has(opt::NULL_INPUT) {
        match session.inputs.next(cx).await? {
            Ok(Some(input)) => run(cx, &mut session, &output, input, &mut score).await?,
            Ok(None) => break,
            Err(problem) if reading.is_sequence => {
                cx.warn(format!("ignoring parse error: {problem}"))
            }
            Err(problem) => {
                cx.warn(format!("parse error: {problem}"));
                score.last_run_failed = true;
                break;
            }
        }
    }
    cx.status = match score.last_was_true {
        _ if cx.status != 0 => cx.status,
        _ if score.last_run_failed => RUN_ERROR,
        _ if !args.has(opt::EXIT_STATUS) => 0,
        last => last.map_or(NO_RESULT, |was_true| i32::from(!was_true)),
    };
    Ok(())
}
