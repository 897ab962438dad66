//! A program with redirections, which are made in its process alone: it may look at the shell's descriptors.
//!
//! The usual ones are described to the host, which makes them as it spawns the program. For any other, and after any
//! failure, the shell forks as bash does, and the child makes them and reports what is wrong.

use super::programs::c_strings;
use super::redirect::{effective_operator, open_options, socket_address};
use crate::Shell;
use crate::code::{Argument, Descriptor, Redirect, Redirects};
use crate::flow::{Flow, Result};
use crate::options::Opt;
use crate::values::{Str, decimal};
use std::ffi::CString;
use tellin_os::{Command, Fd, FileKind, Pid, Redirection, STDERR, STDOUT, Source};
use tellin_syntax::tree::RedirectOperator::*;

impl Shell {
    /// `environment` is the program's, with the assignments before its name, which the redirections do not see.
    pub(crate) async fn run_redirected_program(
        &mut self,
        path: Str,
        words: &[Str],
        environment: Vec<CString>,
        redirects: &Redirects,
    ) -> Result<i32> {
        let targets = match self.targets_known_early(redirects).await {
            Ok(targets) => targets,
            Err(flow) => return self.status_of_failed_redirection(flow),
        };
        self.drain().await;
        if let Some(pid) = self.spawn_redirected(&path, words, &environment, redirects, &targets) {
            return self.wait_for_command(pid).await;
        }
        let (words, redirects) = (words.to_vec(), redirects.clone());
        // The status of `${name?}` is that of the shell itself, not of a subshell.
        let fatal = self.fatal_expansion();
        let pid = self.fork_child(self.foreground(), move |shell| {
            Box::pin(async move {
                for (redirect, target) in redirects.iter().zip(&targets) {
                    shell.redirect_to(redirect, target).await?;
                }
                match shell.redirect(&redirects[targets.len()..]).await {
                    Err(Flow::Fatal(_)) => return Err(fatal),
                    result => result?,
                }
                shell.descriptors.drop_backups(&*shell.os);
                Ok(shell.become_program(&path, &words, environment).await)
            })
        })?;
        self.wait_for_command(pid).await
    }

    /// The first target, and those after it up to one that would notice that the redirections before it are not made
    /// yet: by running a command, or by printing a message. As in bash, they cannot change the shell's variables.
    async fn targets_known_early(&mut self, redirects: &[Redirect]) -> Result<Vec<Str>> {
        let is_constant = |redirect: &Redirect| matches!(redirect.target, Argument::Constant(_));
        let before = (!redirects.iter().all(is_constant)).then(|| self.variables.clone());
        let targets = self.expand_early_targets(redirects).await;
        if let Some(before) = before {
            self.variables = before;
        }
        targets
    }

    async fn expand_early_targets(&mut self, redirects: &[Redirect]) -> Result<Vec<Str>> {
        let mut targets = vec![self.target_text(&redirects[0]).await?];
        for redirect in &redirects[1..] {
            if redirect.target.waits() {
                break;
            }
            match self.unless_it_complains(|shell| shell.expand_target(redirect)) {
                Some(Ok(target)) => targets.push(target),
                _ => break,
            }
        }
        Ok(targets)
    }

    fn spawn_redirected(
        &mut self,
        path: &Str,
        words: &[Str],
        environment: &[CString],
        redirects: &[Redirect],
        targets: &[Str],
    ) -> Option<Pid> {
        // Under job control the child must take the terminal before the program runs.
        if targets.len() < redirects.len() || self.has_job_control() {
            return None;
        }
        let mut redirections = Vec::with_capacity(redirects.len() + 1);
        for (redirect, target) in redirects.iter().zip(targets) {
            self.describe_redirect(redirect, target, &mut redirections)?;
        }
        let command = Command {
            path,
            args: &c_strings(words),
            env: environment,
            dups: &[],
            group: None,
        };
        let pid = self.os.spawn_redirected(&command, &redirections).ok()?;
        self.children.started(pid);
        Some(pid)
    }

    /// `None` for a redirection that may wait, or that could not be made a second time after a failure.
    fn describe_redirect<'a>(
        &self,
        redirect: &Redirect,
        target: &'a Str,
        redirections: &mut Vec<Redirection<'a>>,
    ) -> Option<()> {
        let Descriptor::Number(fd) = redirect.descriptor else {
            return None;
        };
        let operator = effective_operator(redirect, target)?;
        let source = match operator {
            DupInput | DupOutput if target == "-" => Source::Closed,
            DupInput | DupOutput => {
                let from = Fd::try_from(decimal(target)?).ok()?;
                (from != fd && !self.descriptors.is_backup(from)).then_some(Source::Copy(from))?
            }
            HereDocument | HereDocumentTabs | HereString => Source::Bytes(target),
            Write | WriteBoth if self.options.has(Opt::NOCLOBBER) && target != "/dev/null" => {
                return None;
            }
            _ if self.opening_may_wait(target) => return None,
            _ => Source::File(target, open_options(operator)),
        };
        redirections.push(Redirection { fd, source });
        if matches!(operator, WriteBoth | AppendBoth) {
            redirections.push(Redirection {
                fd: STDERR,
                source: Source::Copy(STDOUT),
            });
        }
        Some(())
    }

    fn opening_may_wait(&self, path: &[u8]) -> bool {
        // The pipes that have names there are open at both ends already.
        if path.starts_with(b"/dev/fd/") || path.starts_with(b"/dev/std") || path == b"/dev/null" {
            return false;
        }
        let is_special = |kind| matches!(kind, FileKind::Fifo | FileKind::CharDevice);
        socket_address(path).is_some() || self.os.stat(path).is_ok_and(|file| is_special(file.kind))
    }
}
