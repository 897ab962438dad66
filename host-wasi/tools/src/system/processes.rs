//! Utilities that list processes or signal them by name.

use crate::support::order::sort_with;
use crate::support::path::base_name;
use crate::support::prelude::*;
use tellin_os::{ProcessInfo, Signal};
use tellin_text::regex::{Extent, Flavor, Regex, RegexOptions};

options! {
    mod ps;
    PID = "-p, --pid=LIST": "only these",
    PPID = "--ppid=LIST": "only their children",
    COMMANDS = "-C LIST": "only those with these names",
    FULL = "-f": "more columns",
    FORMAT = "-o, --format=LIST": "these columns, each with =HEADING if wanted:",
    NO_HEADERS = "--no-headers, --no-heading": "print no headings",
    USER = "-u, --user=LIST": "only those of these users",
    FOREST = "--forest": "draw children under their parents, as does f",
    HIERARCHY = "-H": "indent them",
    @no_effect
    "-e, -A, -a, -x, -w": "every process is always listed, in full",
}

pub const PS: Utility = utility!(
    ps,
    "Usage: ps [OPTION]... [aux]
List processes. Their use of time and memory is not measured, and shows as -.
                        pid ppid pgid user uid stat state comm args cmd command tty time %cpu %mem rss vsz",
    ps
);

options! {
    mod selection;
    FULL = "-f, --full": "match the whole command line",
    EXACT = "-x, --exact": "match all of the name",
    IGNORE_CASE = "-i, --ignore-case": "ignore case",
    INVERSE = "-v, --inverse": "choose those that do not match",
    NEWEST = "-n, --newest": "only the newest",
    OLDEST = "-o, --oldest": "only the oldest",
    PARENT = "-P, --parent=LIST": "only children of these",
    PGROUP = "-g, --pgroup=LIST": "only members of these groups",
    COUNT = "-c, --count": "print how many there are",
    USER = "-u, --euid=LIST": "only those of these users",
}

options! {
    mod pgrep;
    LIST_NAME = "-l, --list-name": "add their names",
    LIST_FULL = "-a, --list-full": "add their command lines",
    DELIMITER = "-d, --delimiter=TEXT": "put TEXT between them",
}

pub const PGREP: Utility = utility!(
    pgrep,
    "Usage: pgrep [OPTION]... PATTERN
Print the numbers of processes whose names match.",
    pgrep,
    selection
)
.failing_with(2);

options! {
    mod pkill;
    SIGNAL = "--signal=SIGNAL": "send SIGNAL, not TERM",
    ECHO = "-e, --echo": "name each one",
}

pub const PKILL: Utility = utility!(
    pgrep,
    "Usage: pkill [-SIGNAL] [OPTION]... PATTERN
Signal the processes whose names match.",
    pkill,
    selection
)
.failing_with(2)
.rewriting(|args| {
    let signal = args.iter_mut().find(|arg| {
        arg.strip_prefix(b"-")
            .is_some_and(|name| Signal::parse(name).is_some() && name != b"io")
    });
    signal
        .into_iter()
        .for_each(|signal| _ = signal.splice(..1, *b"--signal="));
});

/// A name, its heading and its width, which is negative if it is aligned to the left.
const COLUMNS: [(&str, &str, i8); 20] = [
    ("pid", "PID", 7),
    ("ppid", "PPID", 7),
    ("pgid", "PGID", 7),
    ("user", "USER", -8),
    ("uid", "UID", 5),
    ("stat", "STAT", -4),
    ("state", "S", -1),
    ("comm", "COMMAND", -15),
    ("args", "COMMAND", -27),
    ("cmd", "CMD", -27),
    ("command", "COMMAND", -27),
    ("tty", "TT", -8),
    ("time", "TIME", 8),
    ("%cpu", "%CPU", 4),
    ("%mem", "%MEM", 4),
    ("rss", "RSS", 5),
    ("vsz", "VSZ", 6),
    ("c", "C", 2),
    ("stime", "STIME", -5),
    ("start", "START", -5),
];

fn name(process: &ProcessInfo) -> String {
    let name = process.args.first().map_or(&[][..], |path| base_name(path));
    show(&name[..name.len().min(15)])
}

fn command_line(process: &ProcessInfo) -> String {
    show(&process.args.join(&b' '))
}

