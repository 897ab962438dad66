//! `set`, `shopt` and `shift`.

use super::for_each;
use crate::flow::{Flow, Result};
use crate::options::{Family, Opt};
use crate::values::Str;
use crate::{Shell, complain, reject};

pub fn set(shell: &mut Shell, args: &[Str]) -> Result<i32> {
    if args.len() == 1 {
        shell.list_everything();
        return Ok(0);
    }
    let (mut rest, mut replaces, mut options) = (&args[1..], false, shell.options);
    while let [word, after @ ..] = rest
        && let [sign @ (b'-' | b'+'), letters @ ..] = &word[..]
    {
        rest = after;
        match &word[..] {
            b"--help" => return Err(shell.show_help()),
            b"--" => replaces = true,
            b"-" => [Opt::XTRACE, Opt::VERBOSE]
                .into_iter()
                .for_each(|option| options.set(option, false)),
            _ => {}
        }
        if word == "--" || word == "-" {
            break;
        }
        for &letter in letters {
            let name = rest
                .first()
                .filter(|name| letter == b'o' && !matches!(name[..], [] | [b'-' | b'+', ..]));
            match (letter, name) {
                (b'o', None) => {
                    shell.adopt_options(options);
                    Opt::all(Family::Set)
                        .for_each(|option| shell.print_option(option, Family::Set, *sign == b'+'));
                }
                (_, Some(name)) => {
                    let Some(option) = Opt::named(Family::Set, name) else {
                        complain!(shell, "{name}: invalid option name");
                        shell.adopt_options(options);
                        return Err(Flow::Misused);
                    };
                    options.set(option, *sign == b'-');
                    rest = &rest[1..];
                }
                _ => match Opt::lettered(letter) {
                    Some(option) => options.set(option, *sign == b'-'),
                    None => {
                        return Err(shell.misuse(&format!(
                            "{}{}: invalid option",
                            char::from(*sign),
                            char::from(letter)
                        )));
                    }
                },
            }
        }
    }
    shell.adopt_options(options);
    if replaces || !rest.is_empty() {
        shell.parameters.positionals = rest.to_vec().into();
    }
    Ok(0)
}

pub fn shopt(shell: &mut Shell, args: &[Str]) -> Result<i32> {
    let flags = shell.flags(args, "psuoq")?;
    if flags.has(b's') && flags.has(b'u') {
        return reject!(shell, "cannot set and unset shell options simultaneously");
    }
    let family = if flags.has(b'o') {
        Family::Set
    } else {
        Family::Shopt
    };
    let wanted = flags.last_of(b"su").map(|letter| letter == b's');
    if flags.operands.is_empty() {
        let options = shell.options;
        let shown = Opt::all(family).filter(|&option| {
            !flags.has(b'q') && wanted.is_none_or(|on| options.has(option) == on)
        });
        shown.for_each(|option| shell.print_option(option, family, flags.has(b'p')));
        return Ok(0);
    }
    for_each(flags.operands, |name| {
        let Some(option) = Opt::named(family, name) else {
            return reject!(
                shell,
                "{name}: invalid {}option name",
                if family == Family::Shopt {
                    "shell "
                } else {
                    ""
                }
            );
        };
        match wanted {
            Some(_) if matches!(option, Opt::LOGIN_SHELL | Opt::RESTRICTED_SHELL) => {}
            Some(on) => {
                let mut options = shell.options;
                options.set(option, on);
                shell.adopt_options(options);
            }
            None if flags.has(b'q') => {}
            None => shell.print_option(option, family, flags.has(b'p')),
        }
        if wanted.is_some() || shell.options.has(option) {
            Ok(())
        } else {
            Err(Flow::Failed)
        }
    })
}

pub fn shift(shell: &mut Shell, args: &[Str]) -> Result<i32> {
    let count = shell.lone_number(args)?.unwrap_or(1);
    if (0..=shell.parameters.positionals.len() as i64).contains(&count) {
        shell.parameters.positionals.start += count as usize;
        return Ok(0);
    }
    if count < 0 || shell.options.has(Opt::SHIFT_VERBOSE) {
        complain!(shell, "{count}: shift count out of range");
    }
    Ok(1)
}

impl Shell {
    fn print_option(&mut self, option: Opt, family: Family, as_command: bool) {
        let (name, on) = (option.name(), self.options.has(option));
        let line = match family {
            _ if !as_command => format!("{name:15}\t{}\n", if on { "on" } else { "off" }),
            Family::Set => format!("set {}o {name}\n", if on { '-' } else { '+' }),
            Family::Shopt => format!("shopt -{} {name}\n", if on { 's' } else { 'u' }),
        };
        self.print(line.as_bytes());
    }

    /// `local -`.
    pub(super) fn keep_options_local(&mut self) {
        if let Some(call) = self.calls.innermost_function() {
            call.options.get_or_insert(Box::new(self.options));
        }
    }
}
