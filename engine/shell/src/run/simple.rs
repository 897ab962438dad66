//! Simple commands and assignments.

use super::Step;
use super::frames::Mark;
use crate::builtins::{self, Builtin, Entry};
use crate::compile::{Assigned, Assignment, Descriptor, Piece, Redirect, Segment, Simple, Word};
use crate::embedding::Extension;
use crate::flow::{Flow, Result};
use crate::functions::Function;
use crate::options::Opt;
use crate::values::{Scalar, Str, Value};
use crate::variables::{Attributes, Place, ScopeKind, Symbol, Variable};
use crate::{Shell, fail, report};
use std::rc::Rc;
use tellin_os::Task;

/// What a command's name means.
pub enum Resolved {
    Function(Rc<Function>),
    Builtin(&'static Builtin),
    Extension(&'static Extension),
    Program,
}

impl Shell {
    #[inline]
    pub(crate) fn resolve_simple(&self, simple: &Simple, name: &[u8]) -> Resolved {
        match simple.name {
            Some((symbol, builtin)) if self.disabled.is_empty() => {
                match (self.function(symbol), builtin) {
                    (Some(function), None) => Resolved::Function(function.clone()),
                    (None, Some(builtin)) => Resolved::Builtin(builtin),
                    _ => self.resolve(name),
                }
            }
            _ => self.resolve(name),
        }
    }

    pub(crate) fn resolve(&self, name: &[u8]) -> Resolved {
        match (
            self.function_named(name),
            self.resolve_without_functions(name),
        ) {
            (_, Resolved::Builtin(builtin))
                if builtin.is_special() && self.options.has(Opt::POSIX) =>
            {
                Resolved::Builtin(builtin)
            }
            (Some(function), _) => Resolved::Function(function.clone()),
            (None, other) => other,
        }
    }

    pub(crate) fn resolve_without_functions(&self, name: &[u8]) -> Resolved {
        match builtins::find(name).filter(|builtin| !self.disabled.contains(&builtin.name)) {
            Some(builtin) => Resolved::Builtin(builtin),
            None => self
                .extension(name)
                .map_or(Resolved::Program, Resolved::Extension),
        }
    }

    pub(crate) fn extension(&self, name: &[u8]) -> Option<&'static Extension> {
        self.extensions.iter().find(|extension| {
            extension.name.as_bytes() == name && !self.disabled.contains(&extension.name)
        })
    }

    /// Runs a command that has no redirections and no substitutions, as far as that needs no waiting.
    #[inline]
    pub(super) fn run_simple(&mut self, simple: &Simple) -> Result<Step> {
        if let Some(holds) = simple
            .comparison
            .and_then(|comparison| self.quick_test(simple, comparison))
        {
            return Ok(Step::Status((!holds).into()));
        } else if simple.arguments.is_empty() {
            simple
                .assignments
                .iter()
                .try_for_each(|assignment| self.run_assignment(assignment))?;
            self.last_argument = Str::EMPTY;
            return Ok(Step::Status(0));
        }
        let mut words = self.scratch.list();
        self.expand_arguments(&simple.arguments, &mut words)?;
        let Some(name) = words.first().filter(|_| {
            simple.assignments.is_empty()
                && !self.options.has(Opt::XTRACE)
                && !self.options.has(Opt::POSIX)
        }) else {
            return Ok(Step::Command(words));
        };
        match self.resolve_simple(simple, name) {
            Resolved::Function(function) => Ok(Step::Call(function, words)),
            Resolved::Builtin(
                builtin @ Builtin {
                    entry: Entry::Now(entry),
                    ..
                },
            ) => {
                self.builtin = builtin.name;
                let result = entry(self, &words);
                let result = self.end_builtin(builtin, result);
                self.end_command(words);
                result.map(Step::Status)
            }
            _ => Ok(Step::Command(words)),
        }
    }

    #[inline]
    fn end_builtin(&mut self, builtin: &Builtin, result: Result<i32>) -> Result<i32> {
        let written = self.flush();
        self.builtin = "";
        match result {
            Ok(status) => Ok(if written { status } else { 1 }),
            Err(flow @ (Flow::Failed | Flow::Misused))
                if self.is_fatal_for(builtin) && !self.unchecked =>
            {
                Err(Flow::Fatal(flow.status()))
            }
            Err(flow) => flow.into_status(),
        }
    }

    fn is_fatal_for(&self, builtin: &Builtin) -> bool {
        builtin.is_special()
            && self.options.has(Opt::POSIX)
            && !self.is_interactive()
            && !self.scratch.is_shielded
    }

    #[inline]
    fn end_command(&mut self, mut words: Vec<Str>) {
        self.last_argument = words.pop().unwrap_or_default();
        self.scratch.recycle(words);
    }

    pub(super) async fn run_simple_waiting(
        &mut self,
        simple: &Simple,
        words: Option<Vec<Str>>,
        mark: Mark,
        is_last: bool,
    ) -> Result<Step> {
        let words = match words {
            Some(words) => words,
            None => {
                if simple.waits {
                    self.prepare_arguments(&simple.arguments).await?;
                }
                let mut words = self.scratch.list();
                self.expand_arguments(&simple.arguments, &mut words)?;
                words
            }
        };
        let Some(name) = words.first() else {
            return Box::pin(self.run_nameless(simple)).await.map(Step::Status);
        };
        let resolved = self.resolve_simple(simple, name);
        let runs_script = matches!(
            resolved,
            Resolved::Builtin(Builtin {
                name: "eval" | "source" | ".",
                ..
            })
        );
        let kind = if runs_script {
            ScopeKind::Script
        } else {
            ScopeKind::Command
        };
        if !simple.assignments.is_empty() {
            let persists = matches!(resolved, Resolved::Builtin(builtin) if builtin.is_special())
                && self.options.has(Opt::POSIX);
            self.variables.open_scope(kind);
            for assignment in &simple.assignments {
                if simple.waits {
                    Box::pin(self.prepare_assignment(assignment)).await?;
                }
                self.assign_for_command(assignment, persists)
                    .or_else(|flow| flow.into_status().map(drop))?;
            }
            self.follow_switches();
        }
        // A builtin that takes arrays traces itself, once it has expanded them.
        let traces_itself = !self.scratch.arrays.is_empty()
            && matches!(resolved, Resolved::Builtin(builtin) if builtin.name != "alias");
        if self.options.has(Opt::XTRACE) && !traces_itself {
            self.trace_words(&words);
        }
        if !simple.redirects.is_empty()
            && matches!(resolved, Resolved::Program)
            && let Some(path) = self.program_for_child(name, is_last)
        {
            let environment = self.program_environment(&path);
            if !simple.assignments.is_empty() {
                self.variables.close_scope();
            }
            let program = self.run_redirected_program(path, &words, environment, &simple.redirects);
            let result = Box::pin(program).await.or_else(Flow::into_status);
            self.end_command(words);
            return result.map(Step::Status);
        }
        if !simple.redirects.is_empty()
            && let Err(flow) = Box::pin(self.redirect_for_command(simple, kind, &resolved)).await
        {
            self.scratch.arrays.clear();
            let is_fatal =
                matches!(resolved, Resolved::Builtin(builtin) if self.is_fatal_for(builtin));
            return match flow {
                _ if is_fatal => Err(Flow::Fatal(1)),
                _ if matches!(resolved, Resolved::Program) => {
                    self.status_of_failed_redirection(flow).map(Step::Status)
                }
                _ => flow.into_status().map(Step::Status),
            };
        }
        let result = match resolved {
            Resolved::Function(function) => {
                self.scratch.arrays.clear();
                return Ok(Step::Call(function, words));
            }
            // The program must be able to take the process over, or `$!` would not be the program.
            Resolved::Builtin(Builtin {
                name: "command", ..
            }) if is_last && self.names_program(&words[1..]) => {
                self.run_resolved(Resolved::Program, &words[1..], is_last)
                    .await
            }
            Resolved::Builtin(builtin) => self.run_builtin(builtin, &words).await,
            other => self.run_resolved(other, &words, is_last).await,
        };
        if std::mem::take(&mut self.scratch.keeps_redirects) {
            self.keep_redirects(mark.saved as usize);
        }
        self.scratch.input = None;
        self.end_command(words);
        result.map(Step::Status)
    }

    fn names_program(&self, words: &[Str]) -> bool {
        let is_program =
            |name: &Str| matches!(self.resolve_without_functions(name), Resolved::Program);
        words
            .first()
            .is_some_and(|name| !name.starts_with(b"-") && is_program(name))
    }

    async fn run_builtin(&mut self, builtin: &'static Builtin, words: &[Str]) -> Result<i32> {
        self.builtin = builtin.name;
        let result = match builtin.entry {
            Entry::Now(entry) => entry(self, words),
            Entry::Later(entry) => entry(self, words).await,
        };
        self.builtin = builtin.name;
        self.end_builtin(builtin, result)
    }

    /// With `is_last`, a program takes the place of this process.
    pub(crate) fn run_resolved<'a>(
        &'a mut self,
        resolved: Resolved,
        words: &'a [Str],
        is_last: bool,
    ) -> Task<'a, Result<i32>> {
        Box::pin(async move {
            self.drain().await;
            match resolved {
                Resolved::Function(_) => self.run_command(words).await,
                Resolved::Builtin(builtin) => self.run_builtin(builtin, words).await,
                Resolved::Extension(extension) => self
                    .run_extension(extension, words, is_last)
                    .await
                    .or_else(Flow::into_status),
                Resolved::Program => self
                    .run_program(words, is_last)
                    .await
                    .or_else(Flow::into_status),
            }
        })
    }

    async fn run_nameless(&mut self, simple: &Simple) -> Result<i32> {
        for assignment in &simple.assignments {
            if simple.waits {
                self.prepare_assignment(assignment).await?;
            }
            self.run_assignment(assignment)?;
        }
        self.last_argument = Str::EMPTY;
        let redirected = self.redirect(&simple.redirects).await;
        redirected
            .map(|()| self.scratch.substituted.unwrap_or(0))
            .or_else(Flow::into_status)
    }

    /// The words of redirections do not see the assignments before the command.
    async fn redirect_for_command(
        &mut self,
        simple: &Simple,
        kind: ScopeKind,
        command: &Resolved,
    ) -> Result<()> {
        if simple.assignments.is_empty() {
            return self.redirect_or_supply(&simple.redirects, command).await;
        }
        let mut bindings = Vec::new();
        self.variables
            .close_scope_with(|_, symbol, variable| bindings.push((symbol, variable)));
        self.redirect_or_supply(&simple.redirects, command).await?;
        self.variables.open_scope(kind);
        bindings
            .into_iter()
            .for_each(|(symbol, variable)| self.variables.bind(symbol, variable));
        Ok(())
    }

    /// `read` takes a here document straight from memory.
    async fn redirect_or_supply(
        &mut self,
        redirects: &[Redirect],
        command: &Resolved,
    ) -> Result<()> {
        use tellin_syntax::tree::RedirectOperator::{HereDocument, HereDocumentTabs, HereString};
        let (
            Resolved::Builtin(Builtin { name: "read", .. }),
            [
                only @ Redirect {
                    descriptor: Descriptor::Number(0),
                    operator: HereDocument | HereDocumentTabs | HereString,
                    ..
                },
            ],
        ) = (command, redirects)
        else {
            return match command {
                Resolved::Program => self.redirect_for_program(redirects).await,
                _ => self.redirect(redirects).await,
            };
        };
        let text = self.target_text(only).await?;
        self.scratch.input = Some((text, 0));
        Ok(())
    }

    fn assign_for_command(&mut self, assignment: &Assignment, persists: bool) -> Result<()> {
        let name = |shell: &Self| shell.symbols.name(assignment.variable);
        let mut value = match &assignment.value {
            _ if assignment.subscript.is_some() => {
                let subscript = assignment
                    .source
                    .split_inclusive(|&byte| byte == b']')
                    .next()
                    .unwrap_or_default();
                return fail!(
                    self,
                    "`{}{}': not a valid identifier",
                    name(self),
                    Str::from(subscript)
                );
            }
            Assigned::Scalar(word) => self.word_scalar(word)?,
            Assigned::Array(_) => assignment.source[1 + usize::from(assignment.append)..].into(),
        };
        if self.options.has(Opt::XTRACE) {
            self.trace_assignment(assignment, Some(&value));
        }
        let symbol = self.place_of(assignment.variable)?.symbol;
        self.check_writable(symbol)?;
        if let Some(old) = self.variables.text(symbol).filter(|_| assignment.append) {
            value = if self.variables.get(symbol).has(Attributes::INTEGER) {
                self.sum(Some(old.into()), &value)?
            } else {
                [old, value.into_text()].concat().into()
            };
        }
        let attributes = if persists {
            Attributes::EXPORTED | Attributes::LASTING
        } else {
            Attributes::EXPORTED
        };
        self.variables.bind(
            symbol,
            Variable {
                value: Value::Scalar(value),
                attributes,
                scope: self.variables.depth(),
            },
        );
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn run_assignment(&mut self, assignment: &Assignment) -> Result<()> {
        let result = match &assignment.value {
            Assigned::Scalar(word)
                if assignment.subscript.is_none()
                    && !assignment.append
                    && !self.options.has(Opt::XTRACE) =>
            {
                self.assign_word(assignment.variable, word)
            }
            _ => self.run_any_assignment(assignment),
        };
        result.map_err(Flow::abort)
    }

    #[inline(always)]
    fn assign_word(&mut self, symbol: Symbol, word: &Word) -> Result<()> {
        match &*word.segments {
            [segment] => match self.segment_scalar(segment)? {
                Scalar::Integer(number) => self.assign_integer(symbol, number),
                text => self.assign(symbol, text),
            },
            segments => self.assign_concatenation(symbol, segments),
        }
    }

    fn assign_concatenation(&mut self, symbol: Symbol, segments: &[Segment]) -> Result<()> {
        // `text="$text more"` appends, so that a loop of them takes linear time.
        if let [
            Segment {
                piece: Piece::Variable(first),
                ..
            },
            rest @ ..,
        ] = segments
            && *first == symbol
            && rest.iter().all(|segment| self.peek(segment).is_some())
            && self.scratch.prepared.is_empty()
            && self.plain_slot(symbol).is_some()
        {
            let more = self.with_concatenation(rest, |_, sink| sink.take_text())?;
            return self.assign_place(symbol.into(), more.into(), true);
        }
        self.with_concatenation(segments, |shell, sink| match shell.plain_slot(symbol) {
            Some(Scalar::Text(text)) if sink.text.len() < 4096 => {
                text.overwrite(&sink.text);
                Ok(())
            }
            _ => shell.assign(symbol, sink.take_text().into()),
        })?
    }

    fn run_any_assignment(&mut self, assignment: &Assignment) -> Result<()> {
        let value: Option<Scalar> = match &assignment.value {
            Assigned::Scalar(word) => Some(self.word_scalar(word)?),
            Assigned::Array(_) => None,
        };
        if self.options.has(Opt::XTRACE) {
            self.trace_assignment(assignment, value.as_ref());
        }
        let place = match (&assignment.value, &assignment.subscript) {
            (Assigned::Array(items), None) => {
                let symbol = self.array_of(assignment.variable)?;
                let elements = self.expand_array(items, self.is_associative(symbol))?;
                return self.assign_array(symbol, elements, assignment.append);
            }
            (Assigned::Array(_), Some(subscript)) => {
                report!(
                    self,
                    "{}[{}]: cannot assign list to array member",
                    self.symbols.name(assignment.variable),
                    subscript.text
                );
                return Err(Flow::Failed);
            }
            (_, None) => self.place_of(assignment.variable)?,
            (_, Some(subscript)) => {
                let symbol = self.array_of(assignment.variable)?;
                if subscript.word.segments.is_empty()
                    || (!self.is_associative(symbol) && matches!(subscript.text[..], [b'@' | b'*']))
                {
                    return fail!(
                        self,
                        "{}[{}]: bad array subscript",
                        self.symbols.name(symbol),
                        subscript.text
                    );
                }
                Place {
                    symbol,
                    key: Some(self.key(symbol, subscript)?),
                }
            }
        };
        self.assign_place(place, value.unwrap_or(Scalar::EMPTY), assignment.append)
    }
}
