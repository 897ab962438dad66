//! The session's shell. The leading process borrows it for each piece of work, and a copy stays behind, from which the
//! session goes on if that process is killed.

use super::work::ABANDON;
use crate::kernel::{HOME, USER};
use crate::protocol::{Bytes, Script};
use std::cell::RefCell;
use std::ffi::CString;
use std::rc::Rc;
use tellin_agent::output::PREFIX_VARIABLE;
use tellin_agent::reply::{Ending, text};
use tellin_agent::{CALLER_VARIABLE, Exported};
use tellin_os::{Os, Task};
use tellin_shell::{Outcome, Shell, Startup};

const PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// The script file that a shell with these arguments would run.
pub fn script_name(args: &[Vec<u8>]) -> Option<Vec<u8>> {
    Startup::parse(args).ok()?.file().map(Vec::from)
}

#[derive(Clone)]
pub enum Resting {
    /// A snapshot's script is not trusted, so it runs as part of the first work, within that work's limits.
    Unborn {
        script: Rc<[u8]>,
        env: Rc<[CString]>,
    },
    Live(Box<Shell>),
}

#[derive(Default)]
struct Returned {
    shell: Option<(Shell, Exported)>,
    outcome: Option<Outcome>,
}

/// The lender's end.
pub struct Loan {
    returned: Rc<RefCell<Returned>>,
    pub is_request: bool,
}

/// The borrower's end. It gives the shell back however its process ends.
struct Borrowed {
    shell: Option<(Shell, Exported)>,
    returned: Rc<RefCell<Returned>>,
}

impl Drop for Borrowed {
    fn drop(&mut self) {
        self.returned.borrow_mut().shell = self.shell.take();
    }
}

impl Loan {
    pub fn has_result(&self) -> bool {
        self.returned.borrow().outcome.is_some()
    }
}

fn split(pair: &CString) -> (&[u8], &[u8]) {
    let pair = pair.to_bytes();
    memchr::memchr(b'=', pair).map_or((pair, b""), |equals| (&pair[..equals], &pair[equals + 1..]))
}

impl Resting {
    /// `script` is empty unless a snapshot has one.
    pub fn new(script: &[u8], given: &[Bytes], agent: Option<&str>) -> Self {
        let defaults = [
            ("HOME", HOME),
            ("LANG", "C.UTF-8"),
            ("PATH", PATH),
            ("USER", USER),
        ];
        let defaults = defaults
            .iter()
            .filter(|_| script.is_empty())
            .map(|(name, value)| format!("{name}={value}").into_bytes());
        let mut env: Vec<CString> = defaults
            .filter_map(|pair| CString::new(pair).ok())
            .collect();
        env.extend(agent.map(tellin_agent::environment).unwrap_or_default());
        env.extend(
            given
                .iter()
                .filter_map(|pair| CString::new(pair.to_vec()).ok()),
        );
        Self::Unborn {
            script: script.into(),
            env: env.into(),
        }
    }

    pub fn copy_onto(&self, os: Rc<dyn Os>) -> Self {
        match self {
            Self::Live(shell) => Self::Live(Box::new(shell.clone_onto(os))),
            unborn => unborn.clone(),
        }
    }

    /// What gives a new shell this state.
    pub fn script(&self, os: Rc<dyn Os>) -> Vec<u8> {
        match self {
            Self::Live(shell) if shell.os().pid() == os.pid() => Shell::clone(shell).dump_state(),
            Self::Live(shell) => shell.clone_onto(os).dump_state(),
            Self::Unborn { script, env } if script.is_empty() => {
                tellin_agent::new_shell(os, env).dump_state()
            }
            Self::Unborn { script, env } => {
                let export = |pair: &CString| {
                    let quoted = pair
                        .to_bytes()
                        .split(|&byte| byte == b'\'')
                        .collect::<Vec<_>>()
                        .join(&br"'\''"[..]);
                    [b"\nbuiltin export '", &quoted[..], b"'"].concat()
                };
                script
                    .iter()
                    .copied()
                    .chain(env.iter().flat_map(export))
                    .collect()
            }
        }
    }

