use crate::support::prelude::*;
use crate::support::unicode::is_blank;

options! {
    mod opt;
    BYTES = "-b, --bytes": "count bytes, not columns",
    SPACES = "-s, --spaces": "break after blanks",
    WIDTH = "-w, --width=WIDTH": "use WIDTH columns, not 80",
    NUMBER = "-NUM": "the same",
}

pub const FOLD: Utility = utility!(
    fold,
    "Usage: fold [OPTION]... [FILE]...
Break long lines.",
    opt
);

async fn fold(cx: &mut Context, args: &Arguments) -> Outcome {
    let width = width_option(
        args,
        args.last_of(&[opt::WIDTH, opt::NUMBER])
            .unwrap_or(opt::WIDTH),
        "number of columns",
        80,
    )?;
    let (bytes, spaces) = (args.has(opt::BYTES), args.has(opt::SPACES));
    let advance = |column: usize, byte: &u8| match byte {
        _ if bytes => column + 1,
        b'\t' => column + 8 - column % 8,
        b'\r' => 0,
        8 => column.saturating_sub(1),
        _ => column + 1,
    };
    let each = &mut |block: &[u8], out: &mut Writer| {
        let (mut start, mut column) = (0, 0);
        for (at, byte) in block.iter().enumerate() {
            while *byte != b'\n' && at > start && advance(column, byte) > width {
                let blank = block[start..at]
                    .iter()
                    .rposition(|&byte| spaces && is_blank(byte));
                let end = blank.map_or(at, |blank| start + blank + 1);
                out.line(&block[start..end]);
                (start, column) = (end, block[end..at].iter().fold(0, advance));
            }
            column = advance(column, byte);
            if *byte == b'\n' {
                out.put(&block[start..=at]);
                (start, column) = (at + 1, 0);
            }
        }
        out.put(&block[start..]);
    };
    cx.filter_blocks(&args.operands, b'\n', each).await
}
