use crate::support::prelude::*;
use crate::support::unicode::characters;

pub const REV: Utility = utility!(
    rev,
    "Usage: rev [FILE]...
Reverse the characters of each line."
);

async fn rev(cx: &mut Context, args: &Arguments) -> Outcome {
    let utf8 = cx.utf8;
    let each = &mut |block: &[u8], out: &mut Writer| {
        for line in block.split_inclusive(|&byte| byte == b'\n') {
            let (text, start) = (line.strip_suffix(b"\n").unwrap_or(line), out.len());
            if !utf8 || text.is_ascii() {
                out.put(text);
            } else {
                characters(text, utf8).for_each(|character| out.extend(character.iter().rev()));
            }
            out[start..].reverse();
            out.put(&line[text.len()..]);
        }
    };
    cx.filter_blocks(&args.operands, b'\n', each).await
}
