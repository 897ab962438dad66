//! Simple commands.

use super::frames::{Mark, Run};
use super::{Effect, Performed};
use crate::Shell;
use crate::code::{Argument, Assignment, Check, Descriptor, Redirect, Shortcut, Simple};
use crate::flow::{Flow, Result};
use crate::options::{Opt, Options};
use crate::shell::{Body, Builtin, Extras, GivenArray, Resolved};
use crate::state::Aim;
use crate::values::Str;
use crate::variables::ScopeKind;
use tellin_os::{STDIN, Task};

/// Under `-x`, or with assignments before it, a command takes the long way.
#[inline(always)]
fn is_plain(simple: &Simple, options: Options) -> bool {
    simple.assignments.is_empty() && !options.has(Opt::XTRACE)
}

/// The here document of `read`, which takes it straight from memory, if that is the command's only redirection.
fn document_to_read<'a>(redirects: &'a [Redirect], command: &Resolved) -> Option<&'a Redirect> {
    use tellin_syntax::tree::RedirectOperator::{HereDocument, HereDocumentTabs, HereString};
    let (Resolved::Builtin(Builtin { name: "read", .. }), [only]) = (command, redirects) else {
        return None;
    };
    let is_document = matches!(only.operator, HereDocument | HereDocumentTabs | HereString);
    (is_document && matches!(only.descriptor, Descriptor::Number(STDIN))).then_some(only)
}

/// The scope that holds the assignments before the command.
fn scope_for(command: &Resolved) -> ScopeKind {
    match command {
        Resolved::Builtin(Builtin {
            name: "eval" | "source" | ".",
            ..
        }) => ScopeKind::Script,
        _ => ScopeKind::Command,
    }
}

impl Shell {
    /// Runs a command that has no redirections and no substitutions, as far as that needs no waiting.
    #[inline(always)]
    pub(super) fn run_simple(
        &mut self,
        run: &mut Run,
        simple: &Simple,
        check: Check,
    ) -> Result<Effect> {
        let shortcut = self.shortcut_of(simple);
        if let Some(shortcut) = shortcut
            && let Some(status) = self.take_shortcut(shortcut, &simple.arguments)?
        {
            return Ok(Effect::Status(status));
        } else if simple.arguments.is_empty() {
            return self
                .run_assignments(&simple.assignments)
                .map(Effect::Status);
        } else if simple.has_arrays {
            return self.run_with_arrays(simple, check);
        }
        let mut words = self.scratch.list();
        self.expand_arguments(&simple.arguments, &mut words)?;
        match shortcut {
            Some(Shortcut::SetPositionals) => Ok(self.set_positionals(words)),
            Some(Shortcut::Eval(given)) => Ok(self.start_eval(run, words, check, given)),
            _ => self.run_expanded(run, simple, words, check),
        }
    }

    /// The rest of that, once it has its words.
    #[inline(always)]
    pub(super) fn run_expanded(
        &mut self,
        run: &mut Run,
        simple: &Simple,
        words: Vec<Str>,
        check: Check,
    ) -> Result<Effect> {
        let Some(name) = words.first().filter(|_| is_plain(simple, self.options)) else {
            return self.call_with_assignments(run, simple, words, check);
        };
        let builtin = match self.resolve_simple(simple, name) {
            Resolved::Function(function) => {
                self.enter_function(run, function, words, self.mark(), check)?;
                return Ok(Effect::Entered);
            }
            Resolved::Builtin(builtin)
                if !self.role.is_tentative || builtin.suits_tentative_subshell() =>
            {
                builtin
            }
            _ => return Ok(run.wait_with(words)),
        };
        let result = match builtin.body {
            Body::Now(body) => {
                self.position.builtin = builtin.name;
                body(self, &words)
            }
            Body::Declaring(body) => {
                self.position.builtin = builtin.name;
                body(self, &words, &[])
            }
            Body::Later(_) => return Ok(run.wait_with(words)),
        };
        let result = self.end_builtin(builtin, result, self.is_condition(check));
        self.end_command(words);
        result.map(Effect::Status)
    }

    /// Calls a function that has assignments before it. Any other command is left to the loop that can wait.
    #[inline(never)]
    fn call_with_assignments(
        &mut self,
        run: &mut Run,
        simple: &Simple,
        words: Vec<Str>,
        check: Check,
    ) -> Result<Effect> {
        let name = words.first().filter(|_| !self.options.has(Opt::XTRACE));
        let Some(Resolved::Function(function)) = name.map(|name| self.resolve_simple(simple, name))
        else {
            return Ok(run.wait_with(words));
        };
        let mark = self.mark();
        self.variables.open_scope(ScopeKind::Command);
        for assignment in &simple.assignments {
            if let Err(flow) = self.assign_for_command(assignment, false) {
                flow.into_status().inspect_err(|_| self.release(mark))?;
            }
        }
        self.follow_switches();
        self.enter_function(run, function, words, mark, check)?;
        Ok(Effect::Entered)
    }

