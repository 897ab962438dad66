//! The session's shell. The leading process borrows it for each piece of work, and a copy stays behind, from which the
//! session goes on if that process is killed.

use crate::kernel::{HOME, USER};
use crate::protocol::Bytes;
use std::cell::{Cell, RefCell};
use std::ffi::CString;
use std::rc::Rc;
use tellin_agent::output::PREFIX_VARIABLE;
use tellin_agent::reply::{Ending, text};
use tellin_agent::{CALLER_VARIABLE, Exported};
use tellin_os::{Os, Task};
use tellin_session::{Script, Terminal, Work};
use tellin_shell::{Dumpable, Outcome, Request, Shell, Startup};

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

/// What the lender and the borrower share.
#[derive(Default)]
struct Terms {
    shell: RefCell<Option<(Shell, Exported)>>,
    outcome: Cell<Option<Outcome>>,
    /// The session has gone on without this shell, and does not want it back.
    is_set_aside: Cell<bool>,
}

/// The lender's end.
pub struct Loan {
    terms: Rc<Terms>,
    pub is_request: bool,
}

/// The borrower's end. It gives the shell back however its process ends.
struct Borrowed {
    shell: Option<(Shell, Exported)>,
    terms: Rc<Terms>,
}

impl Drop for Borrowed {
    fn drop(&mut self) {
        self.terms.shell.replace(self.shell.take());
    }
}

impl Loan {
    /// Once a request has come to its end.
    pub fn status(&self) -> Option<i32> {
        self.terms.outcome.get().map(|outcome| outcome.status)
    }

    pub fn set_aside(&self) {
        self.terms.is_set_aside.set(true);
    }

    pub fn is_set_aside(&self) -> bool {
        self.terms.is_set_aside.get()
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

    /// For a new leader in the same machine.
    pub fn successor(&self, os: Rc<dyn Os>) -> Self {
        match self {
            Self::Live(shell) => Self::Live(Box::new(shell.successor(os))),
            unborn => unborn.clone(),
        }
    }

    /// As the shell reached it.
    pub fn directory(&self) -> Option<&[u8]> {
        match self {
            Self::Live(shell) => Some(shell.cwd()),
            Self::Unborn { .. } => None,
        }
    }

    /// `None` if only [`Resting::script`] can tell.
    pub fn dumpable(&self, os: &dyn Os) -> Option<Dumpable> {
        match self {
            Self::Live(shell) if shell.os().pid() == os.pid() => Some(shell.dumpable()),
            _ => None,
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

    /// The task is for the process of `os`, which it ends only if the work is a whole run.
    pub fn lend(
        &mut self,
        os: Rc<dyn Os>,
        work: Work,
        is_agent: bool,
    ) -> (Loan, Task<'static, Option<i32>>) {
        let Work {
            script,
            directory,
            terminal,
            ..
        } = work;
        let has_own_terminal = terminal.is_some_and(|terminal| !terminal.is_relayed);
        // The original is what runs, since a copy starts with empty caches.
        let original = std::mem::replace(self, self.clone());
        let loan = Loan {
            terms: Rc::default(),
            is_request: !matches!(script, Script::Main { .. }),
        };
        let mut borrowed = Borrowed {
            shell: None,
            terms: loan.terms.clone(),
        };
        let task = async move {
            let mut shell = original.wake(os).await;
            if is_agent {
                tellin_agent::mark_output(&mut shell);
            }
            let (exported, terms) = (Exported::of(&shell), borrowed.terms.clone());
            let (shell, _) = borrowed.shell.insert((shell, exported));
            let (text, is_guarded) = match script {
                Script::Main { args, file } => return Some(run_main(shell, args, file).await),
                Script::Request(text) => (text, false),
                Script::Guarded(text) => (text, true),
            };
            let request = Request {
                script: &text,
                directory: directory.as_ref().map(|path| &path[..]),
                terminal_type: has_own_terminal.then_some(Terminal::TYPE),
                is_guarded,
                is_set_aside: &|| terms.is_set_aside.get(),
            };
            terms.outcome.set(Some(shell.serve(request).await));
            None
        };
        (loan, Box::pin(task))
    }

    /// Gives the ending, but for its status. `os` is that of the present leader.
    pub fn take_back(&mut self, loan: Loan, os: &Rc<dyn Os>) -> Ending {
        let outcome = loan.terms.outcome.get();
        let exited = outcome.map_or(!loan.is_request, |outcome| outcome.exited);
        match loan
            .terms
            .shell
            .take()
            .filter(|_| outcome.is_some() || !loan.is_request)
        {
            Some((shell, mut exported)) => {
                let ending = exported.ending(&shell, 0, exited);
                *self = Self::Live(Box::new(shell));
                ending
            }
            None => {
                if let Self::Live(shell) = self {
                    // If it is gone, the process is better off where it is.
                    let _ = os.chdir(shell.cwd());
                }
                Ending {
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
