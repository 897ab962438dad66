//! `declare`, `typeset`, `local`, `export` and `readonly`.

mod listing;
mod variables;

use super::flags::Flags;
use crate::flow::Result;
use crate::options::Opt;
use crate::shell::GivenArray;
use crate::values::Str;
use crate::variables::Attributes;
use crate::{Shell, reject};
use tellin_syntax::name_length;

const CASES: Attributes = Attributes::LOWER
    .union(Attributes::UPPER)
    .union(Attributes::CAPITALIZED);

/// What to do to each name.
#[derive(Default)]
struct Change {
    on: Attributes,
    off: Attributes,
    /// `a` or `A`.
    kind: Option<u8>,
    /// Both `-a` and `-A` were given.
    wants_both_kinds: bool,
    /// Whether `+a` and `+A` were.
    drops_indexed: bool,
    drops_associative: bool,
    scope: Scope,
    inherits: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Scope {
    #[default]
    Visible,
    Local(u32),
    Global,
}

fn attributes(letters: &[u8]) -> Attributes {
    letters
        .iter()
        .filter_map(|letter| Attributes::LETTERS.iter().find(|entry| entry.0 == *letter))
        .map(|entry| entry.1)
        .collect()
}

impl Change {
    fn of(flags: &Flags, scope: Scope) -> Self {
        if flags.on.is_empty() && flags.off.is_empty() {
            return Self {
                scope,
                ..Self::default()
            };
        }
        let (mut on, mut off) = (attributes(&flags.on), attributes(&flags.off));
        if on.intersects(CASES) {
            off |= CASES;
        }
        on -= attributes(&flags.off)
            | if (on & CASES).bits().count_ones() > 1 {
                CASES
            } else {
                Attributes::empty()
            };
        let kind = if flags.has(b'A') {
            Some(b'A')
        } else {
            flags.last_of(b"a")
        };
        if kind.is_some() {
            on -= Attributes::REFERENCE;
        }
        Self {
            on,
            off: off - on,
            kind,
            wants_both_kinds: flags.has(b'a') && flags.has(b'A'),
            drops_indexed: flags.off.contains(&b'a'),
            drops_associative: flags.off.contains(&b'A'),
            scope,
            inherits: flags.has(b'I'),
        }
    }
}

pub fn declare(shell: &mut Shell, args: &[Str], arrays: &[GivenArray]) -> Result<i32> {
    let flags = shell.flags(args, "+aAcfFgiIlnprtux")?;
    let function_scope = shell.variables.function_scope();
    let scope = if flags.has(b'g') {
        Scope::Global
    } else {
        function_scope.map_or(Scope::Visible, Scope::Local)
    };
    let change = Change::of(&flags, scope);
    if flags.has(b'f') || flags.has(b'F') {
        if let Some(letter) = flags
            .last_of(b"aAin")
            .filter(|_| !flags.operands.is_empty() && !flags.has(b'p'))
        {
            return reject!(shell, "-{}: invalid option", char::from(letter));
        }
        return shell.declare_functions(&flags, &change);
    }
    if flags.operands.is_empty() {
        match &args[0][..] {
            b"local" => shell.list_declarations(&change, function_scope),
            _ if flags.on.is_empty() => shell.list_everything(),
            _ => shell.list_declarations(&change, None),
        }
        return Ok(0);
    }
    if flags.has(b'p') || flags.off.contains(&b'p') {
        return shell.print_declarations(
            flags.operands,
            function_scope.filter(|_| args[0] == *"local"),
        );
    }
    shell.declare_all(args, arrays, flags.operands, &change)
}

pub fn local(shell: &mut Shell, args: &[Str], arrays: &[GivenArray]) -> Result<i32> {
    match shell.variables.function_scope() {
        Some(scope) if arrays.is_empty() && args.len() > 1 => {
            // Most are a plain name, with or without a value.
            for (index, text) in args.iter().enumerate().skip(1) {
                let (name, rest) = text.split_at(name_length(text));
                let symbol = shell.symbols.find(name).filter(|&symbol| {
                    let outer = shell.variables.get(symbol);
                    matches!(rest, [] | [b'=', ..])
                        && (outer.attributes - Attributes::UNASSIGNED).is_empty()
                        && outer.scope < scope
                });
                let Some(symbol) = symbol
                    .filter(|_| !name.is_empty() && !shell.options.has(Opt::LOCALVAR_INHERIT))
                else {
                    let change = Change {
                        scope: Scope::Local(scope),
                        ..Change::default()
                    };
                    return if index == 1 {
                        declare(shell, args, arrays)
                    } else {
                        shell.declare_all(args, arrays, &args[index..], &change)
                    };
                };
                shell.make_local(symbol, scope)?;
                if let [_, value @ ..] = rest {
                    shell.assign(symbol, value.into())?;
                }
            }
            Ok(0)
        }
        Some(_) => declare(shell, args, arrays),
        None => {
            reject!(shell, "can only be used in a function")
        }
    }
}

/// `export` and `readonly`.
pub fn export(shell: &mut Shell, args: &[Str], arrays: &[GivenArray]) -> Result<i32> {
    let flags = shell.flags(args, "aAfnp")?;
    let attribute = if args[0][0] == b'e' {
        Attributes::EXPORTED
    } else {
        Attributes::READONLY
    };
    let mut change = Change {
        kind: flags.last_of(b"aA"),
        ..Change::default()
    };
    *(if flags.has(b'n') {
        &mut change.off
    } else {
        &mut change.on
    }) = attribute;
    change.off -= Attributes::READONLY;
    if flags.has(b'f') {
        return shell.declare_functions(&flags, &change);
    }
    if flags.operands.is_empty() {
        shell.list_declarations(
            &Change {
                on: attribute,
                ..change
            },
            None,
        );
        return Ok(0);
    }
    shell.declare_all(args, arrays, flags.operands, &change)
}