    #[inline(never)]
    fn run_assignments(&mut self, assignments: &[Assignment]) -> Result<i32> {
        for assignment in assignments {
            self.run_assignment(assignment)?;
        }
        self.last.argument = Str::EMPTY;
        Ok(0)
    }

    /// The same for a command such as `local list=(a b)`.
    #[inline(never)]
    fn run_with_arrays(&mut self, simple: &Simple, check: Check) -> Result<Effect> {
        let command = self
            .resolve_constant(simple)
            .filter(|_| is_plain(simple, self.options));
        let Some(Resolved::Builtin(
            builtin @ Builtin {
                body: Body::Declaring(run),
                ..
            },
        )) = command
        else {
            return Ok(Effect::Waits);
        };
        let (words, arrays) = self.expand_command(simple)?;
        self.position.builtin = builtin.name;
        let result = run(self, &words, &arrays);
        let result = self.end_builtin(builtin, result, self.is_condition(check));
        self.end_command(words);
        result.map(Effect::Status)
    }

    fn expand_command<'a>(
        &mut self,
        simple: &'a Simple,
    ) -> Result<(Vec<Str>, Vec<GivenArray<'a>>)> {
        let (mut words, mut arrays) = (self.scratch.list(), Vec::new());
        for argument in &simple.arguments {
            if let Argument::Array(assignment) = argument {
                arrays.push(GivenArray {
                    position: words.len(),
                    assignment,
                });
            }
            self.expand_arguments(std::slice::from_ref(argument), &mut words)?;
        }
        Ok((words, arrays))
    }

    #[inline]
    fn end_builtin(
        &mut self,
        builtin: &Builtin,
        result: Result<i32>,
        is_shielded: bool,
    ) -> Result<i32> {
        let written = self.flush();
        self.position.builtin = "";
        match result {
            Ok(status) => Ok(if written { status } else { 1 }),
            Err(flow @ (Flow::Failed | Flow::Misused))
                if self.is_fatal_for(builtin) && !is_shielded && !self.nesting.unchecked =>
            {
                Err(Flow::Fatal(flow.status()))
            }
            Err(flow) => flow.into_status(),
        }
    }

    fn is_fatal_for(&self, builtin: &Builtin) -> bool {
        builtin.is_special() && self.options.has(Opt::POSIX) && !self.role.is_interactive()
    }

    #[inline]
    pub(super) fn end_command(&mut self, mut words: Vec<Str>) {
        self.last.argument = words.pop().unwrap_or_default();
        self.scratch.recycle(words);
    }

    /// `words` are given if [`Shell::run_simple`] has expanded them already.
    pub(super) async fn run_simple_waiting(
        &mut self,
        simple: &Simple,
        words: Option<Vec<Str>>,
        mark: Mark,
        is_last: bool,
    ) -> Result<Performed> {
        let (words, arrays) = match words {
            Some(words) => (words, Vec::new()),
            None => {
                if simple.waits {
                    self.prepare_arguments(&simple.arguments).await?;
                }
                self.expand_command(simple)?
            }
        };
        let Some(name) = words.first() else {
            return Box::pin(self.run_nameless(simple))
                .await
                .map(Performed::status);
        };
        let command = self.resolve_simple(simple, name);
        if !simple.assignments.is_empty() {
            let is_special = matches!(command, Resolved::Builtin(builtin) if builtin.is_special());
            let persists = is_special && self.options.has(Opt::POSIX);
            self.variables.open_scope(scope_for(&command));
            for assignment in &simple.assignments {
                if simple.waits {
                    Box::pin(self.prepare_assignment(assignment)).await?;
                }
                self.assign_for_command(assignment, persists)
                    .or_else(|flow| flow.into_status().map(drop))?;
            }
            self.follow_switches();
        }
        if self.options.has(Opt::XTRACE) {
            self.trace_command(&command, &words, &arrays);
        }
        let mut extras = Extras {
            descriptors_before: mark.saved as usize,
            ..Extras::default()
        };
        if !simple.redirects.is_empty() {
            if let Resolved::Builtin(builtin) = command
                && simple.assignments.is_empty()
                && self.can_aim(builtin, &words, &simple.redirects)
            {
                return Box::pin(self.run_aimed(builtin, words, &simple.redirects))
                    .await
                    .map(Performed::status);
            }
            if matches!(command, Resolved::Program)
                && let Some(path) = self.program_for_child(name, is_last)
            {
                let environment = self.program_environment(&path);
                if !simple.assignments.is_empty() {
                    self.variables.close_scope();
                }
                let program =
                    self.run_redirected_program(path, &words, environment, &simple.redirects);
                let result = Box::pin(program).await.or_else(Flow::into_status);
                self.end_command(words);
                return result.map(Performed::status);
            }
            match Box::pin(self.redirect_for_command(simple, &command)).await {
                Ok(document) => extras.document = document,
                Err(flow) => {
                    return self
                        .after_failed_redirection(&command, flow)
                        .map(Performed::status);
                }
            }
        }
        let result = match command {
            Resolved::Function(function) => return Ok(Performed::Call(function, words)),
            // The program must be able to take the process over, or `$!` would not be the program.
            Resolved::Builtin(Builtin {
                name: "command", ..
            }) if is_last && self.names_program(&words[1..]) => {
                self.run_resolved(Resolved::Program, &words[1..], is_last, extras)
                    .await
            }
            Resolved::Builtin(builtin) => self.run_builtin(builtin, &words, &arrays, extras).await,
            other => self.run_resolved(other, &words, is_last, extras).await,
        };
        self.end_command(words);
        result.map(Performed::status)
    }

    async fn run_aimed(
        &mut self,
        builtin: &'static Builtin,
        words: Vec<Str>,
        redirects: &[Redirect],
    ) -> Result<i32> {
        self.drain().await;
        let result = match self.aim(redirects).await {
            Ok(()) => {
                let result = self
                    .run_builtin(builtin, &words, &[], Extras::default())
                    .await;
                self.end_command(words);
                result
            }
            Err(flow) => self.after_failed_redirection(&Resolved::Builtin(builtin), flow),
        };
        let written = self.drain().await;
        self.output.aim = Aim::STRAIGHT;
        result.map(|status| if written { status } else { 1 })
    }

    /// A builtin that takes arrays traces itself, once it has expanded them.
    #[cold]
    fn trace_command(&mut self, command: &Resolved, words: &[Str], arrays: &[GivenArray]) {
        let takes_arrays = matches!(
            command,
            Resolved::Builtin(Builtin {
                body: Body::Declaring(_),
                ..
            })
        );
        if arrays.is_empty() || !takes_arrays {
            arrays
                .iter()
                .for_each(|array| self.trace_assignment(array.assignment, None));
            self.trace_words(words);
        }
    }

    fn after_failed_redirection(&self, command: &Resolved, flow: Flow) -> Result<i32> {
        match command {
            Resolved::Builtin(builtin) if self.is_fatal_for(builtin) => Err(Flow::Fatal(1)),
            Resolved::Program => self.status_of_failed_redirection(flow),
            _ => flow.into_status(),
        }
    }

    fn names_program(&self, words: &[Str]) -> bool {
        let is_program = |name: &Str| matches!(self.commands.resolve(name), Resolved::Program);
        words
            .first()
            .is_some_and(|name| !name.starts_with(b"-") && is_program(name))
    }

    async fn run_builtin(
        &mut self,
        builtin: &'static Builtin,
        words: &[Str],
        arrays: &[GivenArray<'_>],
        extras: Extras,
    ) -> Result<i32> {
        let is_shielded = extras.is_shielded;
        self.position.builtin = builtin.name;
        let result = match builtin.body {
            Body::Now(run) => run(self, words),
            Body::Declaring(run) => run(self, words, arrays),
            Body::Later(run) => run(self, words, extras).await,
        };
        self.position.builtin = builtin.name;
        self.end_builtin(builtin, result, is_shielded)
    }

    /// With `is_last`, a program takes the place of this process.
    pub(crate) fn run_resolved<'a>(
        &'a mut self,
        command: Resolved,
        words: &'a [Str],
        is_last: bool,
        extras: Extras,
    ) -> Task<'a, Result<i32>> {
        Box::pin(async move {
            self.drain().await;
            let result = match command {
                Resolved::Function(_) => return self.run_command(words).await,
                Resolved::Builtin(builtin) => {
                    return self.run_builtin(builtin, words, &[], extras).await;
                }
                Resolved::Extension(extension) => {
                    self.run_extension(extension, words, is_last).await
                }
                Resolved::Program => self.run_program(words, is_last).await,
            };
            result.or_else(Flow::into_status)
        })
    }

    async fn run_nameless(&mut self, simple: &Simple) -> Result<i32> {
        for assignment in &simple.assignments {
            if simple.waits {
                self.prepare_assignment(assignment).await?;
            }
            self.run_assignment(assignment)?;
        }
        self.last.argument = Str::EMPTY;
        let redirected = self.redirect(&simple.redirects).await;
        redirected
            .map(|()| self.last.substitution.unwrap_or(0))
            .or_else(Flow::into_status)
    }

    /// Gives the here document that stands in for them, if one does. Their words do not see the assignments before
    /// the command.
    async fn redirect_for_command(
        &mut self,
        simple: &Simple,
        command: &Resolved,
    ) -> Result<Option<Str>> {
        let mut bindings = Vec::new();
        if !simple.assignments.is_empty() {
            self.variables
                .close_scope_with(|_, symbol, variable| bindings.push((symbol, variable)));
        }
        let mut document = None;
        match (document_to_read(&simple.redirects, command), command) {
            (Some(only), _) => document = Some(self.target_text(only).await?),
            (None, Resolved::Program) => self.redirect_for_program(&simple.redirects).await?,
            (None, _) => self.redirect(&simple.redirects).await?,
        }
        if !simple.assignments.is_empty() {
            self.variables.open_scope(scope_for(command));
            for (symbol, variable) in bindings {
                self.variables.bind(symbol, variable);
            }
        }
        Ok(document)
    }
}
