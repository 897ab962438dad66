use crate::support::prelude::*;
use crate::support::quote::push_visible;
use tellin_os::SeekFrom;
use tellin_text::bytes::{append, append_part, between, line_spans, positions};

options! {
    mod cat;
    SHOW_ALL = "-A, --show-all": "same as -vET",
    NUMBER_NONBLANK = "-b, --number-nonblank": "number the lines that are not empty",
    ENDS_AND_NONPRINTING = "-e": "same as -vE",
    SHOW_ENDS = "-E, --show-ends": "mark the end of each line with $",
    NUMBER = "-n, --number": "number every line",
    SQUEEZE_BLANK = "-s, --squeeze-blank": "keep one of each run of empty lines",
    TABS_AND_NONPRINTING = "-t": "same as -vT",
    SHOW_TABS = "-T, --show-tabs": "show tabs as ^I",
    SHOW_NONPRINTING = "-v, --show-nonprinting": "use ^ and M- notation",
    @no_effect
    "-u": "output is never held back",
}

pub const CAT: Utility = utility!(
    cat,
    "Usage: cat [OPTION]... [FILE]...
Write files to standard output.",
    cat
);

options! {
    mod less;
    @no_effect
    "-R, -r, -F, -X, -S, -N, -i, -I, -f, -E, -K, -s": "they change only what a terminal shows",
}

pub const LESS: Utility = utility!(
    page,
    "Usage: less [OPTION]... [FILE]...
Write files to standard output, as a pager does with no terminal.",
    less
);

pub const MORE: Utility = LESS;

#[derive(Default)]
struct Decorator {
    number: bool,
    skip_empty: bool,
    squeeze: bool,
    ends: bool,
    tabs: bool,
    visible: bool,
    count: u64,
    mid_line: bool,
    after_empty: bool,
}

impl Decorator {
    fn push_chunk(&mut self, chunk: &[u8], out: &mut Vec<u8>) {
        for line in line_spans(chunk, b'\n') {
            self.push(&chunk[line.clone()], line.end < chunk.len(), out);
        }
    }

    /// `text` is a line or part of one.
    #[inline]
    fn push(&mut self, mut text: &[u8], ended: bool, out: &mut Vec<u8>) {
        if !std::mem::replace(&mut self.mid_line, !ended) {
            if std::mem::replace(&mut self.after_empty, text.is_empty())
                && text.is_empty()
                && self.squeeze
            {
                return;
            }
            if self.number && !(self.skip_empty && text.is_empty()) {
                self.count += 1;
                push_number(out, self.count, 6);
                out.push(b'\t');
            }
        }
        let carriage_return = self.ends && ended && text.ends_with(b"\r");
        text = &text[..text.len() - usize::from(carriage_return)];
        let mut copied = 0;
        if self.tabs || self.visible {
            for at in positions(text, |lanes| !between(lanes, b' ', b'~')) {
                let shown = if text[at] == b'\t' {
                    self.tabs
                } else {
                    self.visible
                };
                if shown {
                    append_part(out, text, copied..at);
                    push_visible(out, text[at]);
                    copied = at + 1;
                }
            }
        }
        append(out, &text[copied..]);
        if carriage_return {
            out.extend_from_slice(b"^M");
        }
        if ended && self.ends {
            out.push(b'$');
        }
        if ended {
            out.push(b'\n');
        }
    }
}

async fn cat(cx: &mut Context, args: &Arguments) -> Outcome {
    let mut decorator = Decorator {
        number: args.has_any(&[cat::NUMBER, cat::NUMBER_NONBLANK]),
        skip_empty: args.has(cat::NUMBER_NONBLANK),
        squeeze: args.has(cat::SQUEEZE_BLANK),
        ends: args.has_any(&[cat::SHOW_ALL, cat::ENDS_AND_NONPRINTING, cat::SHOW_ENDS]),
        tabs: args.has_any(&[cat::SHOW_ALL, cat::TABS_AND_NONPRINTING, cat::SHOW_TABS]),
        visible: args.has_any(&[
            cat::SHOW_ALL,
            cat::ENDS_AND_NONPRINTING,
            cat::TABS_AND_NONPRINTING,
            cat::SHOW_NONPRINTING,
        ]),
        ..Decorator::default()
    };
    let is_plain = !(decorator.number
        || decorator.squeeze
        || decorator.ends
        || decorator.tabs
        || decorator.visible);
    let output = cx.os.fstat(cx.out.fd()).ok().filter(Metadata::is_file);
    for path in inputs(&args.operands) {
        let Some(mut reader) = cx.input_or_report(path).await else {
            continue;
        };
        let is_output = |input: &Metadata| output.is_some_and(|output| output.is_same_file(input));
        if let Some(input) = cx.os.fstat(reader.fd()).ok().filter(is_output)
            && reader.seek(SeekFrom::Current(0))? < input.size
        {
            cx.error(format!("{}: input file is output file", maybe_quote(path)));
        } else if is_plain {
            cx.pass_on(&mut reader).await?;
        } else {
            while let Some(chunk) = reader.next_chunk().await? {
                decorator.push_chunk(chunk, &mut cx.out);
                cx.out.flush().await?;
            }
        }
    }
    Ok(())
}

async fn page(cx: &mut Context, args: &Arguments) -> Outcome {
    cat(
        cx,
        &Arguments {
            flags: Vec::new(),
            operands: args.operands.clone(),
        },
    )
    .await
}
