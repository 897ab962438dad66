use crate::support::prelude::*;

options! {
    mod opt;
    VARIABLES = "-v, --variables": "print the names in SHELL-FORMAT",
}

pub const ENVSUBST: Utility = utility!(
    envsubst,
    "Usage: envsubst [OPTION] [SHELL-FORMAT]
Replace $NAME and ${NAME} in standard input; with SHELL-FORMAT, only the names in that.",
    opt
);

/// Cuts `text` into pieces, with the name of each that refers to a variable.
fn pieces(mut text: &[u8]) -> impl Iterator<Item = (&[u8], Option<&str>)> {
    std::iter::from_fn(move || {
        let braced = usize::from(text.starts_with(b"${"));
        let after = text.get(1 + braced..)?;
        let name = &after[..after
            .iter()
            .take_while(|&&byte| byte.is_ascii_alphanumeric() || byte == b'_')
            .count()];
        let is_closed = braced == 0 || after.get(name.len()) == Some(&b'}');
        if text[0] == b'$' && is_closed && name.first().is_some_and(|first| !first.is_ascii_digit())
        {
            return Some((
                text.split_off(..1 + name.len() + 2 * braced)?,
                str::from_utf8(name).ok(),
            ));
        }
        Some((
            text.split_off(..memchr::memchr(b'$', &text[1..]).map_or(text.len(), |next| next + 1))?,
            None,
        ))
    })
}

async fn envsubst(cx: &mut Context, args: &Arguments) -> Outcome {
    expect_operands(args, args.has(opt::VARIABLES).into(), 1)?;
    let allowed: Option<Vec<&str>> = args
        .operands
        .first()
        .map(|format| pieces(format).filter_map(|(_, name)| name).collect());
    if args.has(opt::VARIABLES) {
        allowed
            .iter()
            .flatten()
            .for_each(|name| cx.out.line(name.as_bytes()));
        return Ok(());
    }
    let mut reader = cx.input(b"-").await?;
    while let Some(block) = reader.next_lines(b'\n').await? {
        for (text, name) in pieces(block) {
            let name = name.filter(|name| {
                allowed
                    .as_ref()
                    .is_none_or(|allowed| allowed.contains(name))
            });
            cx.out
                .put(name.map_or(text, |name| cx.invocation.var(name).unwrap_or_default()));
        }
        cx.out.flush().await?;
    }
    Ok(())
}
