use crate::support::prelude::*;
use crate::support::unicode::first_char;
use tellin_text::bytes::{between, line_spans, positions};

pub const REV: Utility = utility!(
    rev,
    "Usage: rev [FILE]...
Reverse the characters of each line."
);

async fn rev(cx: &mut Context, args: &Arguments) -> Outcome {
    let utf8 = cx.utf8;
    let each = &mut |block: &[u8], out: &mut Writer| {
        for line in line_spans(block, b'\n') {
            let (text, start) = (&block[line.clone()], out.len());
            out.put(text);
            let copy = &mut out[start..];
            if utf8 {
                // Turning these twice keeps them whole.
                for at in positions(text, |lanes| between(lanes, 0xc2, 0xf4)) {
                    copy[at..at + first_char(&text[at..]).1].reverse();
                }
            }
            copy.reverse();
            out.extend(block.get(line.end));
        }
    };
    cx.filter_blocks(&args.operands, b'\n', each).await
}
