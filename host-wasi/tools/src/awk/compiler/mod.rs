//! Turns the tree into instructions.

mod expressions;
mod key_types;

use super::code::{Address, Op, Phase, Place, Program, slot};
use super::parser::Parsed;
use super::tree::{Block, Comparison, Dialect, Expr, Function, Rule, Stmt, Tree};
use super::value::{Map, Value};

/// Jumps hold labels until the end, when each is replaced by its address.
type Label = Address;

/// Labels that every program has.
const READ_RECORD: Label = 0;
const END_OF_FILE: Label = 1;
const END_RULES: Label = 2;

struct Compiler<'a> {
    tree: &'a Tree,
    program: Program,
    labels: Vec<Address>,
    line: u32,
    /// Where `break` and `continue` go. A switch has only the former.
    loops: Vec<(Label, Option<Label>)>,
    function: Option<usize>,
    section: Section,
    uses: key_types::Uses,
    watched: Vec<String>,
}

/// What is being compiled.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Section {
    BeginOrEnd,
    BeginFile,
    EndFile,
    Rules,
    Function,
}

/// `BEGINFILE` and `ENDFILE` are functions of these names, since `getline` runs them too. The former returns true to pass
/// over its file.
const FILE_RULES: [&str; 2] = ["@BEGINFILE", "@ENDFILE"];

pub fn compile(tree: &Tree) -> Parsed<Program> {
    let first = compile_watching(tree, Vec::new())?;
    let watched = first.uses.watched();
    if watched.is_empty() {
        return Ok(first.program);
    }
    Ok(compile_watching(tree, watched)?.program)
}

fn compile_watching(tree: &Tree, watched: Vec<String>) -> Parsed<Compiler<'_>> {
    let is_hidden = |index| tree.dialect != Dialect::Gnu && slot::GNU.contains(&index);
    let names = slot::NAMES.split(' ').zip(0..).map(|(name, index)| {
        if is_hidden(index) {
            format!("@{name}")
        } else {
            name.into()
        }
    });
    let program = Program {
        ops: Vec::new(),
        lines: Vec::new(),
        constants: Vec::new(),
        patterns: Vec::new(),
        functions: Map::default(),
        globals: names.map(|name| (name, ())).collect(),
        dialect: tree.dialect,
        has_file_rules: !tree.begin_file.is_empty() || !tree.end_file.is_empty(),
        warnings: tree.warnings.clone(),
    };
    let (labels, section) = (vec![0; 3], Section::BeginOrEnd);
    let mut compiler = Compiler {
        tree,
        program,
        labels,
        line: 1,
        loops: Vec::new(),
        function: None,
        section,
        uses: key_types::Uses::default(),
        watched,
    };
    compiler.whole().map(|()| compiler)
}

