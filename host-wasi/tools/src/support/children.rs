//! Starting other programs.

use super::context::{Context, Failure};
use super::path::join;
use super::quote::quote_value;
use std::ffi::CString;
use tellin_os::{Access, Command, Errno, Fd, Os, Pid, STDOUT, WaitStatus};
use tellin_text::stream::Reader;

const DEFAULT_PATH: &[u8] = b"/bin:/usr/bin";

/// How many bytes of arguments `xargs` and `find` gather for one command.
pub const ARGUMENT_BYTES: usize = 128 << 10;

/// Ends at the first NUL, as a C string would.
pub fn c_string(bytes: &[u8]) -> CString {
    CString::new(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).unwrap_or_default()
}

/// Every executable file that `name` could mean, in order.
pub fn candidates<'a>(
    os: &'a dyn Os,
    name: &'a [u8],
    search: &'a [u8],
) -> impl Iterator<Item = Vec<u8>> {
    let search = if name.contains(&b'/') { b"" } else { search };
    let paths = search
        .split(|&byte| byte == b':')
        .map(move |folder| join(folder, name));
    paths.filter(|path| {
        os.stat(path).is_ok_and(|file| file.is_file()) && os.access(path, Access::Execute).is_ok()
    })
}

/// Hands `start` the command that `execvp` would run.
fn launch<T>(
    os: &dyn Os,
    args: &[Vec<u8>],
    env: &[CString],
    dups: &[(Fd, Fd)],
    start: impl Fn(&Command) -> Result<T, Errno>,
) -> Result<T, Errno> {
    let name = args.first().ok_or(Errno::NotFound)?;
    let search = env
        .iter()
        .find_map(|pair| pair.to_bytes().strip_prefix(b"PATH="))
        .unwrap_or(DEFAULT_PATH);
    let path = if name.contains(&b'/') {
        name.clone()
    } else {
        candidates(os, name, search)
            .next()
            .ok_or(Errno::NotFound)
            .inspect_err(|_| os.note_missing(name))?
    };
    let mut args: Vec<CString> = args.iter().map(|arg| c_string(arg)).collect();
    match start(&Command {
        path: &path,
        args: &args,
        env,
        dups,
        group: None,
    }) {
        Err(Errno::ExecFormat) => {
            args.splice(..1, [c_string(b"/bin/sh"), c_string(&path)]);
            start(&Command {
                path: b"/bin/sh",
                args: &args,
                env,
                dups,
                group: None,
            })
        }
        other => other,
    }
}

pub fn spawn(
    os: &dyn Os,
    args: &[Vec<u8>],
    env: &[CString],
    dups: &[(Fd, Fd)],
) -> Result<Pid, Errno> {
    launch(os, args, env, dups, |command| os.spawn(command))
}

/// The arguments that run `script` in a shell.
pub fn shell_command(script: &[u8]) -> Vec<Vec<u8>> {
    vec![b"/bin/sh".to_vec(), b"-c".to_vec(), script.to_vec()]
}

/// The status for a command that could not be started.
pub fn launch_status(error: Errno) -> i32 {
    if error == Errno::NotFound { 127 } else { 126 }
}

impl Context {
    /// Runs a command to its end, after the output so far.
    pub async fn run(&mut self, args: &[Vec<u8>], dups: &[(Fd, Fd)]) -> Result<WaitStatus, Errno> {
        self.out.flush().await?;
        self.os
            .wait(spawn(&*self.os, args, &self.invocation.env, dups)?)
            .await
    }

    /// Runs a command, and returns its output.
    pub async fn capture(&mut self, args: &[Vec<u8>]) -> Result<Vec<u8>, Errno> {
        Ok(self.capture_with(args, &[]).await?.0)
    }

    /// Likewise, with other descriptors for it, and how it ended.
    pub async fn capture_with(
        &mut self,
        args: &[Vec<u8>],
        dups: &[(Fd, Fd)],
    ) -> Result<(Vec<u8>, WaitStatus), Errno> {
        let (reading, writing) = self.os.pipe()?;
        let mut reader = Reader::owning(&self.os, reading);
        let child = spawn(
            &*self.os,
            args,
            &self.invocation.env,
            &[dups, &[(writing, STDOUT)]].concat(),
        );
        self.os.close(writing)?;
        let output = reader.read_all().await;
        let status = self.os.wait(child?).await?;
        Ok((output?, status))
    }

    /// Becomes another program, so it returns only to say why it could not.
    pub async fn exec(&mut self, args: &[Vec<u8>], env: &[CString], excuse: &str) -> Failure {
        let _ = self.out.flush().await;
        match launch(&*self.os, args, env, &[], |command| {
            self.os.begin_exec(command)
        }) {
            Ok(()) => std::future::pending().await,
            Err(error) => {
                self.warn(format!("{excuse}{}: {error}", quote_value(&args[0])));
                Failure::Status(launch_status(error))
            }
        }
    }
}
