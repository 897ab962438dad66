use crate::support::prelude::*;
use crate::support::quote::push_visible;
use tellin_os::SeekFrom;

pub const CAT: Utility = utility!(
    cat,
    "Usage: cat [OPTION]... [FILE]...
Write files to standard output.
  -A, --show-all          same as -vET
  -b, --number-nonblank   number the lines that are not empty
  -e                      same as -vE
  -E, --show-ends         mark the end of each line with $
  -n, --number            number every line
  -s, --squeeze-blank     keep one of each run of empty lines
  -t                      same as -vT
  -T, --show-tabs         show tabs as ^I
  -u                      ignored
  -v, --show-nonprinting  use ^ and M- notation"
);

pub const LESS: Utility = utility!(
    page,
    "Usage: less [OPTION]... [FILE]...
Write files to standard output, as a pager does with no terminal.
  -R, -r, -F, -X, -S, -N, -i, -I, -f, -E, -K, -s  ignored"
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
    fn push(&mut self, piece: &[u8], out: &mut Vec<u8>) {
        let (mut text, ended) = piece.strip_suffix(b"\n").map_or((piece, false), |text| (text, true));
        if !std::mem::replace(&mut self.mid_line, !ended) {
            if std::mem::replace(&mut self.after_empty, text.is_empty()) && text.is_empty() && self.squeeze {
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
        if self.tabs || self.visible {
            for &byte in text {
                let shown = if byte == b'\t' { self.tabs } else { self.visible };
                if shown { push_visible(out, byte) } else { out.push(byte) }
            }
        } else {
            out.extend_from_slice(text);
        }
        out.extend_from_slice(match (carriage_return, ended, self.ends) {
            (true, ..) => b"^M$\n",
            (_, true, true) => b"$\n",
            (_, true, false) => b"\n",
            _ => b"",
        });
    }
}

async fn cat(cx: &mut Context, args: &Arguments) -> Outcome {
    let mut decorator = Decorator {
        number: args.has_any(&["-n", "-b"]),
        skip_empty: args.has("-b"),
        squeeze: args.has("-s"),
        ends: args.has_any(&["-A", "-e", "-E"]),
        tabs: args.has_any(&["-A", "-t", "-T"]),
        visible: args.has_any(&["-A", "-e", "-t", "-v"]),
        ..Decorator::default()
    };
    let output = cx.os.fstat(cx.out.fd()).ok().filter(Metadata::is_file);
    for path in inputs(&args.operands) {
        let Some(mut reader) = cx.input_or_report(path).await else { continue };
        let is_output = |input: &Metadata| output.is_some_and(|output| output.is_same_file(input));
        if let Some(input) = cx.os.fstat(reader.fd()).ok().filter(is_output)
            && reader.seek(SeekFrom::Current(0))? < input.size
        {
            cx.error(format!("{}: input file is output file", maybe_quote(path)));
        } else if args.flags.iter().all(|flag| flag.name == "-u") {
            cx.pass_on(&mut reader).await?;
        } else {
            while let Some(chunk) = reader.next_chunk().await? {
                chunk.split_inclusive(|&byte| byte == b'\n').for_each(|piece| decorator.push(piece, &mut cx.out));
                cx.out.flush().await?;
            }
        }
    }
    Ok(())
}

async fn page(cx: &mut Context, args: &Arguments) -> Outcome {
    cat(cx, &Arguments { flags: Vec::new(), operands: args.operands.clone() }).await
}
