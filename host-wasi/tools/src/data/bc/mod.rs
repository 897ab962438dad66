mod compile;
mod number;

use crate::support::prelude::*;
use compile::{Compiler, Name, Op};
use number::{Computed, MAX_DIGITS, Number};
use std::collections::BTreeMap;
use tellin_text::encoding::without_byte_order_mark;
use tellin_text::printf::{Escapes, unescape};

options! {
    mod opt;
    MATHLIB = "-l, --mathlib": "define s, c, a, l and e, and set scale to 20",
    @no_effect
    "-q, --quiet": "there is no greeting",
}

pub const BC: Utility = utility!(
    bc,
    "Usage: bc [OPTION]... [FILE]...
Calculate with numbers of any size, from the files and then standard input.",
    opt
);

const MAX_CALL_DEPTH: usize = 100_000;
/// How the messages end that are about what we lack. They make bc fail, which an error in a program does not.
const NOT_SUPPORTED: &str = " is not supported";

/// A variable is an array that has only the index 0.
type Elements = BTreeMap<i64, Number>;

struct Machine<'a> {
    stack: Vec<Number>,
    /// The current value of each name is its last.
    variables: BTreeMap<Name<'a>, Vec<Elements>>,
    /// For each call, where it returns to and the function's name.
    calls: Vec<(usize, &'a [u8])>,
    scale: u32,
    input_base: u32,
    output_base: u32,
    has_library: bool,
    column: usize,
    line_length: usize,
}

impl<'a> Machine<'a> {
    fn pop(&mut self) -> Number {
        self.stack.pop().unwrap_or_default()
    }

    fn setting(&mut self, name: Name) -> Option<(&mut u32, i64, i64)> {
        match name.text {
            b"scale" => Some((&mut self.scale, 0, MAX_DIGITS.into())),
            b"ibase" => Some((&mut self.input_base, 2, 36)),
            b"obase" => Some((&mut self.output_base, 2, i32::MAX.into())),
            _ => None,
        }
    }

    fn variable(&mut self, name: Name<'a>) -> &mut Number {
        let index = if name.is_array {
            self.pop().to_integer()
        } else {
            0
        };
        let values = self.variables.entry(name).or_default();
        values.resize_with(values.len().max(1), Elements::new);
        let last = values.len() - 1;
        values[last].entry(index).or_default()
    }

    fn put(&mut self, text: &[u8], out: &mut Writer) {
        for &byte in text {
            if byte != b'\n' && self.column + 2 == self.line_length {
                out.put(b"\\\n");
                self.column = 0;
            }
            self.column = if byte == b'\n' { 0 } else { self.column + 1 };
            out.push(byte);
        }
    }

    fn builtin(&mut self, name: &[u8], count: usize) -> Option<Computed> {
        let argument = self.pop();
        Some(match name {
            _ if count != 1 => return None,
            b"sqrt" => argument.square_root(self.scale),
            b"length" => Ok(Number::whole(argument.length())),
            b"scale" => Ok(Number::whole(argument.scale)),
            [letter @ (b's' | b'c' | b'a' | b'l' | b'e')] if self.has_library => {
                argument.library(*letter, self.scale)
            }
            _ => return None,
        })
    }

    /// Ends the innermost call, and returns where to go on.
    fn leave(&mut self, code: &Compiler<'a>) -> Option<usize> {
        let (resume, name) = self.calls.pop()?;
        code.functions[name]
            .locals
            .iter()
            .for_each(|local| _ = self.variables.get_mut(local).map(Vec::pop));
        Some(resume)
    }