    async fn wake(self, os: Rc<dyn Os>) -> Shell {
        let (script, env) = match self {
            Self::Live(shell) if shell.os().pid() == os.pid() => return *shell,
            Self::Live(shell) => return shell.clone_onto(os),
            Self::Unborn { script, env } => (script, env),
        };
        let mut shell = tellin_agent::new_shell(os, &env);
        if !script.is_empty() {
            // Whatever fails in it has been reported, and the rest is still of use.
            let _ = shell.eval(&script).await;
            // These described the run that saved it.
            let _ = shell
                .eval(format!("builtin unset {CALLER_VARIABLE} {PREFIX_VARIABLE}").as_bytes())
                .await;
            for (name, value) in env.iter().map(split) {
                shell.export(name, value);
            }
        }
        shell
    }

    /// Runs `script` as a subshell would, and yields its status.
    pub fn run_copy(&self, os: Rc<dyn Os>, script: Vec<u8>) -> impl Future<Output = i32> + use<> {
        let waking = self.clone().wake(os);
        async move { waking.await.run_request(&script).await.status }
    }

    /// The task is for the leading process, which it ends only if the work is a whole run.
    pub fn lend(
        &mut self,
        os: Rc<dyn Os>,
        script: Script,
        is_agent: bool,
    ) -> (Loan, Task<'static, Option<i32>>) {
        // The original is what runs, since a copy starts with empty caches.
        let original = std::mem::replace(self, self.clone());
        let loan = Loan {
            returned: Rc::default(),
            is_request: !matches!(script, Script::Main { .. }),
        };
        let mut borrowed = Borrowed {
            shell: None,
            returned: loan.returned.clone(),
        };
        let task = async move {
            let mut shell = original.wake(os).await;
            if is_agent {
                tellin_agent::mark_output(&mut shell);
            }
            let exported = Exported::of(&shell);
            let (shell, _) = borrowed.shell.insert((shell, exported));
            let outcome = match script {
                Script::Main { args, file } => return Some(run_main(shell, args, file).await),
                Script::Request(text) => run_request(shell, &text).await,
                Script::Guarded(text) => {
                    shell.interrupt_on(ABANDON);
                    Outcome {
                        exited: false,
                        ..shell.run_request(&text).await
                    }
                }
            };
            borrowed.returned.borrow_mut().outcome = Some(outcome);
            None
        };
        (loan, Box::pin(task))
    }

    /// `death` is the status of the leading process, if it has ended, and `os` that of the present one.
    pub fn take_back(&mut self, loan: Loan, os: &Rc<dyn Os>, death: Option<i32>) -> Ending {
        let Returned { shell, outcome } = loan.returned.take();
        let Outcome { status, exited } = outcome.unwrap_or(Outcome {
            status: death.unwrap_or(1),
            exited: !loan.is_request,
        });
        match shell.filter(|_| outcome.is_some() || !loan.is_request) {
            Some((shell, mut exported)) => {
                let ending = exported.ending(&shell, status, exited);
                *self = Self::Live(Box::new(shell));
                ending
            }
            None => {
                if let Self::Live(shell) = self {
                    // If it is gone, the process is better off where it is.
                    let _ = os.chdir(shell.cwd());
                }
                Ending {
                    status,
                    exited,
                    cwd: text(os.cwd().unwrap_or_default()),
                    ..Ending::default()
                }
            }
        }
    }

    /// A shell to ask questions of. A snapshot's functions and variables are not in it until they have been restored.
    pub fn sample(&self, os: Rc<dyn Os>) -> Shell {
        match self {
            Self::Live(shell) => shell.clone_onto(os),
            Self::Unborn { env, .. } => tellin_agent::new_shell(os, env),
        }
    }
}

async fn run_request(shell: &mut Shell, script: &[u8]) -> Outcome {
    shell.interrupt_on(ABANDON);
    let mut outcome = shell.run_request(script).await;
    if outcome.exited {
        outcome.status = shell.finish(outcome.status).await;
    }
    outcome
}

async fn run_main(shell: &mut Shell, args: Vec<Bytes>, file: Option<Bytes>) -> i32 {
    let args: Vec<_> = args.into_iter().map(Bytes::into_vec).collect();
    match (file, Startup::parse(&args)) {
        (Some(text), Ok(mut startup)) => {
            startup.supply_file(text.into_vec());
            shell.run_main(startup).await
        }
        _ => tellin_agent::run_main(shell, &args).await,
    }
}
