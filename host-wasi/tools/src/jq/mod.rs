//! jq 1.6's command line and values, on jaq's compiler and interpreter.

mod access;
mod builtins;
mod json;
mod program;
mod session;
mod strings;
mod value;

pub use json::write_string;

use crate::support::prelude::*;
use jaq_core::{Ctx, Filter, ValT, Vars};
use json::{Parser, Style, locate, parse_all, parse_one};
use session::{Host, OUT_OF_TIME, Session, TOO_DEEP};
use std::rc::Rc;
use std::time::Duration;
use value::{Map, Value};

options! {
    mod opt;
    NULL_INPUT = "-n, --null-input": "run once, on null",
    RAW_INPUT = "-R, --raw-input": "take each line as a string",
    SLURP = "-s, --slurp": "take all the input as one array, or with -R one string",
    STREAM = "--stream": "take it as [path, leaf] events",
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
    @no_effect
    "--unbuffered": "output is written before more input is awaited",
}

pub const JQ: Utility = utility!(
    jq,
    "Usage: jq [OPTION]... FILTER [FILE]...
Run a filter on JSON values.",
    opt
)
.failing_with(2)
.rewriting(pair_values);

/// How long a filter may first compute without a result, before other processes get a turn.
const FIRST_ALLOWANCE: Duration = Duration::from_millis(250);

/// Joins the two values of `--arg` and the like with a NUL, which neither can hold.
fn pair_values(args: &mut Vec<Vec<u8>>) {
    let mut at = 0;
    while at + 2 < args.len() {
        if matches!(&args[at][..], b"--arg" | b"--argjson" | b"--slurpfile" | b"--rawfile") {
            let value = args.remove(at + 2);
            at += 1;
            args[at].extend([0].into_iter().chain(value));
        }
        at += 1;
    }
}

/// How many JSON values `text` holds, if that is all it holds.
pub fn count_values(text: &[u8]) -> Option<usize> {
    parse_all(text).ok().map(|values| values.len())
}

/// The variables, and the operands that name files.
async fn variables<'a>(cx: &Context, args: &'a Arguments) -> Outcome<(Map, &'a [Vec<u8>])> {
    let mut named = Map::default();
    for flag in
        args.flags.iter().filter(|flag| [opt::ARG, opt::ARGJSON, opt::SLURPFILE, opt::RAWFILE].contains(&flag.name))
    {
        let Some(end) = memchr::memchr(0, &flag.value) else {
            usage!("{0} takes two parameters (e.g. {0} varname value)", flag.name)
        };
        let text = &flag.value[end + 1..];
        let value = match flag.name {
            opt::ARG => Ok(show(text).into()),
            opt::ARGJSON => parse_one(text),
            opt::RAWFILE => Ok(show(&cx.contents(text).await?).into()),
            _ => parse_all(&cx.contents(text).await?).map(Value::array),
        };
        named.insert(
            Rc::new(show(&flag.value[..end])),
            value.map_err(|problem| format!("invalid JSON text passed to {}: {problem}", flag.name))?,
        );
    }
    let rest = args.flags.iter().find(|flag| [opt::ARGS, opt::JSONARGS].contains(&flag.name));
    let (files, words) =
        args.operands.split_at(rest.map_or(usize::MAX, |flag| flag.position.max(1)).min(args.operands.len()));
    let positional = words
        .iter()
        .map(|word| if args.has(opt::JSONARGS) { parse_one(word) } else { Ok(show(word).into()) })
        .collect::<Result<_, _>>()?;
    let pairs = cx.invocation.env.iter().filter_map(|pair| pair.to_str().ok()?.split_once('='));
    let all = Value::record(vec![("positional", Value::array(positional)), ("named", Value::object(named.clone()))]);
    named.insert(Rc::new("ENV".into()), Value::record(pairs.map(|(name, value)| (name, Value::text(value))).collect()));
    named.insert(Rc::new("ARGS".into()), all);
    Ok((named, files.get(1..).unwrap_or_default()))
}

struct Runner<'a> {
    filter: &'a Filter<Host>,
    session: &'a Session<'a>,
    variables: Vars<Value>,
    style: Style,
    raw: bool,
    ending: &'static [u8],
    /// Whether the last result was true, if there was one.
    last: Option<bool>,
    /// Whether the last run failed, if there was one.
    failed: Option<bool>,
}

