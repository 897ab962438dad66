//! Sends what background jobs would print for the caller to logs, so that no job holds up a reply. The caller gets the
//! output of those that end in time, and for the others the path of the log.

use crate::call::Call;
use crate::caller::reaches_caller;
use crate::output::job;
use tellin_os::{Fd, Os, Pid, Result, STDERR, STDOUT, Task};
use tellin_shell::{Diversion, JobReport, Shell};
use tellin_text::stream::Reader;

struct JobLog {
    shell_name: &'static str,
    path: Vec<u8>,
    /// Where its contents belong: standard output, unless only standard error was diverted.
    stream: Fd,
}

pub fn divert_job(shell: &Shell) -> Task<'_, Option<Diversion>> {
    Box::pin(async {
        let mut streams = vec![STDOUT, STDERR];
        streams.retain(|&fd| reaches_caller(shell, fd));
        let stream = *streams.first()?;
        let call = Call::new(shell, "");
        // Without a log, the job's output is better seen than lost.
        let (file, path) = job::create(&call.os, &call.logs()).await.ok()?;
        let report = Box::new(JobLog {
            shell_name: call.shell_name,
            path,
            stream,
        });
        Some(Diversion {
            file,
            streams,
            report,
        })
    })
}

async fn copy(os: &dyn Os, mut log: Reader, to: Fd) -> Result<()> {
    while let Some(chunk) = log.next_chunk().await? {
        os.write_all(to, chunk).await?;
    }
    Ok(())
}

impl JobReport for JobLog {
    fn deliver<'a>(&'a self, shell: &'a Shell, pid: Pid, is_last_chance: bool) -> Task<'a, bool> {
        Box::pin(async move {
            let os = shell.os();
            if reaches_caller(shell, self.stream)
                && let Some(log) = job::open_if_complete(os, &self.path).await
                && copy(&**os, log, self.stream).await.is_ok()
            {
                let _ = os.unlink(&self.path);
                return true;
            }
            if is_last_chance {
                let start = format!(
                    "{}: background job {pid} writes its output to ",
                    self.shell_name
                );
                let _ = os
                    .write_all(STDERR, &[start.as_bytes(), &self.path, b"\n"].concat())
                    .await;
            }
            is_last_chance
        })
    }
}