    /// Returns the next address, which is `None` after `halt`.
    fn step(
        &mut self,
        code: &Compiler<'a>,
        at: usize,
        out: &mut Writer,
    ) -> Result<Option<usize>, String> {
        let result = match code.ops[at] {
            Op::Number(text) => Number::parse(text, self.input_base),
            Op::Load(name) => match self.setting(name) {
                Some((value, ..)) => Number::whole(*value),
                None => self.variable(name).clone(),
            },
            Op::Store(name) => {
                let value = self.pop();
                match self.setting(name) {
                    Some((setting, least, most)) => {
                        *setting = value.to_integer().clamp(least, most) as u32
                    }
                    None => *self.variable(name) = value.clone(),
                }
                value
            }
            Op::Copy => self.stack.last().cloned().unwrap_or_default(),
            Op::Arithmetic(operator) => {
                let right = self.pop();
                self.pop().apply(operator, &right, self.scale)?
            }
            Op::Compare(order, wanted) => Number::whole(
                ((self.pop().compare(&self.pop()).reverse() == order) == wanted).into(),
            ),
            Op::Not => Number::whole(self.pop().is_zero().into()),
            Op::Jump(condition, to) => {
                return Ok(Some(
                    if condition.is_none_or(|wanted| wanted != self.pop().is_zero()) {
                        to
                    } else {
                        at + 1
                    },
                ));
            }
            Op::Call(name, count) => match code.functions.get(name) {
                None if matches!(name, b"read" | b"random")
                    || (name == b"j" && self.has_library) =>
                {
                    return Err(format!("{}(){NOT_SUPPORTED}", show(name)));
                }
                None => self
                    .builtin(name, count)
                    .ok_or_else(|| format!("Function {} not defined.", show(name)))??,
                Some(function) if function.parameters != count => {
                    return Err("Parameter number mismatch".into());
                }
                Some(_) if self.calls.len() == MAX_CALL_DEPTH => {
                    return Err(format!("functions nested more than {MAX_CALL_DEPTH} deep"));
                }
                Some(function) => {
                    for (index, local) in function.locals.iter().enumerate().rev() {
                        let elements = (index < count)
                            .then(|| (0, self.pop()))
                            .into_iter()
                            .collect();
                        self.variables.entry(*local).or_default().push(elements);
                    }
                    self.calls.push((at + 1, name));
                    return Ok(Some(function.start));
                }
            },
            Op::Return => return Ok(Some(self.leave(code).ok_or("Return from main program.")?)),
            Op::Halt => return Ok(None),
            op => {
                self.output(op, out);
                return Ok(Some(at + 1));
            }
        };
        self.stack.push(result);
        Ok(Some(at + 1))
    }

    fn output(&mut self, op: Op, out: &mut Writer) {
        let mut bytes = Vec::new();
        match op {
            Op::Text {
                text,
                escaped: true,
            } => {
                _ = unescape(
                    &crate::support::unicode::replace_all(text, br"\q", b"\""),
                    Escapes::Format,
                    &mut bytes,
                )
            }
            Op::Text { text, .. } => bytes = text.to_vec(),
            Op::Print { newline } => {
                let value = self.pop();
                bytes = (value.format(self.output_base) + if newline { "\n" } else { "" }).into();
                *self.variable(Name {
                    text: b"last",
                    is_array: false,
                }) = value;
            }
            _ => _ = self.pop(),
        }
        self.put(&bytes, out);
    }
}

async fn bc(cx: &mut Context, args: &Arguments) -> Outcome {
    let (has_library, line_length) = (
        args.has(opt::MATHLIB),
        cx.var("BC_LINE_LENGTH")
            .and_then(parse)
            .filter(|&length| length != 2)
            .unwrap_or(70),
    );
    let texts: Vec<_> = (0..=args.operands.len())
        .map(|_| std::cell::OnceCell::new())
        .collect();
    let (stack, variables, calls) = Default::default();
    let mut machine = Machine {
        stack,
        variables,
        calls,
        scale: if has_library { 20 } else { 0 },
        input_base: 10,
        output_base: 10,
        has_library,
        column: 0,
        line_length,
    };
    let mut code = Compiler::default();
    for (text, path) in texts
        .iter()
        .zip(args.operands.iter().map(Vec::as_slice).chain([&b"-"[..]]))
    {
        let contents = cx.contents(path).await?;
        let text = text.get_or_init(|| contents);
        code.start(without_byte_order_mark(text));
        while code.remaining() > 0 {
            let mut at = code.ops.len();
            if let Err(problem) = code.line() {
                if problem.ends_with(NOT_SUPPORTED) {
                    return Err(cx.lacking(problem.into()).into());
                }
                let line = memchr::memchr_iter(
                    b'\n',
                    &text[..text.len() - code.remaining().saturating_sub(1)],
                )
                .count()
                    + 1;
                cx.note(format!(
                    "{} {line}: {problem}",
                    show(if path == b"-" { b"(standard_in)" } else { path })
                ));
                at = code.ops.len();
            }
            while at < code.ops.len() {
                at = match machine.step(&code, at, &mut cx.out) {
                    Ok(Some(next)) => next,
                    Ok(None) => return Ok(()),
                    Err(problem) if problem.ends_with(NOT_SUPPORTED) => {
                        return Err(cx.lacking(problem).into());
                    }
                    Err(problem) => {
                        cx.note(format!(
                            "Runtime error (func={}, adr={at}): {problem}",
                            show(machine.calls.last().map_or(b"(main)", |call| call.1))
                        ));
                        while machine.leave(&code).is_some() {}
                        break;
                    }
                };
                if machine.stack.last().is_some_and(Number::is_large) {
                    cx.os.yield_now().await;
                }
                cx.breathe().await?;
            }
            if code.quit {
                return Ok(());
            }
            code.next_line();
        }
    }
    Ok(())
}