impl Runner<'_> {
    fn print(&mut self, value: &Value, out: &mut Writer) {
        match value {
            Value::Text(text) if self.raw && !self.style.ascii => out.put(text.as_bytes()),
            _ => json::write(value, &self.style, 0, out),
        }
        out.put(self.ending);
        self.last = Some(value.as_bool());
    }

    async fn run(&mut self, cx: &mut Context, input: Value) -> Outcome {
        let session = self.session;
        let (mut allowance, mut printed, mut reported, next_input) = (FIRST_ALLOWANCE, 0, 0, session.next_input.get());
        let problem = 'attempts: loop {
            session.next_input.set(next_input);
            session.reports.borrow_mut().clear();
            session.guard.start(allowance);
            let mut results =
                self.filter.id.run((Ctx::<Host>::new(session, self.variables.clone()), input.clone())).enumerate();
            loop {
                session.guard.start(allowance);
                let result = results.next();
                if let Some(news @ [_, ..]) = session.reports.borrow().get(reported..) {
                    cx.out.diagnose(news.to_vec());
                    reported += news.len();
                }
                match result.map(|(index, result)| {
                    (index, result.map_err(|exception| exception.get_err().map_err(|other| other.get_halt().ok())))
                }) {
                    None => break 'attempts None,
                    Some((index, Ok(_))) if index < printed => {}
                    Some((_, Ok(value))) => {
                        self.print(&value, &mut cx.out);
                        printed += 1;
                    }
                    Some((_, Err(Ok(error)))) => break 'attempts Some(error.into_val()),
                    Some((_, Err(Err(Some(OUT_OF_TIME))))) => break,
                    Some((_, Err(Err(Some(TOO_DEEP) | None)))) => {
                        break 'attempts Some(Value::text("the filter recurses too deeply"));
                    }
                    Some((_, Err(Err(Some(status))))) => return Err(Failure::Status(status)),
                }
                cx.breathe().await?;
            }
            allowance *= 3;
            cx.out.flush().await?;
            cx.os.sleep(Duration::from_millis(1)).await;
        };
        self.failed = Some(problem.is_some());
        if let Some(problem) = problem {
            let place = session.place().map_or("<unknown>".into(), |(name, line)| format!("{}:{line}", name.plain()));
            cx.warn(format!(
                "error (at {place}){}: {}",
                if problem.as_text().is_ok() { "" } else { " (not a string)" },
                problem.plain()
            ));
        }
        Ok(())
    }

    async fn run_on_inputs(&mut self, cx: &mut Context) -> Outcome {
        while let Some(input) = self.session.take_input() {
            self.run(cx, input).await?;
            cx.breathe().await?;
        }
        self.session.inputs.borrow_mut().clear();
        self.session.next_input.set(0);
        Ok(cx.out.flush().await?)
    }

    /// Reads a file's values into the session, and if `streaming` runs the filter as they come.
    async fn read(&mut self, cx: &mut Context, path: &[u8], mut reader: Reader, raw: bool, streaming: bool) -> Outcome {
        let (name, mut line, mut wanted) = (Value::from(show(if path == b"-" { b"<stdin>" } else { path })), 0, 1);
        match reader.fill_to(1).await? {
            [0xef, 0xbb, 0xbf, ..] if !raw => _ = reader.consume(3),
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] if !raw => {
                fail!("{} is UTF-16: convert it with iconv -f UTF-16", name.plain())
            }
            _ => {}
        }
        while !reader.fill_to(wanted).await?.is_empty() {
            let all = reader.buffered();
            // Only a value that is cut short by the end of a line can go on.
            let text =
                &all[..if reader.ended() { all.len() } else { memchr::memrchr(b'\n', all).map_or(0, |end| end + 1) }];
            let (mut parser, mut used, mut problem) = (Parser::new(text), 0, None);
            while used < text.len() {
                let (value, end) = match if raw { None } else { parser.next() } {
                    Some(Ok(value)) => (value, parser.at),
                    Some(Err(found))
                        if parser.at < text.len() || reader.ended() || !found.starts_with("Unfinished") =>
                    {
                        problem = Some(locate(
                            found,
                            line - memchr::memchr_iter(b'\n', &text[..used]).count(),
                            &text[..parser.at],
                        ));
                        break;
                    }
                    Some(Err(_)) => break,
                    None if raw => {
                        let end = memchr::memchr(b'\n', &text[used..]).map_or(text.len(), |length| used + length);
                        (show(&text[used..end]).into(), text.len().min(end + 1))
                    }
                    None => {
                        line += memchr::memchr_iter(b'\n', &text[std::mem::replace(&mut used, text.len())..]).count();
                        break;
                    }
                };
                line += memchr::memchr_iter(b'\n', &text[std::mem::replace(&mut used, end)..end]).count();
                self.session.inputs.borrow_mut().push((
                    value,
                    name.clone(),
                    line + usize::from(!raw && text.get(end) == Some(&b'\n')),
                ));
            }
            // A long value is parsed again only when there is much more of it.
            wanted = match all.len() - used {
                left @ ..4096 => left + 1,
                left => left * 4,
            };
            reader.consume(used);
            if streaming {
                self.run_on_inputs(cx).await?;
            }
            if let Some(problem) = problem {
                cx.note(format!("parse error: {problem}"));
                return Err(Failure::Status(4));
            }
        }
        Ok(())
    }
}