/// Whether the option was given with `value` in its list.
fn lists(args: &Arguments, option: Opt, value: impl ToString) -> bool {
    args.values(option)
        .flat_map(|list| list.split(|byte| b", ".contains(byte)))
        .any(|item| item == value.to_string().as_bytes())
}

/// Whether the option lists the user that every process runs as.
fn lists_user(cx: &Context, args: &Arguments, option: Opt) -> bool {
    let uid = cx.os.credentials().uid;
    lists(args, option, uid) || lists(args, option, cx.user_name(uid))
}

fn processes(cx: &Context) -> Outcome<Vec<ProcessInfo>> {
    let mut all = cx.os.processes()?;
    sort_with(&mut all, &|a, b| a.pid.cmp(&b.pid));
    Ok(all)
}

fn cell(cx: &Context, process: &ProcessInfo, column: &str) -> String {
    match column {
        "pid" => process.pid.to_string(),
        "ppid" => process.parent.to_string(),
        "pgid" => process.group.to_string(),
        "user" => cx.user_name(cx.os.credentials().uid),
        "uid" => cx.os.credentials().uid.to_string(),
        "stat" | "state" => char::from(process.state).into(),
        "comm" => name(process),
        "args" | "cmd" | "command" => command_line(process),
        "tty" | "stime" | "start" => "?".into(),
        _ => "-".into(),
    }
}

/// Each process after its parent, with how many of its ancestors are among them.
fn as_forest(mut rest: Vec<ProcessInfo>) -> Vec<(ProcessInfo, usize)> {
    let pids: Vec<_> = rest.iter().map(|process| process.pid).collect();
    let roots = rest.extract_if(.., |process| {
        process.parent == process.pid || !pids.contains(&process.parent)
    });
    let (mut waiting, mut forest) = (
        roots
            .map(|root| (root, 0))
            .collect::<std::collections::VecDeque<_>>(),
        Vec::new(),
    );
    while let Some((parent, depth)) = waiting.pop_front() {
        let children: Vec<_> = rest
            .extract_if(.., |process| process.parent == parent.pid)
            .collect();
        children
            .into_iter()
            .rev()
            .for_each(|child| waiting.push_front((child, depth + 1)));
        forest.push((parent, depth));
    }
    forest
}

async fn ps(cx: &mut Context, args: &Arguments) -> Outcome {
    let (numbers, styles): (Vec<_>, Vec<_>) = args
        .operands
        .iter()
        .partition(|word| parse::<u32>(word).is_some());
    if let Some(unknown) = styles
        .iter()
        .find(|style| !style.iter().all(|letter| b"auxwf".contains(letter)))
    {
        return Err(cx.unsupported(format!("the option {}", quote_value(unknown))));
    }
    let format = match args.values(ps::FORMAT).collect::<Vec<_>>().join(&b',') {
        given if !given.is_empty() => show(&given),
        _ if styles.iter().any(|style| style.contains(&b'u')) => {
            "user,pid,%cpu,%mem,vsz,rss,tty=TTY,stat,start,time,args".into()
        }
        _ if args.has(ps::FULL) => "user=UID,pid,ppid,c,stime,tty=TTY,time,cmd".into(),
        _ if !args.operands.is_empty() => "pid,tty=TTY,stat,time,args".into(),
        _ => "pid,tty=TTY,time,comm=CMD".into(),
    };
    let (mut columns, mut headings) = (Vec::new(), Vec::new());
    for item in format.split([',', ' ']) {
        let (key, heading) = item
            .split_once('=')
            .map_or((item, None), |(key, heading)| (key, Some(heading)));
        let &(key, usual, width) =
            COLUMNS
                .iter()
                .find(|column| column.0 == key)
                .ok_or_else(|| {
                    cx.lacking(format!("unknown user-defined format specifier \"{key}\""))
                })?;
        columns.push((key, width));
        headings.push(heading.unwrap_or(usual).to_owned());
    }
    let mut shown = processes(cx)?;
    if args.has_any(&[ps::PID, ps::PPID, ps::COMMANDS, ps::USER]) || !numbers.is_empty() {
        let is_operand = |process: &ProcessInfo| {
            numbers
                .iter()
                .any(|number| parse(number) == Some(process.pid))
        };
        shown.retain(|process| {
            lists(args, ps::PID, process.pid)
                || lists(args, ps::PPID, process.parent)
                || lists(args, ps::COMMANDS, name(process))
                || lists_user(cx, args, ps::USER)
                || is_operand(process)
        });
    }
    let headings = Some(headings)
        .filter(|headings| !args.has(ps::NO_HEADERS) && !headings.concat().is_empty());
    let draws = args.has(ps::FOREST) || styles.iter().any(|style| style.contains(&b'f'));
    let shown = if draws || args.has(ps::HIERARCHY) {
        as_forest(shown)
    } else {
        shown.into_iter().map(|process| (process, 0)).collect()
    };
    let margin = |depth: usize, key| match key {
        "comm" | "args" | "cmd" | "command" if depth > 0 && draws => {
            "    ".repeat(depth - 1) + " \\_ "
        }
        "comm" | "args" | "cmd" | "command" => "  ".repeat(depth),
        _ => String::new(),
    };
    let row = |(process, depth): &(ProcessInfo, usize)| {
        columns
            .iter()
            .map(|(key, _)| margin(*depth, key) + &cell(cx, process, key))
            .collect()
    };
    let rows: Vec<Vec<String>> = shown.iter().map(row).collect();
    for row in headings.iter().chain(&rows) {
        let cells = row.iter().zip(&columns).map(|(cell, (_, width))| {
            if *width < 0 {
                format!("{cell:0$}", width.unsigned_abs().into())
            } else {
                format!("{cell:>0$}", *width as usize)
            }
        });
        cx.out
            .line(cells.collect::<Vec<_>>().join(" ").trim_end().as_bytes());
    }
    cx.status = shown.is_empty().into();
    Ok(())
}

