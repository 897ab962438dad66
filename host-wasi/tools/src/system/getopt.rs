use crate::support::prelude::*;
use crate::support::unicode::replace_all;

options! {
    mod opt;
    OPTIONS = "-o, --options=LETTERS": "the short options, with : after those that need a value and :: if it is optional",
    LONGOPTIONS = "-l, --longoptions=NAMES": "the long ones, likewise, with commas between them",
    NAME = "-n, --name=NAME": "use NAME in messages",
    QUIET = "-q, --quiet": "print no messages",
    UNQUOTED = "-u, --unquoted": "do not quote the output",
    TEST = "-T, --test": "exit with 4",
}

pub const GETOPT: Utility = utility!(
    getopt,
    "Usage: getopt [OPTION]... -o LETTERS -- ARGUMENT..., or getopt LETTERS ARGUMENT...
Put a script's arguments in a regular form.",
    opt
)
.options_first()
.failing_with(2);

struct Rewriter<'a> {
    letters: &'a [u8],
    names: Vec<&'a [u8]>,
    rest: std::slice::Iter<'a, Vec<u8>>,
    quoted: bool,
    out: Vec<u8>,
}

/// How many colons `text` starts with: 1 for a value that is needed, 2 for one that is optional.
fn colons(text: &[u8]) -> usize {
    text.iter()
        .take(2)
        .take_while(|&&byte| byte == b':')
        .count()
}

impl Rewriter<'_> {
    fn word(&mut self, word: &[u8]) {
        let quote: &[u8] = if self.quoted { b"'" } else { b"" };
        self.out.extend(
            [
                b" ",
                quote,
                &replace_all(word, b"'", if self.quoted { br"'\''" } else { b"'" }),
                quote,
            ]
            .concat(),
        );
    }

    /// Returns `None` if a value is missing.
    fn option(&mut self, option: &[&[u8]], colons: usize, attached: Option<&[u8]>) -> Option<()> {
        let value = if colons == 1 && attached.is_none() {
            self.rest.next()?
        } else {
            attached.unwrap_or_default()
        };
        self.out.push(b' ');
        self.out.extend(option.concat());
        (colons > 0).then(|| self.word(value));
        Some(())
    }

    fn long(&mut self, word: &[u8]) -> Result<(), String> {
        let (given, attached) = memchr::memchr(b'=', word)
            .map_or((word, None), |at| (&word[..at], Some(&word[at + 1..])));
        let known = self
            .names
            .iter()
            .map(|name| name.split_at(memchr::memchr(b':', name).unwrap_or(name.len())));
        let found: Vec<_> = known.filter(|(name, _)| name.starts_with(given)).collect();
        let (name, colons) = match (found.iter().find(|(name, _)| *name == given), &found[..]) {
            (Some((name, marks)), _) | (None, [(name, marks)]) => (*name, colons(marks)),
            (None, []) => return Err(format!("unrecognized option '--{}'", show(word))),
            _ => return Err(format!("option '--{}' is ambiguous", show(word))),
        };
        if colons == 0 && attached.is_some() {
            return Err(format!(
                "option '--{}' doesn't allow an argument",
                show(name)
            ));
        }
        self.option(&[b"--", name], colons, attached)
            .ok_or_else(|| format!("option '--{}' requires an argument", show(name)))
    }

    /// Takes one option from the front of `cluster`.
    fn short(&mut self, cluster: &mut &[u8]) -> Result<(), String> {
        let letter = cluster.split_off(..1).unwrap_or_default();
        let complain = |what| format!("{what} -- '{}'", show(letter));
        let at = self
            .letters
            .iter()
            .position(|&known| [known] == letter && known != b':')
            .ok_or_else(|| complain("invalid option"))?;
        let colons = colons(&self.letters[at + 1..]);
        let attached = (colons > 0 && !cluster.is_empty()).then(|| std::mem::take(cluster));
        self.option(&[b"-", letter], colons, attached)
            .ok_or_else(|| complain("option requires an argument"))
    }
}

async fn getopt(cx: &mut Context, args: &Arguments) -> Outcome {
    if args.has(opt::TEST) {
        return Err(Failure::Status(4));
    }
    let mut rest = args.operands.iter();
    let Some(letters) = args
        .value(opt::OPTIONS)
        .or_else(|| rest.next().map(Vec::as_slice))
    else {
        usage!("missing optstring argument")
    };
    let names = args
        .values(opt::LONGOPTIONS)
        .flat_map(|list| list.split(|byte| b", \t\n".contains(byte)))
        .filter(|name| !name.is_empty())
        .collect();
    let is_old_form =
        args.flags.is_empty() && cx.invocation.args.get(1).is_none_or(|first| first != b"--");
    let mut rewriter = Rewriter {
        letters,
        names,
        rest,
        quoted: !is_old_form && !args.has(opt::UNQUOTED),
        out: Vec::new(),
    };
    let (mut operands, mut results) = (Vec::new(), Vec::new());
    while let Some(word) = rewriter.rest.next().filter(|word| *word != b"--") {
        match &word[..] {
            [b'-', b'-', name @ ..] => results.push(rewriter.long(name)),
            [b'-', _, ..] => {
                let mut cluster = &word[1..];
                while !cluster.is_empty() {
                    results.push(rewriter.short(&mut cluster));
                }
            }
            _ if letters.starts_with(b"-") && !is_old_form => rewriter.word(word),
            _ => operands.push(word),
        }
        if letters.starts_with(b"+") && !operands.is_empty() {
            break;
        }
    }
    for problem in results.into_iter().filter_map(Result::err) {
        cx.status = 1;
        (!args.has(opt::QUIET)).then(|| {
            cx.note(format!(
                "{}: {problem}",
                show(args.value(opt::NAME).unwrap_or(b"getopt"))
            ))
        });
    }
    rewriter.out.extend(b" --");
    operands
        .into_iter()
        .chain(rewriter.rest.clone())
        .for_each(|operand| rewriter.word(operand));
    cx.out.line(&rewriter.out);
    Ok(())
}
