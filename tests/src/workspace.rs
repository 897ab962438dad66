//! A throwaway place to run commands in.

use crate::process::stop_ignoring_signals;
use crate::{Host, Output, Process};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};
use tempfile::TempDir;

const NOBODY: u32 = 65534;
const BINARIES: [&str; 2] = ["tellin", "tellin-sandbox"];

/// Holds `bin`, `home`, `tmp`, and the empty `work` in which commands start.
pub struct Workspace {
    folder: TempDir,
}

fn is_root() -> bool {
    nix::unistd::geteuid().is_root()
}

fn built_binaries() -> PathBuf {
    if let Some(folder) = env::var_os("TELLIN_BIN") {
        return fs::canonicalize(folder).expect("TELLIN_BIN names a folder");
    }
    let own = env::current_exe().expect("the test has a path");
    own.ancestors()
        .skip(1)
        .find(|folder| !folder.ends_with("deps"))
        .expect("the test is in a folder")
        .to_owned()
}

impl Default for Workspace {
    fn default() -> Self {
        // Under /tmp itself, since a socket's path has to be short.
        let folder = tempfile::Builder::new()
            .prefix("tellin-test-")
            .tempdir_in("/tmp")
            .expect("/tmp is writable");
        let workspace = Self { folder };
        for name in ["bin", "home", "tmp", "work"] {
            fs::create_dir(workspace.path(name)).unwrap();
            workspace.hand_over(&workspace.path(name));
        }
        fs::set_permissions(workspace.folder.path(), fs::Permissions::from_mode(0o755)).unwrap();
        // The build folder may be under a home that the unprivileged user cannot enter.
        for name in BINARIES {
            let (built, linked) = (
                built_binaries().join(name),
                workspace.path("bin").join(name),
            );
            if built.exists() && fs::hard_link(&built, &linked).is_err() {
                // In another process: one forked by a thread of this one could inherit the open file, and make it busy.
                assert!(
                    Command::new("cp")
                        .arg(built)
                        .arg(linked)
                        .status()
                        .unwrap()
                        .success()
                );
            }
        }
        workspace
    }
}

impl Workspace {
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().canonicalize().unwrap().join(name)
    }

    /// Puts Python and the other programs of the sandbox beside its binary.
    pub fn with_programs() -> Self {
        let (workspace, built) = (Self::default(), built_binaries().join("tellin-programs"));
        let copy = |how: &str| {
            let mut cp = Command::new("cp");
            let copied = cp.arg(how).arg(&built).arg(workspace.path("bin")).output();
            copied.unwrap().status.success()
        };
        assert!(
            copy("-RPl") || copy("-RPf"),
            "{} is missing: run `cargo xtask test`",
            built.display()
        );
        workspace
    }

    /// Gives a file to the user that commands run as.
    pub fn hand_over(&self, path: &Path) {
        if is_root() {
            std::os::unix::fs::chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
        }
    }

    /// Makes a file in the folder where commands start.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path("work").join(name);
        fs::write(&path, contents).unwrap();
        self.hand_over(&path);
        path
    }

    /// A file in the folder where commands start.
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path("work").join(name))
            .unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    /// What real bash prints for a script that must succeed.
    pub fn bash(&self, script: &str) -> String {
        let output = Process::run(self.command("bash").args(["-ec", script]));
        assert_eq!(output.status, Some(0), "{script}: {}", output.stderr);
        output.stdout
    }

    /// Every name under `folder`, with its kind, its mode, and its target or a sum of its contents.
    pub fn listing(&self, folder: &str) -> String {
        self.bash(&format!(
            "find {folder} -printf '%p %y %m %l\\n' -type f -exec cksum {{}} + | sort"
        ))
    }

    /// Runs tellin to its end.
    pub fn run(&self, host: Host, args: &[&str]) -> Output {
        Process::run(self.tellin(host).args(args))
    }

    /// Any program, with a fixed environment and no input.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        stop_ignoring_signals();
        let mut command = Command::new(program.as_ref());
        command
            .current_dir(self.path("work"))
            .stdin(Stdio::null())
            .env_clear();
        command.env(
            "PATH",
            format!(
                "{}:/usr/local/bin:/usr/bin:/bin",
                self.path("bin").display()
            ),
        );
        command
            .env("HOME", self.path("home"))
            .env("TMPDIR", self.path("tmp"));
        command.env("LC_ALL", "C.UTF-8").env("TZ", "UTC");
        if is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }

    pub fn tellin(&self, host: Host) -> Command {
        let binary = self.path("bin/tellin");
        assert!(
            binary.exists(),
            "{} has no tellin: run `cargo xtask test`",
            built_binaries().display()
        );
        let mut command = self.command(binary);
        command.arg0("tellin").args(host.flags());
        command
    }
}
