//! Redirections for a builtin that only prints. Nothing but the shell's own writes can notice them, so those are aimed
//! at the targets, and no descriptor has to be saved, changed and put back.

use super::redirect::open_options;
use crate::Shell;
use crate::code::{Descriptor, Orderings, Redirect};
use crate::flow::Result;
use crate::options::Opt;
use crate::shell::Builtin;
use crate::state::Aim;
use crate::values::{Str, plain_integer};
use tellin_os::{Fd, STDERR, STDOUT};
use tellin_syntax::tree::RedirectOperator::*;

const NOWHERE: &[u8] = b"/dev/null";

/// Whether the command neither runs another, nor looks at a descriptor.
fn only_prints(builtin: &Builtin, words: &[Str]) -> bool {
    match (builtin.name, &words[1..]) {
        ("echo" | "type" | ":" | "true" | "false" | "shopt", _) => true,
        ("printf", [format, ..]) => !format.starts_with(b"-v"),
        ("command", [option, ..]) => option == "-v",
        ("test", [_, operator, _]) | ("[", [_, operator, _, _]) => {
            Orderings::of(operator).is_some()
        }
        _ => false,
    }
}

/// The descriptor that `>&` copies.
fn source_of(redirect: &Redirect) -> Option<Fd> {
    plain_integer(redirect.target.constant()?)?
        .try_into()
        .ok()
        .filter(|&fd| fd > 0)
}

impl Shell {
    pub(crate) fn can_aim(&self, builtin: &Builtin, words: &[Str], redirects: &[Redirect]) -> bool {
        let suits = |(index, redirect): (usize, &Redirect)| {
            matches!(redirect.descriptor, Descriptor::Number(STDOUT | STDERR))
                && match redirect.operator {
                    DupOutput => source_of(redirect).is_some_and(|fd| self.is_scripts(fd)),
                    // A later file could be a name for what an earlier redirection has changed, as /dev/stdout is.
                    Write | Append | WriteBoth | AppendBoth => {
                        redirect.target.constant() == Some(NOWHERE)
                            || (index == 0 && !redirect.target.waits())
                    }
                    _ => false,
                }
        };
        only_prints(builtin, words)
            && !self.options.has(Opt::NOCLOBBER)
            && !self.role.previews
            && redirects.iter().enumerate().all(suits)
    }

    /// The caller puts [`Aim::STRAIGHT`] back, whatever this gives. A file closes with the command.
    pub(crate) async fn aim(&mut self, redirects: &[Redirect]) -> Result<()> {
        for redirect in redirects {
            let target = match redirect.operator {
                DupOutput => source_of(redirect).and_then(|fd| self.output.aim.of(fd)),
                _ => self.open_to_aim_at(redirect).await?,
            };
            let Aim { output, errors } = &mut self.output.aim;
            match (redirect.operator, &redirect.descriptor) {
                (WriteBoth | AppendBoth, _) => (*output, *errors) = (target, target),
                (_, Descriptor::Number(STDOUT)) => *output = target,
                _ => *errors = target,
            }
        }
        Ok(())
    }

    async fn open_to_aim_at(&mut self, redirect: &Redirect) -> Result<Option<Fd>> {
        let path = self.expand_target(redirect)?;
        if *path == *NOWHERE {
            return Ok(None);
        }
        let mut fd = self
            .open_target(&path, open_options(redirect.operator))
            .await?;
        // It must not stand in for a standard descriptor that is closed.
        if fd <= STDERR
            && let Ok(copy) = self.os.dup(fd, STDERR + 1)
        {
            let _ = self.os.close(std::mem::replace(&mut fd, copy));
        }
        self.descriptors.close_later(fd);
        Ok(Some(fd))
    }
}