async fn pgrep(cx: &mut Context, args: &Arguments) -> Outcome {
    expect_operands(
        args,
        (!args.has_any(&[
            selection::PARENT,
            selection::PGROUP,
            selection::USER,
            selection::NEWEST,
            selection::OLDEST,
        ]))
        .into(),
        1,
    )?;
    let extent = if args.has(selection::EXACT) {
        Extent::Line
    } else {
        Extent::Anywhere
    };
    let options = RegexOptions {
        ignore_case: args.has(selection::IGNORE_CASE),
        extent,
        ..RegexOptions::new(Flavor::Extended)
    };
    let regex = Regex::new(
        args.operands.first().map_or(b".*", |pattern| pattern),
        options,
    )
    .map_err(|error| format!("regex error: {error}"))?;
    let signal = Signal::parse(args.value(pkill::SIGNAL).unwrap_or(b"TERM"))
        .ok_or("unknown signal".to_owned())?;
    let mut chosen = processes(cx)?;
    chosen.retain(|process| {
        let is_related = (!args.has(selection::PARENT)
            || lists(args, selection::PARENT, process.parent))
            && (!args.has(selection::PGROUP) || lists(args, selection::PGROUP, process.group))
            && (!args.has(selection::USER) || lists_user(cx, args, selection::USER));
        let matches = regex.is_match(
            if args.has(selection::FULL) {
                command_line(process)
            } else {
                name(process)
            }
            .as_bytes(),
        );
        process.pid != cx.os.pid() && (is_related && matches) != args.has(selection::INVERSE)
    });
    regex.check()?;
    chosen.drain(
        ..if args.has(selection::NEWEST) {
            chosen.len().saturating_sub(1)
        } else {
            0
        },
    );
    chosen.truncate(if args.has(selection::OLDEST) {
        1
    } else {
        usize::MAX
    });
    let mut lines = Vec::new();
    for process in &chosen {
        if cx.name == "pgrep" {
            let label = if args.has(pgrep::LIST_FULL) {
                command_line(process)
            } else if args.has(pgrep::LIST_NAME) {
                name(process)
            } else {
                String::new()
            };
            lines.push(format!("{} {label}", process.pid).trim_end().to_owned());
        } else if cx.os.signal(process.pid, signal).await.is_ok() && args.has(pkill::ECHO) {
            lines.push(format!("{} killed (pid {})", name(process), process.pid));
        }
    }
    if args.has(selection::COUNT) {
        writeln!(cx.out, "{}", chosen.len());
    } else if !lines.is_empty() {
        writeln!(
            cx.out,
            "{}",
            lines.join(&show(args.value(pgrep::DELIMITER).unwrap_or(b"\n")))
        );
    }
    cx.status = chosen.is_empty().into();
    Ok(())
}
