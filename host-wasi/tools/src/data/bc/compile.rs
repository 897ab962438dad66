//! Compiles statements, in one pass, to instructions for a stack machine.

use std::cmp::Ordering;

const MAX_NESTING: usize = 100;
const OPERATORS: &str = "++ -- += -= *= /= %= ^= == <= >= != && ||";

/// A variable, or an array whose index is on the stack.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Name<'a> {
    pub text: &'a [u8],
    pub is_array: bool,
}

#[derive(Clone, Copy)]
pub enum Op<'a> {
    Number(&'a [u8]),
    Load(Name<'a>),
    /// Leaves the value on the stack.
    Store(Name<'a>),
    Copy,
    Pop,
    Arithmetic(u8),
    /// Whether the order is this one, or with `false` any other.
    Compare(Ordering, bool),
    Not,
    /// With a condition, jumps only if the value that it pops has that truth.
    Jump(Option<bool>, usize),
    Call(&'a [u8], usize),
    Return,
    Print {
        newline: bool,
    },
    Text {
        text: &'a [u8],
        escaped: bool,
    },
    Halt,
}

pub struct Function<'a> {
    pub start: usize,
    pub parameters: usize,
    /// The parameters, then those of `auto`.
    pub locals: Vec<Name<'a>>,
}

pub type Parsed<T = ()> = Result<T, &'static str>;

#[derive(Default)]
pub struct Compiler<'a> {
    rest: &'a [u8],
    token: &'a [u8],
    pub ops: Vec<Op<'a>>,
    pub functions: std::collections::BTreeMap<&'a [u8], Function<'a>>,
    /// For each open loop, where `continue` goes and the jumps of `break`.
    loops: Vec<(usize, Vec<usize>)>,
    depth: usize,
    pub quit: bool,
}

impl<'a> Compiler<'a> {
    pub fn start(&mut self, source: &'a [u8]) {
        self.rest = source;
        self.advance();
    }

    /// How many bytes are left, the current token included.
    pub fn remaining(&self) -> usize {
        self.rest.len() + self.token.len()
    }

    fn advance(&mut self) -> &'a [u8] {
        loop {
            let (rest, through) = (self.rest, |end: &[u8], from: usize| {
                memchr::memmem::find(&self.rest[from..], end).map(|at| from + at + end.len())
            });
            let run = |wanted: fn(&u8) -> bool| rest.iter().take_while(|byte| wanted(byte)).count();
            let (length, is_token) = match rest {
                [b' ' | b'\t' | b'\r', ..] => (1, false),
                [b'\\', b'\n', ..] => (2, false),
                [b'#', ..] => (run(|byte| *byte != b'\n'), false),
                [b'/', b'*', ..] => (through(b"*/", 2).unwrap_or(rest.len()), false),
                [b'"', ..] => (through(b"\"", 1).unwrap_or(1), true),
                [b'a'..=b'z', ..] => (
                    run(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_')),
                    true,
                ),
                [b'0'..=b'9' | b'A'..=b'Z' | b'.', ..] => (
                    run(|byte| matches!(byte, b'0'..=b'9' | b'A'..=b'Z' | b'.')),
                    true,
                ),
                _ => (
                    rest.len().min(
                        1 + usize::from(
                            OPERATORS
                                .split(' ')
                                .any(|operator| rest.starts_with(operator.as_bytes())),
                        ),
                    ),
                    true,
                ),
            };
            self.rest = &rest[length..];
            if is_token {
                return std::mem::replace(&mut self.token, &rest[..length]);
            }
        }
    }

    fn take(&mut self, token: &str) -> bool {
        self.token == token.as_bytes() && !self.advance().is_empty()
    }

    fn expect(&mut self, token: &str) -> Parsed {
        if self.take(token) {
            Ok(())
        } else {
            Err("syntax error")
        }
    }

    fn jump(&mut self, condition: Option<bool>) -> usize {
        self.ops.push(Op::Jump(condition, 0));
        self.ops.len() - 1
    }

    fn land(&mut self, jump: usize) {
        let here = self.ops.len();
        if let Op::Jump(_, to) = &mut self.ops[jump] {
            *to = here;
        }
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.depth += 1;
        let result = if self.depth > MAX_NESTING {
            Err("nested more than 100 deep")
        } else {
            read(self)
        };
        self.depth -= 1;
        result
    }

    fn word(&mut self) -> Parsed<&'a [u8]> {
        if self.token.first().is_some_and(u8::is_ascii_lowercase) {
            Ok(self.advance())
        } else {
            Err("syntax error")
        }
    }

    fn place(&mut self, text: &'a [u8]) -> Parsed<Name<'a>> {
        let is_array = self.take("[");
        if is_array {
            self.expression(0).and_then(|_| self.expect("]"))?;
        }
        Ok(Name { text, is_array })
    }

    /// Pushes the value, and keeps an index for a store.
    fn peek(&mut self, name: Name<'a>) {
        self.ops.extend(
            name.is_array
                .then_some(Op::Copy)
                .into_iter()
                .chain([Op::Load(name)]),
        );
    }

    fn step(&mut self, name: Name<'a>, sign: u8) {
        self.peek(name);
        self.ops
            .extend([Op::Number(b"1"), Op::Arithmetic(sign), Op::Store(name)]);
    }

    /// Returns whether it was an assignment.
    fn named(&mut self) -> Parsed<bool> {
        let word = if self.take(".") {
            b"last"
        } else {
            self.word()?
        };
        if self.take("(") {
            let mut count = 0;
            while self.token != b")" && (count == 0 || self.take(",")) {
                count += self.expression(0).map(|_| 1)?;
            }
            self.ops.push(Op::Call(word, count));
            return self.expect(")").map(|()| false);
        }
        let name = self.place(word)?;
        match *self.token {
            [sign @ (b'+' | b'-'), second] if sign == second => {
                self.advance();
                self.step(name, sign);
                self.ops
                    .extend([Op::Number(b"1"), Op::Arithmetic(sign ^ b'+' ^ b'-')]);
            }
            [b'='] | [b'+' | b'-' | b'*' | b'/' | b'%' | b'^', b'='] => {
                let operator = Some(self.advance()[0]).filter(|&operator| operator != b'=');
                operator.inspect(|_| self.peek(name));
                self.expression(4)?;
                self.ops.extend(
                    operator
                        .map(Op::Arithmetic)
                        .into_iter()
                        .chain([Op::Store(name)]),
                );
                return Ok(true);
            }
            _ => self.ops.push(Op::Load(name)),
        }
        Ok(false)
    }

    fn operand(&mut self) -> Parsed<bool> {
        match *self.token {
            [b'('] => self.condition()?,
            [b'-'] => {
                self.advance();
                self.ops.push(Op::Number(b"0"));
                self.expression(7)
                    .map(|_| self.ops.push(Op::Arithmetic(b'-')))?;
            }
            [b'!'] => self
                .expect("!")
                .and_then(|()| self.expression(3))
                .map(|_| self.ops.push(Op::Not))?,
            [sign @ (b'+' | b'-'), second] if sign == second => {
                self.advance();
                self.word()
                    .and_then(|word| self.place(word))
                    .map(|name| self.step(name, sign))?;
            }
            [b'0'..=b'9' | b'A'..=b'Z', ..] | [b'.', _, ..]
                if self.token.iter().filter(|&&byte| byte == b'.').count() < 2 =>
            {
                let digits = Some(self.advance())
                    .filter(|digits| digits.len() < super::number::MAX_DIGITS as usize);
                self.ops.push(Op::Number(
                    digits.ok_or("a number has more than 100000 digits")?,
                ));
            }
            _ => return self.named(),
        }
        Ok(false)
    }

    /// Reads operators that bind at least as tightly as `least`. Returns whether the last was an assignment.
    fn expression(&mut self, least: u8) -> Parsed<bool> {
        self.nested(|compiler| {
            let mut assigns = compiler.operand()?;
            loop {
                let (level, op) = match *compiler.token {
                    [b'|', b'|'] => (1, Op::Not),
                    [b'&', b'&'] => (2, Op::Not),
                    [b'=' | b'!', b'='] => {
                        (3, Op::Compare(Ordering::Equal, compiler.token[0] == b'='))
                    }
                    [b'<'] | [b'>', b'='] => {
                        (3, Op::Compare(Ordering::Less, compiler.token.len() == 1))
                    }
                    [b'>'] | [b'<', b'='] => {
                        (3, Op::Compare(Ordering::Greater, compiler.token.len() == 1))
                    }
                    [operator @ (b'+' | b'-')] => (4, Op::Arithmetic(operator)),
                    [operator @ (b'*' | b'/' | b'%')] => (5, Op::Arithmetic(operator)),
                    [b'^'] => (6, Op::Arithmetic(b'^')),
                    _ => return Ok(assigns),
                };
                if level < least {
                    return Ok(assigns);
                }
                compiler.advance();
                let settled = (level < 3).then(|| {
                    compiler
                        .ops
                        .extend([Op::Copy, Op::Jump(Some(level == 1), 0), Op::Pop]);
                    compiler.ops.len() - 2
                });
                assigns = compiler
                    .expression(level + u8::from(level != 6))
                    .map(|_| false)?;
                if let Some(jump) = settled {
                    compiler.land(jump);
                    compiler.ops.push(Op::Not);
                }
                compiler.ops.push(op);
            }
        })
    }

    fn condition(&mut self) -> Parsed {
        self.expect("(")
            .and_then(|()| self.expression(0))
            .and_then(|_| self.expect(")"))
    }

    /// An expression that may be left out, in which case it is `default`.
    fn optional(&mut self, default: &'static [u8]) -> Parsed {
        if matches!(self.token, b"" | b";" | b"\n" | b")" | b"}" | b"else") {
            self.ops.push(Op::Number(default));
            return Ok(());
        }
        self.expression(0).map(drop)
    }

    fn body(&mut self) -> Parsed {
        while self.take("\n") {}
        self.nested(Self::statement)
    }

    fn loop_body(&mut self, again: usize, exit: usize) -> Parsed {
        self.loops.push((again, vec![exit]));
        self.body()?;
        self.ops.push(Op::Jump(None, again));
        self.loops
            .pop()
            .into_iter()
            .flat_map(|(_, exits)| exits)
            .for_each(|exit| self.land(exit));
        Ok(())
    }

    /// Reads on from the opening brace.
    fn block(&mut self) -> Parsed {
        loop {
            while self.take("\n") || self.take(";") {}
            if self.take("}") {
                return Ok(());
            }
            self.body()?;
        }
    }

    fn text(&mut self, escaped: bool) -> bool {
        let [b'"', text @ .., b'"'] = self.token else {
            return false;
        };
        self.ops.push(Op::Text { text, escaped });
        !self.advance().is_empty()
    }

    fn statement(&mut self) -> Parsed {
        if matches!(self.token, b"limits" | b"warranty") {
            return Err("printing the limits or the warranty is not supported");
        }
        if self.take("{") {
            self.block()?;
        } else if self.take("if") {
            let mut skip = self.condition().map(|()| self.jump(Some(false)))?;
            self.body()?;
            if self.take("else") {
                let over = self.jump(None);
                self.land(std::mem::replace(&mut skip, over));
                self.body()?;
            }
            self.land(skip);
        } else if self.take("while") {
            let again = self.ops.len();
            let exit = self.condition().map(|()| self.jump(Some(false)))?;
            self.loop_body(again, exit)?;
        } else if self.take("for") {
            self.expect("(")
                .and_then(|()| self.optional(b"0"))
                .and_then(|()| self.expect(";"))?;
            self.ops.push(Op::Pop);
            let test = self.ops.len();
            self.optional(b"1").and_then(|()| self.expect(";"))?;
            let (exit, enter) = (self.jump(Some(false)), self.jump(None));
            self.optional(b"0").and_then(|()| self.expect(")"))?;
            self.ops.extend([Op::Pop, Op::Jump(None, test)]);
            self.land(enter);
            self.loop_body(enter + 1, exit)?;
        } else if self.take("break") {
            let jump = self.jump(None);
            self.loops
                .last_mut()
                .ok_or("Break outside a for/while")?
                .1
                .push(jump);
        } else if self.take("continue") {
            self.ops.push(Op::Jump(
                None,
                self.loops.last().ok_or("Continue outside a for")?.0,
            ));
        } else if self.take("return") {
            self.optional(b"0").map(|()| self.ops.push(Op::Return))?;
        } else if self.token == b"halt" || self.token == b"quit" {
            self.quit |= self.advance() == b"quit";
            self.ops.push(Op::Halt);
        } else if self.take("print") {
            while (self.text(true)
                || self
                    .expression(0)
                    .map(|_| self.ops.push(Op::Print { newline: false }))
                    .map(|()| true)?)
                && self.take(",")
            {}
        } else if !self.text(false) {
            self.expression(0).map(|assigns| {
                self.ops.push(if assigns {
                    Op::Pop
                } else {
                    Op::Print { newline: true }
                })
            })?;
        }
        Ok(())
    }

    fn names(&mut self, names: &mut Vec<Name<'a>>) -> Parsed {
        while let Ok(text) = self.word() {
            names.push(Name {
                text,
                is_array: self.take("[") && self.expect("]").map(|()| true)?,
            });
            self.take(",");
        }
        Ok(())
    }

    fn definition(&mut self) -> Parsed {
        if self.token == b"void" {
            return Err("a void function is not supported");
        }
        let (name, skip, mut locals) = (self.word()?, self.jump(None), Vec::new());
        self.expect("(")
            .and_then(|()| self.names(&mut locals))
            .and_then(|()| self.expect(")"))?;
        let parameters = locals.len();
        if locals.iter().any(|name| name.is_array) {
            return Err("an array as a parameter is not supported");
        }
        while self.take("\n") {}
        self.expect("{")?;
        while self.take("\n") {}
        if self.take("auto") {
            self.names(&mut locals)?;
        }
        self.block()?;
        self.ops.extend([Op::Number(b"0"), Op::Return]);
        self.land(skip);
        self.functions.insert(
            name,
            Function {
                start: skip + 1,
                parameters,
                locals,
            },
        );
        Ok(())
    }

    /// Compiles the statements of one line, and leaves its newline as the current token.
    pub fn line(&mut self) -> Parsed {
        self.loops.clear();
        while !matches!(self.token, b"" | b"\n") {
            if self.take("define") {
                self.definition()?;
            } else if !self.take(";") {
                self.statement()?;
                matches!(self.token, b"" | b"\n" | b";")
                    .then_some(())
                    .ok_or("syntax error")?;
            }
        }
        Ok(())
    }

    pub fn next_line(&mut self) {
        while !matches!(self.advance(), b"" | b"\n") {}
    }
}
