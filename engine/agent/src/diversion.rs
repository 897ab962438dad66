//! Sends what background jobs would print for the caller to logs.

use crate::call::Call;
use crate::caller::reaches_caller;
use crate::output::job;
use tellin_os::{STDERR, STDOUT, Task};
use tellin_shell::{Diversion, Shell};

/// Sends to a log whatever a background job would print for the caller.
pub fn divert_job(shell: &Shell) -> Task<'_, Option<Diversion>> {
    Box::pin(async {
        let mut streams = vec![STDOUT, STDERR];
        streams.retain(|&fd| reaches_caller(shell, fd));
        if streams.is_empty() {
            return None;
        }
        let call = Call::new(shell, "");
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
