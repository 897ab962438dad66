//! Tells the streams that reach the caller from pipes and files, in this shell and in any that it starts.

use crate::call::Call;
use crate::output::job;
use tellin_os::{Fd, Os, STDERR, STDOUT, Task};
use tellin_shell::{Diversion, Shell};

/// Holds the identities of those streams. A shell that finds it set is nested in one that keeps the budget.
pub const CALLER_VARIABLE: &str = "TELLIN_CALLER";

fn identity(os: &dyn Os, fd: Fd) -> Option<String> {
    os.fstat(fd)
        .ok()
        .map(|stream| format!("{}:{}", stream.device, stream.inode))
}

/// Records that standard output and standard error, as they are now, go to the caller.
pub fn mark_output(shell: &mut Shell) {
    let identities = [STDOUT, STDERR].map(|fd| identity(&**shell.os(), fd).unwrap_or_default());
    shell.export(CALLER_VARIABLE.as_bytes(), identities.join(",").as_bytes());
}

/// Sends to a log whatever a background job would print for the caller.
pub fn divert_job(shell: &Shell) -> Task<'_, Option<Diversion>> {
    Box::pin(async {
        let marked = shell.get(CALLER_VARIABLE.as_bytes())?;
        let is_marked = |own: String| {
            marked
                .split(|&byte| byte == b',')
                .any(|other| other == own.as_bytes())
        };
        let mut streams = vec![STDOUT, STDERR];
        streams.retain(|&fd| identity(&**shell.os(), fd).is_some_and(is_marked));
        if streams.is_empty() {
            return None;
        }
        let call = Call::new(shell, &[]);
        let name = call.shell_name;
        // Without a log, the job's output is better seen than lost.
        let (log, path) = job::create(&call.os, &call.logs()).await.ok()?;
        let announce = move |pid| {
            [
                format!("{name}: background job {pid} writes its output to ").as_bytes(),
                &path,
                b"\n",
            ]
            .concat()
        };
        Some(Diversion {
            file: log,
            streams,
            announce: Box::new(announce),
        })
    })
}
