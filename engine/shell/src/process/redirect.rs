//! Redirections. The shell makes them in its own process, and keeps backups to undo them with.

use crate::code::{Argument, Descriptor, Redirect};
use crate::flow::{Flow, Result};
use crate::options::Opt;
use crate::state::FIRST_PRIVATE;
use crate::values::{Scalar, Str, decimal};
use crate::{Shell, fail};
use bstr::ByteSlice;
use std::future::poll_fn;
use tellin_os::{Errno, Fd, OpenOptions, Protocol, STDERR, STDOUT};
use tellin_syntax::tree::RedirectOperator;
use tellin_syntax::tree::RedirectOperator::*;

/// What a descriptor is to become.
enum Supply {
    Opened(Fd),
    Copy(Fd),
    Move(Fd),
    Closed,
}

/// `>&file` means `&>file`. `None` if some other duplication names a file.
pub(super) fn effective_operator(redirect: &Redirect, target: &[u8]) -> Option<RedirectOperator> {
    let number = target.strip_suffix(b"-").unwrap_or(target);
    match (redirect.operator, &redirect.descriptor) {
        (DupInput | DupOutput, _) if number.iter().all(u8::is_ascii_digit) => {
            Some(redirect.operator)
        }
        (DupOutput, Descriptor::Number(STDOUT)) => Some(WriteBoth),
        (DupInput | DupOutput, _) => None,
        (operator, _) => Some(operator),
    }
}

/// For an operator that names a file, with `noclobber` off.
pub(super) fn open_options(operator: RedirectOperator) -> OpenOptions {
    match operator {
        Write | WriteBoth | Clobber => OpenOptions::CREATE,
        Append | AppendBoth => OpenOptions::APPEND,
        ReadWrite => OpenOptions::READ_WRITE,
        _ => OpenOptions::READ,
    }
}

/// The protocol, host and port of `/dev/tcp/HOST/PORT` or `/dev/udp/HOST/PORT`.
pub(super) fn socket_address(path: &[u8]) -> Option<(Protocol, &[u8], &[u8])> {
    let (protocol, address) = match path.split_at_checked("/dev/tcp/".len())? {
        (b"/dev/tcp/", address) => (Protocol::Tcp, address),
        (b"/dev/udp/", address) => (Protocol::Udp, address),
        _ => return None,
    };
    let (host, port) = address.split_once_str("/")?;
    Some((protocol, host, port))
}

impl Shell {
    pub(crate) async fn redirect(&mut self, redirects: &[Redirect]) -> Result<()> {
        for redirect in redirects {
            let target = self.target_text(redirect).await?;
            self.redirect_to(redirect, &target).await?;
        }
        Ok(())
    }

    pub(super) async fn redirect_to(&mut self, redirect: &Redirect, target: &Str) -> Result<()> {
        self.drain().await;
        let Some(operator) = effective_operator(redirect, target) else {
            return fail!(self, "{target}: ambiguous redirect");
        };
        match &redirect.descriptor {
            Descriptor::Number(fd) => {
                // Saved first, so that a file which opens as `fd` is not taken for what was there.
                self.save_descriptor(*fd)?;
                let supply = self.supply(operator, target, redirect).await?;
                self.install(supply, *fd)?;
            }
            Descriptor::Variable(name) => {
                let supply = self.supply(operator, target, redirect).await?;
                self.install_named(supply, name)?;
            }
        }
        if matches!(operator, WriteBoth | AppendBoth) {
            self.save_descriptor(STDERR)?;
            self.install(Supply::Copy(STDOUT), STDERR)?;
        }
        Ok(())
    }

    /// Bash makes a program's redirections in its process, so a fault in them cannot end the shell.
    pub(crate) fn status_of_failed_redirection(&self, flow: Flow) -> Result<i32> {
        match flow {
            Flow::Abort(_) | Flow::Miscalculated | Flow::Fatal(_) => Ok(flow.status()),
            _ => flow.into_status(),
        }
    }

    /// Bash expands a program's redirections in its process, so they cannot change the shell's variables or end it.
    pub(crate) async fn redirect_for_program(&mut self, redirects: &[Redirect]) -> Result<()> {
        let is_constant = |redirect: &Redirect| matches!(redirect.target, Argument::Constant(_));
        if redirects.iter().all(is_constant) {
            return self.redirect(redirects).await;
        }
        let before = self.variables.clone();
        let result = self.redirect(redirects).await;
        self.variables = before;
        result
    }

    /// The name or number that a redirection leads to, or the text that it gives.
    pub(crate) async fn target_text(&mut self, redirect: &Redirect) -> Result<Str> {
        if redirect.target.waits() {
            self.prepare_arguments(std::slice::from_ref(&redirect.target))
                .await?;
        }
        self.expand_target(redirect)
    }

    pub(super) fn expand_target(&mut self, redirect: &Redirect) -> Result<Str> {
        let target = std::slice::from_ref(&redirect.target);
        match (&redirect.target, redirect.operator) {
            (Argument::Constant(text), _) => Ok(text.clone()),
            (Argument::Word(word), HereDocument | HereDocumentTabs | HereString) => {
                let mut text = self.word_text(word).map_err(|flow| match flow {
                    Flow::Abort(_) | Flow::Miscalculated => Flow::Failed,
                    other => other,
                })?;
                if redirect.operator == HereString {
                    text.push(b"\n");
                }
                Ok(text)
            }
            _ => {
                let mut fields = Vec::new();
                self.expand_arguments(target, &mut fields)?;
                fields.pop().filter(|_| fields.is_empty()).map_or_else(
                    || fail!(self, "{}: ambiguous redirect", redirect.source),
                    Ok,
                )
            }
        }
    }

