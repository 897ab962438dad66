//! `getopts`.

use crate::Shell;
use crate::flow::Result;
use crate::values::{Scalar, Str};
use crate::variables::Symbol;
use tellin_syntax::is_name;

pub fn getopts(shell: &mut Shell, args: &[Str]) -> Result<i32> {
    let [known, name, given @ ..] = shell.flags(args, "")?.operands else {
        return Err(shell.misuse(""));
    };
    let positionals = shell.parameters.positionals.clone();
    let words = if given.is_empty() {
        &positionals
    } else {
        given
    };
    let first = shell
        .scalar(Symbol::OPTIND)?
        .and_then(|index| index.integer())
        .unwrap_or(1)
        .max(1);
    let mut index = (first - 1).min(words.len() as i64) as usize;
    let (mut result, mut argument, mut offset, mut status) = (b'?', None, 0, 0);
    match words.get(index).map(|word| &word[..]) {
        Some(word @ [b'-', _, ..]) if word != b"--" => {
            offset = Some(shell.variables.option_offset)
                .filter(|offset| (1..word.len()).contains(offset))
                .unwrap_or(1);
            let (letter, attached) = (word[offset], &word[offset + 1..]);
            let place = known
                .iter()
                .position(|&one| one == letter && letter != b':');
            let takes_value = place.is_some_and(|place| known.get(place + 1) == Some(&b':'));
            offset = if takes_value || attached.is_empty() {
                0
            } else {
                offset + 1
            };
            index += usize::from(offset == 0);
            if takes_value {
                argument = if attached.is_empty() {
                    words.get(index).cloned().inspect(|_| index += 1)
                } else {
                    Some(attached.into())
                };
            }
            let fault = if place.is_none() {
                Some("illegal option")
            } else {
                (takes_value && argument.is_none()).then_some("option requires an argument")
            };
            match fault {
                None => result = letter,
                Some(_) if known.starts_with(b":") => {
                    (result, argument) = (
                        if takes_value { b':' } else { b'?' },
                        Some([letter][..].into()),
                    )
                }
                Some(_)
                    if shell
                        .text(Symbol::OPTERR)
                        .is_some_and(|setting| setting == *"0") => {}
                Some(fault) => shell.print_error(
                    &[
                        &shell.parameters.name[..],
                        format!(": {fault} -- ").as_bytes(),
                        &[letter, b'\n'],
                    ]
                    .concat(),
                ),
            }
        }
        word => (index, status) = (index + usize::from(word == Some(b"--")), 1),
    }
    shell.maintain(Symbol::OPTIND, Scalar::Integer(index as i64 + 1));
    shell.variables.option_offset = offset;
    match argument {
        Some(argument) => shell.maintain(Symbol::OPTARG, argument),
        None => shell.unset(Symbol::OPTARG),
    }
    if !is_name(name) {
        return shell.not_a_name(name);
    }
    shell
        .assign(shell.symbols.intern(name), [result][..].into())
        .map(|()| status)
}
