//! GNU sed.

mod editor;
mod parser;
mod script;
mod substitute;

pub use parser::{bracket_length, convert_escapes};

use crate::support::edit::Edit;
use crate::support::path::{base_name, dir_name, join};
use crate::support::prelude::*;
use editor::{Editor, Settings};
use script::{Action, Script};
use tellin_text::encoding::BYTE_ORDER_MARK;
use tellin_text::regex::{Checks, Flavor, RegexOptions};

options! {
    mod opt;
    QUIET = "-n, --quiet, --silent": "print only when told to",
    EXPRESSION = "-e, --expression=SCRIPT": "add SCRIPT to the commands",
    FILE = "-f, --file=FILE": "add the contents of FILE",
    REGEXP_EXTENDED = "-E, -r, --regexp-extended": "use extended regular expressions",
    IN_PLACE = "-i[SUFFIX], --in-place[=SUFFIX]": "edit the files, with backups if SUFFIX is given",
    FOLLOW_SYMLINKS = "--follow-symlinks": "with -i, edit what a link points to",
    LINE_LENGTH = "-l, --line-length=N": "the width for the l command",
    SEPARATE = "-s, --separate": "treat each file as an input of its own",
    NULL_DATA = "-z, --null-data, --zero-terminated": "lines end with NUL",
    SANDBOX = "--sandbox": "refuse the e, r and w commands",
    POSIX = "--posix": "refuse GNU's extensions",
    UNBUFFERED = "-u, --unbuffered": "read no more than one line at a time",
    @no_effect
    "-b, --binary": "files have no text mode",
}

pub const SED: Utility = utility!(
    sed,
    "Usage: sed [OPTION]... (SCRIPT | -e SCRIPT | -f FILE) [FILE]...
Edit a stream of lines.

Addresses  N  $  /regex/[IM]  \\cregexc  first~step  a,b  a,+N  a,~N  0,/regex/  and ! after them
Commands   { } = a b c d D e F g G h H i l n N p P q Q r R s t T w W x y z : #
           s/regex/replacement/[N g p i m e w FILE], with & \\1 \\n \\U \\L \\u \\l \\E in the replacement",
    opt
);

async fn script(
    cx: &mut Context,
    args: &Arguments,
    inline: Option<&Vec<u8>>,
) -> Outcome<(Script, bool)> {
    let mut parts: Vec<(Option<&[u8]>, Vec<u8>)> = inline
        .map(|text| (None, text.clone()))
        .into_iter()
        .collect();
    for flag in &args.flags {
        match flag.name {
            opt::EXPRESSION => parts.push((None, flag.value.clone())),
            opt::FILE => parts.push((
                Some(&flag.value),
                cx.contents(&flag.value)
                    .await
                    .map_err(|problem| format!("couldn't open file {problem}"))?,
            )),
            _ => {}
        }
    }
    let source = parts
        .iter()
        .map(|(_, text)| &text[..])
        .collect::<Vec<_>>()
        .join(&b'\n');
    if source.starts_with(BYTE_ORDER_MARK) {
        fail!("the script starts with a byte-order mark");
    }
    let flavor = if args.has(opt::REGEXP_EXTENDED) {
        Flavor::Extended
    } else {
        Flavor::Basic
    };
    let (utf8, gnu_operators) = (cx.utf8, !args.has(opt::POSIX));
    let options = RegexOptions {
        utf8,
        checks: Checks::Sed,
        gnu_operators,
        ..RegexOptions::new(flavor)
    };
    let (offset, problem) = match parser::parse(&source, options, line_end(args, opt::NULL_DATA)) {
        Ok(script) => return Ok((script, source.starts_with(b"#n\n") || source == b"#n")),
        Err(error) => error,
    };
    let Some(mut offset) = offset else {
        cx.trouble = 4;
        fail!("{problem}")
    };
    for (index, (file, text)) in parts.iter().enumerate() {
        match (file, text.get(..offset)) {
            (_, None) => offset -= text.len() + 1,
            (None, _) => fail!("-e expression #{}, char {offset}: {problem}", index + 1),
            (Some(file), Some(before)) => {
                fail!(
                    "file {} line {}: {problem}",
                    show(file),
                    lines(before, b'\n').count().max(1)
                )
            }
        }
    }
    fail!("{problem}")
}

/// `s` commands that change file names, as `tar --transform` takes them.
pub struct Renaming(Script);

