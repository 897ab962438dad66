use super::{Compiler, Label, Section};
use crate::awk::code::{Builtin, Op, Place};
use crate::awk::parser::Parsed;
use crate::awk::tree::{Arithmetic, Dialect, Expr, Redirect};
use crate::awk::value::Value;

impl Compiler<'_> {
    fn variable(&mut self, name: &str) -> Parsed<Place> {
        let parameters = self.function.map_or(&[][..], |function| {
            &self.tree.functions[function].parameters
        });
        match parameters.iter().position(|parameter| parameter == name) {
            Some(index) => Ok(Place::Local(index as u32)),
            None if matches!(name, "SYMTAB" | "FUNCTAB") && self.tree.dialect == Dialect::Gnu => {
                Err((self.line, format!("fatal: {name} is not supported")))
            }
            None if self.program.functions.contains_key(name) => self.refuse(format!(
                "function `{name}' called with space between name and `(', or used as a variable"
            )),
            None => Ok(Place::global(
                self.program.globals.insert_full(name.into(), ()).0 as u32,
            )),
        }
    }

    fn subscript(&mut self, parts: &[Expr]) -> Parsed<()> {
        parts.iter().try_for_each(|part| self.value(part))?;
        match parts {
            [only] => self.used_as_subscript(only),
            _ => self.emit(Op::Subscript(parts.len() as u32)),
        }
        Ok(())
    }

    /// Pushes the place's operands.
    pub(super) fn place(&mut self, expr: &Expr) -> Parsed<Place> {
        match expr {
            Expr::Variable(name) => self.variable(name),
            Expr::Field(number) => self.value(number).map(|()| Place::Field),
            Expr::Element(array, parts) => self
                .array(array)
                .and_then(|()| self.subscript(parts))
                .map(|()| Place::Element),
            _ => self.refuse("only a variable, a field or an element can be assigned".into()),
        }
    }

    pub(super) fn array(&mut self, expr: &Expr) -> Parsed<()> {
        let place = if expr.is_assignable() {
            self.place(expr)?
        } else {
            Place::Field
        };
        if let Place::Field | Place::Special(_) = place {
            return Err((
                self.line,
                "fatal: attempt to use a scalar as an array".into(),
            ));
        }
        self.emit(Op::LoadArray(place));
        Ok(())
    }

    /// Pushes the place's operands under the value that is on top.
    fn place_under_top(&mut self, target: &Expr) -> Parsed<Place> {
        let place = self.place(target)?;
        if place.operands() > 0 {
            self.emit(Op::Lift(place.operands() as u32));
        }
        Ok(place)
    }

    /// Moves the top of the stack into `target`.
    pub(super) fn store_top(&mut self, target: &Expr) -> Parsed<()> {
        self.place_under_top(target)
            .map(|place| self.emit(Op::Store { place, keep: false }))
    }

    fn regex(&mut self, source: &[u8]) -> u32 {
        self.program.patterns.push(source.to_vec());
        self.program.patterns.len() as u32 - 1
    }

    /// A value, where `/.../` stands for itself and not for a test of the record.
    pub(super) fn pattern(&mut self, expr: &Expr) -> Parsed<()> {
        let Expr::Regex(source) = expr else {
            return self.value(expr);
        };
        let index = self.regex(source);
        self.constant(Value::Regex(index));
        Ok(())
    }

    fn value_or_array(&mut self, expr: &Expr) -> Parsed<()> {
        if expr.is_assignable() {
            self.place(expr).map(|place| self.emit(Op::LoadAny(place)))
        } else {
            self.value(expr)
        }
    }

    /// Jumps if the truth of `expr` is `wanted`.
    pub(super) fn jump_if(&mut self, wanted: bool, expr: &Expr, to: Label) -> Parsed<()> {
        match expr {
            Expr::Group(inner) if inner.len() == 1 => self.jump_if(wanted, &inner[0], to)?,
            Expr::Not(inner) => self.jump_if(!wanted, inner, to)?,
            Expr::Logical(any, terms) => {
                let settled = if *any == wanted { to } else { self.label() };
                terms
                    .iter()
                    .try_for_each(|term| self.jump_if(*any, term, settled))?;
                if *any != wanted {
                    self.emit(Op::Jump(to));
                    self.mark(settled);
                }
            }
            Expr::Compare(comparison, left, right) => {
                self.tested(left)?;
                self.tested(right)?;
                self.emit(Op::CompareJump(*comparison, wanted, to));
            }
            _ => self
                .tested(expr)
                .map(|()| self.emit(Op::JumpIf(wanted, to)))?,
        }
        Ok(())
    }

    /// Evaluates `expr` and drops the result.
    pub(super) fn effect(&mut self, expr: &Expr) -> Parsed<()> {
        if let Expr::Assign(target, None, value) = expr
            && let (Expr::Variable(name), Expr::Concat(parts)) = (&**target, &**value)
            && matches!(&parts[0], Expr::Variable(first) if first == name)
            && let place @ (Place::Global(_) | Place::Local(_)) = self.variable(name)?
        {
            parts.iter().try_for_each(|part| self.value(part))?;
            self.emit(Op::Append(place, parts.len() as u32));
            return Ok(());
        }
        self.value(expr)?;
        match self
            .program
            .ops
            .last_mut()
            .filter(|_| matches!(expr, Expr::Assign(..) | Expr::Postfix(..)))
        {
            Some(Op::Store { keep, .. } | Op::Update { keep, .. } | Op::Step { keep, .. }) => {
                *keep = false
            }
            _ => self.emit(Op::Pop),
        }
        Ok(())
    }

    fn choose(&mut self, condition: &Expr, chosen: &Expr, other: &Expr) -> Parsed<()> {
        let (otherwise, end) = (self.label(), self.label());
        self.jump_if(false, condition, otherwise)?;
        self.value(chosen)?;
        self.emit(Op::Jump(end));
        self.mark(otherwise);
        self.value(other).map(|()| self.mark(end))
    }

    /// A value that counts as a number if it looks like one.
    fn tested(&mut self, expr: &Expr) -> Parsed<()> {
        self.value(expr).map(|()| self.used_as_number(expr))
    }

    /// A value that only counts as a number.
    fn operand(&mut self, expr: &Expr) -> Parsed<()> {
        match expr {
            Expr::Field(number)
                if let Expr::Number(number @ 1.0..1e9) = **number
                    && self.watch_of(expr).is_none() =>
            {
                self.emit(Op::LoadFieldNumber(number as u32));
                self.used_as_number(expr);
                Ok(())
            }
            _ => self.tested(expr),
        }
    }

    pub(super) fn value(&mut self, expr: &Expr) -> Parsed<()> {
        let op = match expr {
            Expr::Number(value) => Op::Number(*value),
            Expr::Text(text) => {
                self.constant(Value::text(text));
                return Ok(());
            }
            Expr::Regex(source) => Op::RecordMatches(self.regex(source)),
            Expr::Field(number) if let Expr::Number(number @ 0.0..1e9) = **number => {
                Op::LoadField(number as u32)
            }
            Expr::Variable(_) | Expr::Field(_) | Expr::Element(..) => Op::Load(self.place(expr)?),
            Expr::Group(inner) if inner.len() == 1 => return self.value(&inner[0]),
            Expr::Group(_) => {
                return self.refuse("a list in parentheses needs `in' after it".into());
            }
            Expr::Assign(target, operator, value) => {
                if matches!(**value, Expr::Field(_) | Expr::Element(..)) && operator.is_none() {
                    self.uses.note_input_to(target);
                }
                // The value comes first, as it may change a subscript.
                let is_watched = self.watch_of(value).is_some();
                if operator.is_some() && !is_watched {
                    self.operand(value)
                } else {
                    self.value(value)
                }?;
                let place = self.place_under_top(target)?;
                if operator.is_some() && is_watched {
                    self.used_as_number(value);
                }
                operator.map_or(Op::Store { place, keep: true }, |operator| Op::Update {
                    place,
                    operator,
                    keep: true,
                })
            }
            Expr::Postfix(target, by) => Op::Step {
                place: self.place(target)?,
                by: *by,
                keep: true,
            },
            Expr::Choose(parts) => return self.choose(&parts[0], &parts[1], &parts[2]),
            Expr::Logical(..) => return self.choose(expr, &Expr::Number(1.0), &Expr::Number(0.0)),
            Expr::Not(inner) => self.tested(inner).map(|()| Op::Not)?,
            Expr::In(key, array) => {
                self.subscript(if let Expr::Group(parts) = &**key {
                    parts
                } else {
                    std::slice::from_ref(key)
                })?;
                self.array(array).map(|()| Op::In)?
            }
            Expr::Matches(text, pattern) => self
                .value(text)
                .and_then(|()| self.pattern(pattern))
                .map(|()| Op::Matches)?,
            Expr::Compare(comparison, left, right) => {
                self.tested(left)?;
                self.tested(right).map(|()| Op::Compare(*comparison))?
            }
            Expr::Concat(parts) => {
                parts.iter().try_for_each(|part| self.value(part))?;
                Op::Concat(parts.len() as u32)
            }
            Expr::Chain(first, rest)
                if matches!(**first, Expr::Number(_))
                    && matches!(
                        rest[0],
                        (
                            Arithmetic::Divide | Arithmetic::Remainder,
                            Expr::Number(0.0)
                        )
                    ) =>
            {
                return self.refuse("division by zero attempted".into());
            }
            Expr::Chain(first, rest) => {
                self.operand(first)?;
                for (operator, operand) in rest {
                    match operand {
                        Expr::Number(number) => self.emit(Op::ArithmeticWith(*operator, *number)),
                        _ => self
                            .operand(operand)
                            .map(|()| self.emit(Op::Arithmetic(*operator)))?,
                    }
                }
                return Ok(());
            }
            Expr::Call(name, arguments) => self.call(name, arguments)?,
            Expr::IndirectCall(name, arguments) => {
                self.arguments(arguments)?;
                self.value(name)
                    .map(|()| Op::CallNamed(arguments.len() as u32))?
            }
            Expr::Getline(source, target) => {
                return self.getline(source.as_ref(), target.as_deref());
            }
        };
        self.emit(op);
        Ok(())
    }

    fn getline(
        &mut self,
        source: Option<&(Redirect, Box<Expr>)>,
        target: Option<&Expr>,
    ) -> Parsed<()> {
        let changes_files = source.is_none() && self.program.has_file_rules;
        if source.is_none() && matches!(self.section, Section::BeginFile | Section::EndFile) {
            return Err((
                self.line,
                "error: non-redirected `getline' invalid inside a BEGINFILE or ENDFILE rule".into(),
            ));
        }
        let (again, failed, end) = (self.label(), self.label(), self.label());
        let place = self.place(target.unwrap_or(&Expr::record()))?;
        if let Some(target) = target {
            self.uses.note_input_to(target);
            if place.operands() > 0 {
                self.emit(Op::Create(place));
            }
        }
        source.iter().try_for_each(|(_, name)| self.value(name))?;
        self.mark(again);
        self.emit(Op::Getline(source.map(|(redirect, _)| *redirect)));
        self.emit(Op::JumpIf(false, failed));
        self.emit(Op::Store { place, keep: false });
        self.emit(Op::Number(1.0));
        self.emit(Op::Jump(end));
        self.mark(failed);
        if changes_files {
            let none_left = self.label();
            self.change_file(none_left);
            self.emit(Op::Pop);
            self.emit(Op::Jump(again));
            self.mark(none_left);
        }
        self.emit(Op::PopUnder(place.operands() as u32));
        self.mark(end);
        Ok(())
    }

    fn arguments(&mut self, arguments: &[Expr]) -> Parsed<()> {
        arguments.iter().try_for_each(|argument| match argument {
            Expr::Variable(_) | Expr::Element(..) => self
                .place(argument)
                .map(|place| self.emit(Op::LoadArgument(place))),
            _ => self.value(argument),
        })
    }

    fn call(&mut self, name: &str, arguments: &[Expr]) -> Parsed<Op> {
        let given = arguments.len();
        let Some((builtin, least, kinds)) = Builtin::named(name, self.tree.dialect) else {
            self.arguments(arguments)?;
            let Some((function, _, &(_, parameters))) = self.program.functions.get_full(name)
            else {
                // It is an error only if it runs.
                self.constant(Value::text(name.as_bytes()));
                return Ok(Op::CallNamed(given as u32));
            };
            if given > parameters as usize {
                self.program.warnings.push((
                    self.line,
                    format!("function `{name}' called with more arguments than declared"),
                ));
            }
            return Ok(Op::Call {
                function: function as u32,
                given: given as u32,
            });
        };
        if builtin == Builtin::Index && matches!(arguments.get(1), Some(Expr::Regex(_))) {
            return Err((
                self.line,
                "fatal: index: regexp constant as second argument is not allowed".into(),
            ));
        }
        if given < least || (given > kinds.len() && kinds != b"*") {
            return self.refuse(format!(
                "{given} is invalid as number of arguments for {name}"
            ));
        }
        for (index, argument) in arguments.iter().enumerate() {
            match kinds.get(index) {
                Some(b'a') => self.array(argument)?,
                Some(b'r') => self.pattern(argument)?,
                Some(b'p') => {}
                _ if matches!(
                    builtin,
                    Builtin::Length | Builtin::Isarray | Builtin::Typeof
                ) =>
                {
                    self.value_or_array(argument)?
                }
                _ if builtin == Builtin::Int => self.tested(argument)?,
                _ => self.value(argument)?,
            }
        }
        Ok(match builtin {
            Builtin::Sub | Builtin::Gsub => {
                let place = match arguments.get(2) {
                    // Only the count is of use.
                    Some(constant @ (Expr::Text(_) | Expr::Number(_))) => {
                        let scratch = Expr::Variable("@constant".into());
                        self.value(constant)
                            .and_then(|()| self.store_top(&scratch))?;
                        self.place(&scratch)?
                    }
                    target => self.place(target.unwrap_or(&Expr::record()))?,
                };
                Op::Substitute {
                    place,
                    all: builtin == Builtin::Gsub,
                }
            }
            _ => Op::Builtin(builtin, given as u32),
        })
    }
}