impl Compiler<'_> {
    fn emit(&mut self, op: Op) {
        self.program.ops.push(op);
        self.program.lines.push(self.line);
    }

    fn label(&mut self) -> Label {
        self.labels.push(0);
        self.labels.len() as Label - 1
    }

    fn mark(&mut self, label: Label) {
        self.labels[label as usize] = self.program.ops.len() as Address;
    }

    fn constant(&mut self, value: Value) {
        self.program.constants.push(value);
        self.emit(Op::Constant(self.program.constants.len() as u32 - 1));
    }

    fn refuse<T>(&self, problem: String) -> Parsed<T> {
        Err((self.line, format!("error: {problem}")))
    }

    fn declare(&mut self, function: &Function) -> Parsed<()> {
        let Function {
            line,
            name,
            parameters,
            ..
        } = function;
        self.line = *line;
        let is_special = |name: &String| self.program.globals.contains_key(name);
        for (index, parameter) in parameters.iter().enumerate() {
            let problem = match parameter {
                _ if parameter == name => "cannot use function name as parameter name".into(),
                _ if is_special(parameter) => {
                    format!("cannot use special variable `{parameter}' as a function parameter")
                }
                _ if parameters[..index].contains(parameter) => {
                    format!("parameter `{parameter}' is repeated")
                }
                _ => continue,
            };
            return self.refuse(format!("function `{name}': {problem}"));
        }
        if is_special(name)
            || self
                .program
                .functions
                .insert(name.clone(), (0, parameters.len() as u32))
                .is_some()
        {
            return self.refuse(format!("function name `{name}' previously defined"));
        }
        Ok(())
    }

    fn function_body(&mut self, index: usize, section: Section, body: &Block) -> Parsed<()> {
        (self.program.functions[index].0, self.section) =
            (self.program.ops.len() as Address, section);
        self.block(body)?;
        self.constant(Value::Blank);
        self.emit(Op::Return);
        Ok(())
    }

    fn whole(&mut self) -> Parsed<()> {
        let tree = self.tree;
        tree.functions
            .iter()
            .try_for_each(|function| self.declare(function))?;
        self.program
            .functions
            .extend(FILE_RULES.map(|name| (name.into(), (0, 0))));
        self.block(&tree.begin)?;
        if tree.reads_input {
            self.main_loop()?;
        }
        self.mark(END_RULES);
        self.section = Section::BeginOrEnd;
        self.emit(Op::Enter(Phase::End));
        self.block(&tree.end)?;
        self.emit(Op::Halt);
        self.function_body(tree.functions.len(), Section::BeginFile, &tree.begin_file)?;
        self.function_body(tree.functions.len() + 1, Section::EndFile, &tree.end_file)?;
        for (index, function) in tree.functions.iter().enumerate() {
            self.function = Some(index);
            self.function_body(index, Section::Function, &function.body)?;
        }
        for op in &mut self.program.ops {
            if let Op::Jump(to)
            | Op::JumpIf(_, to)
            | Op::CompareJump(_, _, to)
            | Op::NextKey(to)
            | Op::OpenInput(to)
            | Op::ReadRecord(to)
            | Op::Unwind(to)
            | Op::Exit(to) = op
            {
                *to = self.labels[*to as usize];
            }
        }
        Ok(())
    }

    /// Ends any current file, and opens the next or else jumps.
    fn change_file(&mut self, none_left: Label) {
        let (again, closing, begin_file) =
            (self.label(), self.label(), self.tree.functions.len() as u32);
        self.mark(again);
        self.emit(Op::HasInput);
        self.emit(Op::JumpIf(false, closing));
        self.emit(Op::Call {
            function: begin_file + 1,
            given: 0,
        });
        self.emit(Op::Pop);
        self.mark(closing);
        self.emit(Op::CloseInput);
        self.emit(Op::OpenInput(none_left));
        if !self.tree.begin_file.is_empty() {
            self.emit(Op::Number(0.0));
            self.constant(Value::text(b""));
            self.emit(Op::Store {
                place: Place::Field,
                keep: false,
            });
            self.emit(Op::Call {
                function: begin_file,
                given: 0,
            });
            self.emit(Op::JumpIf(true, again));
        }
    }

    fn main_loop(&mut self) -> Parsed<()> {
        self.section = Section::Rules;
        self.emit(Op::Enter(Phase::Records));
        self.mark(READ_RECORD);
        self.emit(Op::ReadRecord(END_OF_FILE));
        self.tree
            .rules
            .iter()
            .try_for_each(|rule| self.rule(rule))?;
        self.emit(Op::Jump(READ_RECORD));
        self.mark(END_OF_FILE);
        self.change_file(END_RULES);
        self.emit(Op::Jump(READ_RECORD));
        Ok(())
    }

    fn rule(&mut self, rule: &Rule) -> Parsed<()> {
        let skip = self.label();
        self.line = rule.line;
        match (&rule.pattern, &rule.range_end) {
            (Some(first), Some(last)) => {
                let place =
                    Place::Global(self.program.globals.insert_full(format!("{skip}"), ()).0 as u32);
                let inside = self.label();
                self.emit(Op::Load(place));
                self.emit(Op::JumpIf(true, inside));
                self.jump_if(false, first, skip)?;
                self.mark(inside);
                self.value(last)?;
                self.emit(Op::Not);
                self.emit(Op::Store { place, keep: false });
            }
            (Some(pattern), None) => self.jump_if(false, pattern, skip)?,
            (None, _) => {}
        }
        self.block(&rule.action)?;
        self.mark(skip);
        Ok(())
    }

    fn block(&mut self, block: &Block) -> Parsed<()> {
        block.iter().try_for_each(|(line, statement)| {
            self.line = *line;
            self.statement(statement)
        })
    }

    fn loop_body(&mut self, body: &Block, exits: (Label, Option<Label>)) -> Parsed<()> {
        self.loops.push(exits);
        self.block(body)?;
        self.loops.pop();
        Ok(())
    }

    fn statement(&mut self, statement: &Stmt) -> Parsed<()> {
        let end = self.label();
        match statement {
            Stmt::Expr(expr) => self.effect(expr)?,
            Stmt::Block(block) => self.block(block)?,
            Stmt::Print {
                formatted: true,
                values,
                ..
            } if values.is_empty() => {
                self.constant(Value::text(b"printf: no arguments"));
                self.emit(Op::Refuse);
            }
            Stmt::Print {
                formatted,
                values,
                to,
            } => {
                values.iter().try_for_each(|value| self.value(value))?;
                if values.is_empty() {
                    self.emit(Op::LoadField(0));
                }
                to.iter().try_for_each(|(_, name)| self.value(name))?;
                let (count, to) = (
                    values.len().max(1) as u32,
                    to.as_ref().map(|(redirect, _)| *redirect),
                );
                self.emit(Op::Print {
                    formatted: *formatted,
                    count,
                    to,
                });
            }
            Stmt::If(branches, otherwise) => {
                for (index, (condition, body)) in branches.iter().enumerate() {
                    let next = self.label();
                    self.jump_if(false, condition, next)?;
                    self.block(body)?;
                    if index + 1 < branches.len() || !otherwise.is_empty() {
                        self.emit(Op::Jump(end));
                    }
                    self.mark(next);
                }
                self.block(otherwise)?;
            }
            Stmt::Loop {
                test_first,
                condition,
                step,
                body,
            } => {
                let (start, again, test) = (self.label(), self.label(), self.label());
                if *test_first {
                    self.emit(Op::Jump(test));
                }
                self.mark(start);
                self.loop_body(body, (end, Some(again)))?;
                self.mark(again);
                self.block(step)?;
                self.mark(test);
                self.jump_if(
                    true,
                    condition.as_ref().unwrap_or(&Expr::Number(1.0)),
                    start,
                )?;
            }
            Stmt::ForIn { key, array, body } => {
                let (again, done) = (self.label(), self.label());
                self.array(array)?;
                self.emit(Op::StartKeys);
                self.mark(again);
                self.emit(Op::NextKey(done));
                self.store_top(key)?;
                self.loop_body(body, (done, Some(again)))?;
                self.emit(Op::Jump(again));
                self.mark(done);
                self.emit(Op::EndKeys);
            }
            Stmt::Switch(subject, cases) => self.switch(subject, cases, end)?,
            Stmt::Break => match self.loops.last() {
                Some(&(exit, _)) => self.emit(Op::Jump(exit)),
                None => {
                    return self.refuse("`break' is not allowed outside a loop or switch".into());
                }
            },
            Stmt::Continue => match self.loops.iter().rev().find_map(|(_, again)| *again) {
                Some(again) => self.emit(Op::Jump(again)),
                None => return self.refuse("`continue' is not allowed outside a loop".into()),
            },
            Stmt::Next | Stmt::NextFile
                if matches!(self.section, Section::BeginOrEnd | Section::EndFile) =>
            {
                return self
                    .refuse("`next' or `nextfile' used in BEGIN, END or ENDFILE action".into());
            }
            Stmt::Next if self.section == Section::BeginFile => {
                return self.refuse("`next' used in BEGINFILE action".into());
            }
            Stmt::NextFile if self.section == Section::BeginFile => {
                self.emit(Op::Number(1.0));
                self.emit(Op::Return);
            }
            Stmt::Next => self.emit(Op::Unwind(READ_RECORD)),
            Stmt::NextFile => self.emit(Op::Unwind(END_OF_FILE)),
            Stmt::Exit(status) => {
                if let Some(status) = status {
                    self.value(status)?;
                    self.emit(Op::SetStatus);
                }
                self.emit(Op::Exit(END_RULES));
            }
            Stmt::Return(_) if self.function.is_none() => {
                return self.refuse("`return' used outside function context".into());
            }
            Stmt::Return(result) => {
                match result {
                    Some(result) => self.value(result)?,
                    None => self.constant(Value::Blank),
                }
                self.emit(Op::Return);
            }
            Stmt::Delete(element @ Expr::Element(..)) => {
                self.place(element).map(|_| self.emit(Op::Delete))?
            }
            Stmt::Delete(array) => self.array(array).map(|()| self.emit(Op::Clear))?,
        }
        self.mark(end);
        Ok(())
    }

    fn switch(
        &mut self,
        subject: &Expr,
        cases: &[(Option<Expr>, Block)],
        end: Label,
    ) -> Parsed<()> {
        let bodies: Vec<Label> = cases.iter().map(|_| self.label()).collect();
        let mut fallback = end;
        self.value(subject)?;
        for ((label, _), &body) in cases.iter().zip(&bodies) {
            let Some(label) = label else {
                fallback = body;
                continue;
            };
            let next = self.label();
            self.emit(Op::Copy);
            self.pattern(label)?;
            self.emit(if matches!(label, Expr::Regex(_)) {
                Op::Matches
            } else {
                Op::Compare(Comparison::Equal)
            });
            self.emit(Op::JumpIf(false, next));
            self.emit(Op::Pop);
            self.emit(Op::Jump(body));
            self.mark(next);
        }
        self.emit(Op::Pop);
        self.emit(Op::Jump(fallback));
        for ((_, block), body) in cases.iter().zip(bodies) {
            self.mark(body);
            self.loop_body(block, (end, None))?;
        }
        Ok(())
    }
}
