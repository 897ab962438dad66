//! Subshells that are processes of their own.

use crate::code::Code;
use crate::flow::{Flow, Result};
use crate::options::Opt;
use crate::state::{Children, Fuel, move_descriptor};
use crate::{Shell, fail};
use std::rc::Rc;
use tellin_os::{Fd, OpenOptions, Pid, STDIN, Task};

/// Each level keeps its parent's stack.
const MAX_SUBSHELL_DEPTH: u32 = 1000;

/// How a child differs from its parent.
#[derive(Clone, Default)]
pub struct Child {
    /// `(from, to)`. The child closes each `from` afterwards.
    pub dups: Vec<(Fd, Fd)>,
    /// The ends of pipes that are not the child's.
    pub unused: Vec<Fd>,
    /// The process group that it joins; 0 starts one.
    pub group: Option<Pid>,
    pub background: bool,
    pub is_substitution: bool,
    pub next_stage: Option<&'static str>,
}

impl Shell {
    /// A foreground child, which under job control leads a group of its own.
    pub(crate) fn foreground(&self) -> Child {
        Child {
            group: self.has_job_control().then_some(0),
            ..Child::default()
        }
    }

    /// Its callers stay on the stack for as long as a subshell runs, so they must not hold a whole shell there.
    #[inline(never)]
    pub(super) fn boxed_copy(&self) -> Box<Self> {
        Box::new(self.clone())
    }

    pub(crate) fn fork_child(
        &mut self,
        child: Child,
        body: impl for<'a> FnOnce(&'a mut Shell) -> Task<'a, Result<i32>> + 'static,
    ) -> Result<Pid> {
        self.check_subshell_depth()?;
        let (mut copy, group) = (self.boxed_copy(), child.group);
        let forked = self.os.fork(Box::new(move |os| {
            Box::pin(async move {
                copy.os = os;
                copy.become_child(child).await;
                let result = body(&mut copy).await;
                copy.end(result).await
            })
        }));
        let pid = forked.or_else(|error| fail!(self, "fork: {error}").map_err(Flow::abort))?;
        self.children.started(pid);
        if let Some(group) = group {
            // Both sides do this, since either may run first.
            let _ = self.os.set_group(pid, if group == 0 { pid } else { group });
        }
        Ok(pid)
    }

    pub(super) fn check_subshell_depth(&mut self) -> Result<()> {
        if self.nesting.subshells < MAX_SUBSHELL_DEPTH {
            return Ok(());
        }
        fail!(
            self,
            "subshells are nested deeper than the limit of {MAX_SUBSHELL_DEPTH}"
        )
        .map_err(Flow::abort)
    }

    pub(crate) fn fork_code(&mut self, child: Child, code: &Rc<Code>) -> Result<Pid> {
        let code = code.clone();
        self.fork_child(child, move |shell| {
            Box::pin(async move { shell.run(&code, true).await.map(|()| shell.last.status) })
        })
    }

    async fn become_child(&mut self, child: Child) {
        if let Some(group) = child.group {
            let _ = self.os.set_group(0, group);
            if !child.background {
                self.jobs.give_terminal_to(&*self.os, self.os.group());
            }
        }
        let has_input = self.role.piped || child.dups.iter().any(|dup| dup.1 == STDIN);
        let is_redirected = self.descriptors.has_changed(STDIN, 0);
        self.role.redirected = self.gives_input();
        self.descriptors.drop_backups(&*self.os);
        self.traps.reset(self.options, true);
        if child.background && child.group.is_none() {
            self.traps.ignore_keyboard_signals(&*self.os);
            if !has_input
                && !is_redirected
                && let Ok(null) = self.os.open(b"/dev/null", OpenOptions::READ).await
            {
                move_descriptor(&*self.os, null, STDIN);
            }
        }
        for &(from, to) in &child.dups {
            let _ = self.os.dup2(from, to);
        }
        let sources = child
            .dups
            .iter()
            .map(|dup| dup.0)
            .filter(|from| child.dups.iter().all(|dup| dup.1 != *from));
        sources
            .chain(child.unused)
            .for_each(|fd| _ = self.os.close(fd));
        self.children = Children::default();
        (self.jobs.are_inherited, self.jobs.terminal) = (true, None);
        (
            self.role.piped,
            self.role.inline_depth,
            self.role.next_stage,
        ) = (has_input, 0, child.next_stage);
        self.become_subshell(child.is_substitution);
    }

    pub(super) fn become_subshell(&mut self, is_substitution: bool) {
        (
            self.role.subshell,
            self.role.persistent,
            self.position.builtin,
        ) = (true, false, "");
        (self.role.serves, self.role.is_tentative) = (false, false);
        self.computed.forget_seed();
        self.fuel = Fuel::FULL;
        self.nesting.subshells += 1;
        if is_substitution {
            self.nesting.trace += 1;
            self.options.set(Opt::VERBOSE, false);
            if !self.options.has(Opt::INHERIT_ERREXIT) {
                self.options.set(Opt::ERREXIT, false);
            }
        }
    }

    /// `( .. )`. With `is_last`, this process is a subshell that has nothing more to do.
    pub(crate) async fn run_subshell(&mut self, body: &Rc<Code>, is_last: bool) -> Result<i32> {
        let loop_depth = self.nesting.loops;
        if self.options.level() > 44 {
            self.nesting.loops = 0;
        }
        let result = if is_last
            && self.role.subshell
            && self.role.inline_depth == 0
            && self.traps.all().is_empty()
            && self.jobs.list.is_empty()
        {
            self.nesting.subshells += 1;
            self.run(body, true).await.map(|()| self.last.status)
        } else if let Some(plan) = self.plan_inline(body, self.output.is_capturing()) {
            self.run_inline(plan, body, false)
                .await
                .map(|(status, _)| status)
        } else if self.output.is_capturing() {
            self.capture_into_capture(body).await
        } else {
            match self.fork_code(self.foreground(), body) {
                Ok(pid) => self.wait_for_command(pid).await,
                Err(flow) => Err(flow),
            }
        };
        self.nesting.loops = loop_depth;
        result
    }
}