async fn jq(cx: &mut Context, args: &Arguments) -> Outcome {
    let source = match args.operands.first() {
        Some(path) if args.has(opt::FROM_FILE) => show(&cx.contents(path).await?),
        text => text.map_or(".".into(), |text| show(text)),
    };
    let (slurps, is_null, raw) = (args.has(opt::SLURP), args.has(opt::NULL_INPUT), args.has(opt::RAW_INPUT));
    let source = match args.has(opt::STREAM) {
        true if is_null => format!("def _inputs: inputs; def inputs: _inputs | tostream; {source}"),
        true => format!("{} | ({source}\n)", if slurps { "map(tostream)" } else { "tostream" }),
        false => source,
    };
    let (variables, files) = variables(cx, args).await?;
    let names: Vec<String> = variables.keys().map(|name| format!("${name}")).collect();
    let (filter, reads) = program::compile(source.trim_start_matches('\u{feff}'), &names).map_err(|problem| {
        cx.warn(format!("error: {problem}\njq: 1 compile error"));
        Failure::Status(3)
    })?;
    let indent = match (
        args.last_of(&[opt::COMPACT_OUTPUT, opt::TAB, opt::INDENT]),
        count_option(args, opt::INDENT, "indentation")?,
    ) {
        (_, Some(8..)) => usage!("--indent takes a number between -1 and 7"),
        (Some(opt::COMPACT_OUTPUT), _) => String::new(),
        (Some(opt::TAB), _) => "\t".into(),
        (_, count) => " ".repeat(count.unwrap_or(2)),
    };
    let colored = !args.has(opt::MONOCHROME_OUTPUT)
        && (args.has(opt::COLOR_OUTPUT) || (cx.os.is_terminal(cx.out.fd()) && cx.var("NO_COLOR").is_none()));
    let (inputs_read, next_input, reports, guard, patterns) = Default::default();
    let session = Session {
        lut: &filter.lut,
        os: cx.os.clone(),
        zone: cx.time_zone().await,
        inputs: inputs_read,
        next_input,
        reports,
        guard,
        patterns,
    };
    let mut runner = Runner {
        filter: &filter,
        session: &session,
        variables: Vars::new(variables.into_values()),
        style: Style { indent, sorted: args.has(opt::SORT_KEYS), ascii: args.has(opt::ASCII_OUTPUT), colored },
        raw: args.has_any(&[opt::RAW_OUTPUT, opt::JOIN_OUTPUT, opt::RAW_OUTPUT0]),
        ending: if args.has(opt::RAW_OUTPUT0) {
            b"\0"
        } else if args.has(opt::JOIN_OUTPUT) {
            b""
        } else {
            b"\n"
        },
        last: None,
        failed: None,
    };
    let mut whole_text = Vec::new();
    for path in inputs(files).into_iter().filter(|_| reads || !is_null) {
        match cx.open(path).await {
            Ok(mut reader) if slurps && raw => whole_text.extend(reader.read_all().await?),
            Ok(reader) => runner.read(cx, path, reader, raw, !reads && !slurps).await?,
            Err(error) => cx.error(format!("error: Could not open file {}: {error}", show(path))),
        }
    }
    if slurps {
        let values = session.inputs.take();
        let (name, line) = values.last().map_or((Value::text("<stdin>"), 0), |(_, name, line)| (name.clone(), *line));
        let all = if raw { show(&whole_text).into() } else { values.into_iter().map(|(value, ..)| value).collect() };
        session.inputs.borrow_mut().push((all, name, line));
    }
    if is_null {
        runner.run(cx, Value::Null).await?
    } else {
        runner.run_on_inputs(cx).await?
    }
    cx.status = match runner.last {
        _ if cx.status != 0 => cx.status,
        _ if runner.failed == Some(true) => 5,
        None if args.has(opt::EXIT_STATUS) && runner.failed.is_some() => 4,
        last => i32::from(args.has(opt::EXIT_STATUS) && last == Some(false)),
    };
    Ok(())
}
