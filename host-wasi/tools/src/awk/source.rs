//! Gathers the program's text from the command line and from files.

use super::opt;
use crate::support::path::join;
use crate::support::prelude::*;
use tellin_text::encoding::without_byte_order_mark;

pub struct Source<'a> {
    pub text: Vec<u8>,
    /// What messages call it.
    pub name: String,
    /// Those that are left for the program.
    pub operands: &'a [Vec<u8>],
    /// Whether it includes `inplace`.
    pub edits_in_place: bool,
    included: Vec<Vec<u8>>,
}

/// Looks along `AWKPATH` for a file called `name`, or that with `.awk` after it. Returns its path and its text.
async fn read(cx: &Context, name: &[u8]) -> Outcome<(Vec<u8>, Vec<u8>)> {
    let search = cx
        .var("AWKPATH")
        .filter(|_| !name.contains(&b'/') && name != b"-")
        .unwrap_or_default();
    let paths = |name: Vec<u8>| {
        search
            .split(|&byte| byte == b':')
            .map(move |folder| join(folder, &name))
    };
    let mut candidates = paths(name.to_vec()).chain(paths([name, b".awk"].concat()));
    let path = candidates
        .find(|path| cx.os.stat(path).is_ok())
        .unwrap_or(name.to_vec());
    let text = cx
        .contents(&path)
        .await
        .map_err(|message| format!("fatal: cannot open source file {message}"))?;
    let text = without_byte_order_mark(&text).to_vec();
    Ok((cx.os.real_path(&path).unwrap_or(path), text))
}

/// The name in a line that starts with `@include "name"`, and the rest of the line.
fn inclusion(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let quoted = line
        .trim_ascii_start()
        .strip_prefix(b"@include")?
        .trim_ascii_start()
        .strip_prefix(b"\"")?;
    memchr::memchr(b'"', quoted).map(|end| (&quoted[..end], &quoted[end + 1..]))
}

impl<'a> Source<'a> {
    pub async fn gather(cx: &Context, args: &'a Arguments) -> Outcome<Self> {
        let (text, name, operands) = (Vec::new(), "cmd. line".to_owned(), &args.operands[..]);
        let mut source = Self {
            text,
            name,
            operands,
            edits_in_place: false,
            included: Vec::new(),
        };
        for flag in &args.flags {
            match flag.name {
                opt::SOURCE => source.add(cx, &flag.value).await?,
                opt::INCLUDE => source.include(cx, &flag.value).await?,
                opt::FILE | opt::EXEC => {
                    source.name = show(&flag.value);
                    source.add(cx, &read(cx, &flag.value).await?.1).await?;
                }
                _ => {}
            }
        }
        if !args.has_any(&[opt::SOURCE, opt::FILE, opt::EXEC]) {
            let Some(program) = source.operands.split_off_first() else {
                usage!("no program given")
            };
            source.add(cx, program).await?;
        }
        Ok(source)
    }

    async fn add(&mut self, cx: &Context, text: &[u8]) -> Outcome {
        for mut line in lines(text, b'\n') {
            while let Some((name, rest)) = inclusion(line) {
                Box::pin(self.include(cx, name)).await?;
                line = rest.trim_ascii_start().strip_prefix(b";").unwrap_or(rest);
            }
            self.text.extend(line.iter().chain(b"\n"));
        }
        Ok(())
    }

    /// A file is included once.
    async fn include(&mut self, cx: &Context, name: &[u8]) -> Outcome {
        const MOST_FILES: usize = 200;
        if matches!(name, b"inplace" | b"inplace.awk") {
            self.edits_in_place = true;
            return Ok(());
        }
        let (path, text) = read(cx, name).await?;
        if self.included.len() == MOST_FILES {
            fail!("fatal: more than {MOST_FILES} files are included");
        } else if !self.included.contains(&path) {
            self.included.push(path);
            self.add(cx, &text).await?;
        }
        Ok(())
    }
}
