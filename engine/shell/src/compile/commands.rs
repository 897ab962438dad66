//! Compiles commands.

use super::{Compiler, Tildes};
use crate::code::{
    Arm, Check, Code, Form, Label, Op, Orderings, PatternWord, Pipeline, Switch, Test, Word,
};
use crate::options::Opt;
use std::rc::Rc;
use tellin_syntax::tree::{CaseEnd, CommandKind, Connector};
use tellin_syntax::{printer, tree};

/// From this many arms on, a `case` outside a loop leaves each to be compiled when it runs.
const MANY_ARMS: usize = 12;

impl Compiler<'_> {
    pub(super) fn list(&mut self, list: &tree::List) {
        for chain in &list.0 {
            if !chain.background {
                self.chain(chain);
                continue;
            }
            let first = &chain.first;
            let is_plain = chain.rest.is_empty() && !first.negated && first.timed.is_none();
            let stages = if is_plain {
                self.stages(first)
            } else {
                [self.compound_stage(|inner| inner.chain(chain))].into()
            };
            self.line = first.stages.first().map_or(self.line, |stage| stage.line);
            self.emit(Op::Background(Box::new(Pipeline {
                stages,
                source: printer::chain(chain).into(),
            })));
        }
    }

    fn chain(&mut self, chain: &tree::Chain) {
        self.unchecked_if(!chain.rest.is_empty(), |compiler| {
            compiler.pipeline(&chain.first)
        });
        for (index, (connector, pipeline)) in chain.rest.iter().enumerate() {
            let skip = self.emit(if *connector == Connector::And {
                Op::JumpIfFailed(0)
            } else {
                Op::JumpIfSucceeded(0)
            });
            self.unchecked_if(index + 1 < chain.rest.len(), |compiler| {
                compiler.pipeline(pipeline)
            });
            self.land(skip);
        }
    }

    fn stages(&self, pipeline: &tree::Pipeline) -> Box<[Rc<Code>]> {
        pipeline
            .stages
            .iter()
            .map(|stage| self.stage(stage))
            .collect()
    }

    fn stage(&self, command: &Rc<tree::Command>) -> Rc<Code> {
        match &command.kind {
            CommandKind::Simple { .. } => self.apart(|inner| inner.command(command)),
            CommandKind::Subshell(body) => self.apart(|inner| {
                (inner.code.form, inner.line) = (Form::Subshell, command.line);
                inner.redirected(command, |inner| inner.list(body));
            }),
            _ => self.compound_stage(|inner| inner.command(command)),
        }
    }

    fn compound_stage(&self, compile: impl FnOnce(&mut Self)) -> Rc<Code> {
        self.apart(|inner| {
            inner.code.form = Form::Compound;
            compile(inner);
        })
    }

    fn pipeline(&mut self, pipeline: &tree::Pipeline) {
        if let Some(timing) = pipeline.timed {
            self.emit(Op::Time(timing));
        }
        if pipeline.negated {
            self.negated(pipeline);
        } else {
            self.commands_of(pipeline);
        }
        if pipeline.timed.is_some() {
            self.emit(Op::Leave);
        }
    }

    fn negated(&mut self, pipeline: &tree::Pipeline) {
        use CommandKind::*;
        let is_one_instruction = |command: &tree::Command| {
            matches!(
                command.kind,
                Simple { .. } | Subshell(_) | Arithmetic(_) | Test(_)
            )
        };
        if !self.checked {
            self.commands_of(pipeline);
        } else if matches!(&pipeline.stages[..], [only] if !is_one_instruction(only)) {
            self.emit(Op::Negation);
            self.commands_of(pipeline);
            self.emit(Op::Leave);
        } else {
            let start = self.here();
            self.commands_of(pipeline);
            self.code.instructions[start..]
                .iter_mut()
                .for_each(|instruction| instruction.check = Check::Negated);
        }
        self.emit(Op::Negate);
    }

    fn commands_of(&mut self, pipeline: &tree::Pipeline) {
        match &pipeline.stages[..] {
            [] => _ = self.emit(Op::Succeed),
            [command] => self.command(command),
            [.., last] => {
                let compiled = Pipeline {
                    stages: self.stages(pipeline),
                    source: printer::pipeline(pipeline).into(),
                };
                self.line = last.line;
                self.emit(Op::Pipeline(Box::new(compiled)));
            }
        }
    }

    pub(super) fn command(&mut self, command: &Rc<tree::Command>) {
        self.line = command.line;
        match &command.kind {
            CommandKind::Simple { words, assignments } => {
                let op = if self.shell.options().has(Opt::KEYWORD) {
                    let (assignments, words): (Vec<_>, Vec<_>) = words
                        .iter()
                        .cloned()
                        .partition(tellin_syntax::Assignment::is_one);
                    self.simple(&assignments, &words, &command.redirects)
                } else {
                    self.simple(
                        &words[..*assignments],
                        &words[*assignments..],
                        &command.redirects,
                    )
                };
                self.emit_for(command, op);
            }
            CommandKind::Subshell(body) => {
                let code = self.apart(|inner| inner.redirected(command, |inner| inner.list(body)));
                self.emit_for(command, Op::Subshell(code));
            }
            _ => self.redirected(command, |compiler| compiler.compound(command)),
        }
    }

    fn redirected(&mut self, command: &tree::Command, body: impl FnOnce(&mut Self)) {
        if command.redirects.is_empty() {
            return body(self);
        }
        let redirects = self.redirects(&command.redirects);
        let start = self.emit(Op::Redirect { redirects, end: 0 });
        body(self);
        self.emit(Op::Leave);
        self.land(start);
    }

    fn compound(&mut self, command: &Rc<tree::Command>) {
        match &command.kind {
            CommandKind::Simple { .. } | CommandKind::Subshell(_) => self.command(command),
            CommandKind::Group(body) => self.list(body),
            CommandKind::If {
                branches,
                otherwise,
            } => self.branches(branches, otherwise.as_ref()),
            CommandKind::While {
                until,
                condition,
                body,
            } => {
                let start = self.emit(Op::Loop {
                    next: self.here() + 1,
                    end: 0,
                    test: 0,
                });
                self.unchecked_if(true, |compiler| compiler.list(condition));
                let exit = self.emit(if *until {
                    Op::JumpIfSucceeded(0)
                } else {
                    Op::JumpIfFailed(0)
                });
                self.code.instructions[start].op = Op::Loop {
                    next: start + 1,
                    end: 0,
                    test: exit,
                };
                self.finish_loop(body, start + 1, &[start, exit]);
            }
            CommandKind::For {
                select,
                name,
                words,
                body,
            } => self.for_loop(command, *select, name, words.as_deref(), body),
            CommandKind::ArithmeticFor { clauses, body } => {
                self.arithmetic_loop(command, clauses, body)
            }
            CommandKind::Case { subject, arms } => self.case(command, subject, arms),
            CommandKind::Arithmetic(expression) => {
                let op = Op::Arithmetic(Box::new(self.arithmetic(expression.parts())));
                self.emit_for(command, op);
            }
            CommandKind::Test(test) => {
                let op = Op::Test(Box::new(self.test(test)));
                self.emit_for(command, op);
            }
            CommandKind::Function { name, body } => {
                _ = self.emit(Op::Define(Box::new(name.clone()), body.clone()))
            }
            CommandKind::Coprocess { name, body } => {
                let stages = [self.stage(body)].into();
                let pipeline = Pipeline {
                    stages,
                    source: printer::command(command).into(),
                };
                self.emit(Op::Coprocess(name[..].into(), Box::new(pipeline)));
            }
        }
    }

    fn branches(&mut self, branches: &[(tree::List, tree::List)], otherwise: Option<&tree::List>) {
        let mut exits = Vec::new();
        for (condition, body) in branches {
            self.unchecked_if(true, |compiler| compiler.list(condition));
            let skip = self.emit(Op::JumpIfFailed(0));
            self.list(body);
            exits.push(self.emit(Op::Jump(0)));
            self.land(skip);
        }
        self.list_or_success(otherwise);
        exits.into_iter().for_each(|exit| self.land(exit));
    }

    fn list_or_success(&mut self, list: Option<&tree::List>) {
        match list.filter(|list| !list.0.is_empty()) {
            Some(list) => self.list(list),
            None => _ = self.emit(Op::Succeed),
        }
    }

    fn finish_loop(&mut self, body: &tree::List, next: Label, exits: &[Label]) {
        let was_in_loop = std::mem::replace(&mut self.is_in_loop, true);
        self.list(body);
        self.is_in_loop = was_in_loop;
        self.emit(Op::Repeat(next));
        exits.iter().for_each(|&exit| self.land(exit));
        self.emit(Op::Leave);
    }

    fn for_loop(
        &mut self,
        command: &Rc<tree::Command>,
        select: bool,
        name: &[u8],
        words: Option<&[tree::Word]>,
        body: &tree::List,
    ) {
        let words = match words {
            Some(words) => words.iter().map(|word| self.argument(word)).collect(),
            None => [self.all_positionals()].into(),
        };
        let variable = self.shell.symbols().intern(name);
        let start = self.emit(Op::Loop {
            next: self.here() + 2,
            end: 0,
            test: 0,
        });
        let items = self.emit(Op::Items {
            name: Box::new(name.into()),
            words,
            end: 0,
        });
        let next = if select {
            Op::NextChoice { variable, end: 0 }
        } else {
            Op::NextItem { variable, end: 0 }
        };
        let next = self.emit_for(command, next);
        self.finish_loop(body, next, &[start, items, next]);
    }

    fn arithmetic_loop(
        &mut self,
        command: &Rc<tree::Command>,
        clauses: &[tree::Word; 3],
        body: &tree::List,
    ) {
        let clause = |compiler: &mut Self, index: usize| {
            let is_blank = clauses[index].source().trim_ascii().is_empty();
            let one = [tree::Part::Literal("1".into())];
            let expression = Box::new(compiler.arithmetic(if is_blank {
                &one
            } else {
                clauses[index].parts()
            }));
            let word = if is_blank {
                tree::Word::new(one.into(), b"1")
            } else {
                clauses[index].clone()
            };
            let shown = tree::Command {
                kind: CommandKind::Arithmetic(word),
                redirects: Vec::new(),
                line: command.line,
            };
            compiler.emit_for(
                &Rc::new(shown),
                Op::Clause {
                    expression,
                    is_condition: index == 1,
                    end: 0,
                },
            )
        };
        let start = self.emit(Op::Loop {
            next: self.here() + 3,
            end: 0,
            test: 0,
        });
        let first = clause(self, 0);
        self.emit(Op::Jump(self.here() + 2));
        let (step, condition) = (clause(self, 2), clause(self, 1));
        self.finish_loop(body, step, &[start, first, step, condition]);
    }

    fn case(&mut self, command: &Rc<tree::Command>, subject: &tree::Word, arms: &[tree::CaseArm]) {
        let subject = self.word(subject.parts(), Tildes::Leading);
        let patterns: Vec<Box<[PatternWord]>> = arms
            .iter()
            .map(|arm| {
                arm.patterns
                    .iter()
                    .map(|pattern| self.pattern(pattern.parts()))
                    .collect()
            })
            .collect();
        if arms.iter().all(|arm| arm.end != CaseEnd::Retest)
            && patterns.iter().flatten().all(|pattern| !pattern.word.waits)
        {
            return self.switch(command, subject, arms, patterns);
        }
        let start = self.emit_for(
            command,
            Op::Case {
                subject: Box::new(subject),
                end: 0,
            },
        );
        if arms.iter().any(|arm| arm.end == CaseEnd::Retest) {
            self.emit(Op::Succeed);
        }
        let (mut exits, mut fall_through) = (Vec::new(), None);
        for (arm, patterns) in arms.iter().zip(patterns) {
            let test = self.emit(Op::Match {
                patterns,
                otherwise: 0,
            });
            if let Some(jump) = fall_through.take() {
                self.land(jump);
            }
            self.list_or_success(Some(&arm.body));
            match arm.end {
                CaseEnd::Break => exits.push(self.emit(Op::Jump(0))),
                CaseEnd::FallThrough => fall_through = Some(self.emit(Op::Jump(0))),
                CaseEnd::Retest => {}
            }
            self.land(test);
        }
        if arms.iter().all(|arm| arm.end != CaseEnd::Retest) {
            self.emit(Op::Succeed);
        }
        exits
            .into_iter()
            .chain(fall_through)
            .for_each(|exit| self.land(exit));
        self.emit(Op::Leave);
        self.land(start);
    }

    fn switch(
        &mut self,
        command: &Rc<tree::Command>,
        subject: Word,
        arms: &[tree::CaseArm],
        patterns: Vec<Box<[PatternWord]>>,
    ) {
        let start = self.emit_for(command, Op::Succeed);
        let mut entries = Vec::with_capacity(patterns.iter().map(|patterns| patterns.len()).sum());
        let mut exits = Vec::new();
        for (index, (arm, patterns)) in arms.iter().zip(patterns).enumerate() {
            entries.extend(patterns.into_iter().map(|pattern| (pattern, self.here())));
            if arms.len() < MANY_ARMS || self.is_in_loop || arm.body.0.is_empty() {
                self.list_or_success(Some(&arm.body));
            } else {
                self.emit(Op::Arm(Arm {
                    case: command.clone(),
                    index,
                    code: Default::default(),
                }));
            }
            if arm.end == CaseEnd::Break || index + 1 == arms.len() {
                exits.push(self.emit(Op::Jump(0)));
            }
        }
        let otherwise = self.emit(Op::Succeed);
        exits.into_iter().for_each(|exit| self.land(exit));
        let op = Op::Switch(Box::new(Switch {
            subject,
            arms: entries.into(),
            otherwise,
            end: self.here(),
        }));
        let instruction = &mut self.code.instructions[start];
        (instruction.waits, instruction.op) = (op.waits(), op);
    }

    fn test(&mut self, test: &tree::Test) -> Test {
        match test {
            tree::Test::Any(tests) => Test::Any(tests.iter().map(|test| self.test(test)).collect()),
            tree::Test::All(tests) => Test::All(tests.iter().map(|test| self.test(test)).collect()),
            tree::Test::Not(inner) => Test::Not(Box::new(self.test(inner))),
            tree::Test::Group(inner) => self.test(inner),
            tree::Test::Unary(b'v', operand)
                if let Some(reference) = self.element_reference(operand) =>
            {
                Test::Unary(b'v', reference)
            }
            tree::Test::Unary(letter, operand) => {
                Test::Unary(*letter, self.word(operand.parts(), Tildes::Leading))
            }
            tree::Test::Binary(left, operator, right) => {
                let subject = self.word(left.parts(), Tildes::Leading);
                match *operator {
                    "=~" => Test::Regex {
                        subject,
                        regex: self.pattern(right.parts()),
                    },
                    "==" | "=" | "!=" => Test::Pattern {
                        subject,
                        operator,
                        pattern: self.pattern(right.parts()),
                    },
                    _ => Test::Binary(
                        subject,
                        (operator, Orderings::of(operator.as_bytes())),
                        self.word(right.parts(), Tildes::Leading),
                    ),
                }
            }
        }
    }
}