    async fn supply(
        &mut self,
        operator: RedirectOperator,
        target: &Str,
        redirect: &Redirect,
    ) -> Result<Supply> {
        let options = match operator {
            DupInput | DupOutput if target == "-" => return Ok(Supply::Closed),
            DupInput | DupOutput => {
                let number = target.strip_suffix(b"-");
                let fd = decimal(number.unwrap_or(target)).and_then(|fd| Fd::try_from(fd).ok());
                return match fd.filter(|&fd| {
                    self.is_scripts(fd)
                        || matches!(redirect.descriptor, Descriptor::Number(same) if same == fd)
                }) {
                    Some(fd) => Ok(if number.is_some() {
                        Supply::Move(fd)
                    } else {
                        Supply::Copy(fd)
                    }),
                    None => fail!(self, "{}: {}", redirect.source, Errno::BadDescriptor),
                };
            }
            HereDocument | HereDocumentTabs | HereString => {
                let opened = self.os.open_bytes(target);
                return opened.map(Supply::Opened).or_else(|error| {
                    fail!(self, "cannot create temp file for here-document: {error}")
                });
            }
            Write | WriteBoth if self.options.has(Opt::NOCLOBBER) => match self.os.stat(target) {
                Ok(file) if file.is_file() => {
                    return fail!(self, "{target}: cannot overwrite existing file");
                }
                Ok(_) => OpenOptions::WRITE,
                Err(_) => OpenOptions::CREATE_NEW,
            },
            _ => open_options(operator),
        };
        self.open_target(target, options).await.map(Supply::Opened)
    }

    pub(super) fn is_scripts(&self, fd: Fd) -> bool {
        self.os.closes_on_exec(fd).is_ok() && !self.descriptors.is_backup(fd)
    }

    pub(super) async fn open_target(&mut self, path: &Str, options: OpenOptions) -> Result<Fd> {
        let socket = socket_address(path);
        loop {
            let opened = match socket {
                Some((protocol, host, port)) => self.os.connect(protocol, host, port),
                None => poll_fn(|_| self.os.poll_open(path, options)).await,
            };
            match opened {
                Ok(fd) => return Ok(fd),
                Err(Errno::Interrupted) => self.check_patience()?,
                Err(error) => return fail!(self, "{path}: {error}"),
            }
        }
    }

    fn install(&mut self, supply: Supply, fd: Fd) -> Result<()> {
        let (Supply::Opened(from) | Supply::Copy(from) | Supply::Move(from)) = supply else {
            let _ = self.os.close(fd);
            return Ok(());
        };
        let copied = if from == fd && !matches!(supply, Supply::Opened(_)) {
            Ok(())
        } else {
            self.os.dup2(from, fd)
        };
        if from != fd && !matches!(supply, Supply::Copy(_)) {
            let _ = self.os.close(from);
        }
        copied.or_else(|error| fail!(self, "{fd}: {error}"))
    }

    /// `{name}>file`, which outlasts its command.
    fn install_named(&mut self, supply: Supply, name: &Str) -> Result<()> {
        let place = self.place_named(name)?.ok_or(Flow::Failed)?;
        let (Supply::Opened(from) | Supply::Copy(from) | Supply::Move(from)) = supply else {
            let fd = self
                .read(&place)
                .and_then(|value| value.integer()?.try_into().ok());
            let Some(fd) = fd else {
                return fail!(self, "{name}: ambiguous redirect");
            };
            self.save_descriptor(fd)?;
            return self.install(supply, fd);
        };
        let copy = self
            .os
            .dup(from, FIRST_PRIVATE)
            .and_then(|fd| self.os.dup2(fd, fd).map(|()| fd));
        if !matches!(supply, Supply::Copy(_)) {
            let _ = self.os.close(from);
        }
        let fd = copy.or_else(|error| fail!(self, "{name}: {error}"))?;
        if self.options.has(Opt::VARREDIR_CLOSE) {
            self.descriptors.close_later(fd);
        }
        self.assign_place(place, Scalar::Integer(fd.into()), false)
            .inspect_err(|_| _ = self.os.close(fd))
    }

    pub(crate) fn save_descriptor(&mut self, fd: Fd) -> Result<()> {
        self.try_to_save_descriptor(fd)
            .or_else(|error| fail!(self, "redirection error: cannot duplicate fd: {error}"))
    }

    pub(crate) fn try_to_save_descriptor(&mut self, fd: Fd) -> std::result::Result<(), Errno> {
        self.descriptors.save(&*self.os, fd)?;
        self.output.diversions += u32::from(fd == STDOUT);
        Ok(())
    }

    pub(crate) fn restore_descriptors(&mut self, height: usize) {
        while let Some(fd) = self.descriptors.restore_one(&*self.os, height) {
            self.output.diversions = self.output.diversions.saturating_sub((fd == STDOUT).into());
        }
    }
}