impl Renaming {
    pub fn new(commands: &[u8], flavor: Flavor) -> Option<Self> {
        let script = parser::parse(commands, RegexOptions::new(flavor), b'\n');
        let substitutes = |script: &Script| {
            script
                .commands
                .iter()
                .all(|command| matches!(command.action, Action::Substitute(_)))
        };
        script.ok().filter(substitutes).map(Self)
    }

    pub fn apply(&self, mut name: Vec<u8>) -> Vec<u8> {
        for command in &self.0.commands {
            let mut changed = Vec::new();
            if let Action::Substitute(substitution) = &command.action
                && let Some(regex) = &substitution.search
                && substitution.apply(regex, &name, &mut Default::default(), true, &mut changed)
            {
                name = changed;
            }
        }
        name
    }
}

fn reaches_outside(script: &Script) -> bool {
    let runs_or_reads = |action: &Action| match action {
        Action::Substitute(substitution) => substitution.execute,
        other => matches!(
            other,
            Action::Execute(_) | Action::ReadFile(_) | Action::ReadLine(_)
        ),
    };
    !script.outputs.is_empty()
        || script
            .commands
            .iter()
            .any(|command| runs_or_reads(&command.action))
}

/// A `*` in the suffix stands for the file's name.
fn backup_name(path: &[u8], suffix: &[u8]) -> Option<Vec<u8>> {
    match suffix.split(|&byte| byte == b'*').collect::<Vec<_>>() {
        _ if suffix.is_empty() => None,
        parts if parts.len() == 1 => Some([path, suffix].concat()),
        parts if suffix.starts_with(b"/") => Some(parts.join(base_name(path))),
        parts => Some(join(dir_name(path), &parts.join(base_name(path)))),
    }
}

async fn edit_in_place<'a>(
    editor: &mut Editor<'a>,
    args: &Arguments,
    file: &'a [&'a [u8]],
) -> Outcome<bool> {
    let real = match editor.cx.os.real_path(file[0]) {
        Ok(real) => real,
        Err(error) => {
            editor.report_unreadable(file[0], error);
            return Ok(true);
        }
    };
    let path = if args.has(opt::FOLLOW_SYMLINKS) {
        &real
    } else {
        file[0]
    };
    let edit = Edit::begin(editor.cx, path).await?;
    editor.start_output();
    let outcome = editor
        .edit(if file[0] == b"-" { &[b"./-"] } else { file })
        .await;
    edit.conclude(
        editor.cx,
        outcome,
        backup_name(path, args.value(opt::IN_PLACE).unwrap_or_default()).as_deref(),
    )
    .await
}

async fn sed(cx: &mut Context, args: &Arguments) -> Outcome {
    let mut operands = &args.operands[..];
    let inline = if args.has_any(&[opt::EXPRESSION, opt::FILE]) {
        None
    } else {
        operands.split_off_first()
    };
    if inline.is_none() && !args.has_any(&[opt::EXPRESSION, opt::FILE]) {
        usage!("no script given");
    }
    let (script, quiet) = script(cx, args, inline).await?;
    if args.has(opt::SANDBOX) && reaches_outside(&script) {
        fail!("e/r/w commands disabled in sandbox mode");
    } else if args.has(opt::IN_PLACE) && operands.is_empty() {
        cx.trouble = 4;
        fail!("no input files");
    }
    let line_length = args
        .value(opt::LINE_LENGTH)
        .map_or(Some(70), parse)
        .ok_or("invalid line length".to_owned())?;
    cx.trouble = 4;
    let files = inputs(operands);
    let settings = Settings {
        quiet: quiet || args.has(opt::QUIET),
        delimiter: line_end(args, opt::NULL_DATA),
        line_length,
        unbuffered: args.has(opt::UNBUFFERED),
        keeps_last_line: !args.has(opt::POSIX) && cx.var("POSIXLY_CORRECT").is_none(),
    };
    let mut editor = Editor::new(cx, &script, settings).await?;
    let mut goes_on = Ok(true);
    for group in files.chunks(if args.has_any(&[opt::SEPARATE, opt::IN_PLACE]) {
        1
    } else {
        files.len()
    }) {
        goes_on = match goes_on {
            Ok(true) if args.has(opt::IN_PLACE) => edit_in_place(&mut editor, args, group).await,
            Ok(true) => editor.edit(group).await,
            _ => break,
        };
    }
    goes_on.and(editor.finish().await)
}
