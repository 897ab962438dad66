//! Times the sandbox's git on a mounted repository, beside the real git.

use super::tellin;
use super::timing::{median, temporary_folder};
use crate::shell::Result;
use std::fmt::Write as _;
use std::fs;
use std::io::Write as _;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

const FILES: usize = 7000;
const FILES_PER_FOLDER: usize = 7;
const HISTORIES: [usize; 2] = [100, 50_000];
const COMMANDS: [&str; 3] = ["git status", "git diff", "git log -n 20"];
const ROUNDS: usize = 5;
const RUNS: u32 = 10;

fn path_of(file: usize) -> String {
    let folder = file / FILES_PER_FOLDER;
    format!("src/part{}/module{folder}/file{file}.py", folder / 30)
}

/// For `git fast-import`: one commit with all the files, and then one for each small edit.
fn history(commits: usize) -> Result<String> {
    let mut stream = String::new();
    for commit in 0..commits {
        let time = 1_600_000_000 + 60 * commit;
        let committer = format!("committer Ann <ann@example.org> {time} +0000");
        writeln!(
            stream,
            "commit refs/heads/main\n{committer}\ndata <<END\nChange {commit}\nEND"
        )?;
        let edited = commit * 31 % FILES;
        for file in if commit == 0 {
            0..FILES
        } else {
            edited..edited + 1
        } {
            let text = format!("value = {file}\n").repeat(60);
            let path = path_of(file);
            writeln!(
                stream,
                "M 100644 inline {path}\ndata <<END\n{text}edit = {commit}\nEND"
            )?;
        }
    }
    Ok(stream)
}

fn in_folder(program: impl AsRef<Path>, folder: &Path) -> Command {
    let mut command = Command::new(program.as_ref());
    command
        .current_dir(folder)
        .env("GIT_CONFIG_GLOBAL", "/dev/null");
    command
}

fn make_repository(folder: &Path, commits: usize) -> Result {
    let script = r"git init -qb main; git fast-import --quiet; git reset -q --hard
        printf '*.py[co]\n__pycache__/\n/build/\n' > .gitignore; touch notes.txt src/cache.pyc";
    fs::create_dir_all(folder)?;
    let mut bash = in_folder("bash", folder);
    let mut child = bash.args(["-ec", script]).stdin(Stdio::piped()).spawn()?;
    let mut input = child.stdin.take().ok_or("bash has no input")?;
    input.write_all(history(commits)?.as_bytes())?;
    drop(input);
    if !child.wait()?.success() {
        return Err("the repository could not be made".into());
    }
    // A file that is as new as the index has to be read, which is not the usual state of a repository.
    std::thread::sleep(Duration::from_millis(1100));
    in_folder("git", folder)
        .args(["update-index", "-q", "--really-refresh"])
        .status()?;
    for file in (0..FILES).step_by(FILES / 5) {
        fs::write(folder.join(path_of(file)), "value = 0\n")?;
    }
    Ok(())
}

/// The milliseconds of one run within a shell, and what it prints.
fn measure(shell: &mut Command, command: &str) -> Result<(f64, Vec<u8>)> {
    let script = format!(
        "{command}; start=${{EPOCHREALTIME/[.,]}}
        for ((run = 0; run < {RUNS}; run++)); do {command} > /dev/null; done
        echo $((${{EPOCHREALTIME/[.,]}} - start)) >&2"
    );
    let output = shell.args(["-ec", &script]).output()?;
    let report = String::from_utf8_lossy(&output.stderr);
    let microseconds: f64 =
        (report.trim().parse()).map_err(|_| format!("{command} failed: {report}"))?;
    Ok((microseconds / 1e3 / f64::from(RUNS), output.stdout))
}

/// The medians of the real git, `--vfs` and `--sandbox`.
fn medians(folder: &Path, command: &str) -> Result<[f64; 3]> {
    let mut times = [[0.0; ROUNDS]; 3];
    for round in 0..ROUNDS {
        let (real, expected) = measure(&mut in_folder("bash", folder), command)?;
        times[0][round] = real;
        for (host, times) in ["--vfs", "--sandbox"].into_iter().zip(&mut times[1..]) {
            let mut tellin = in_folder(tellin(), folder);
            let (time, output) = measure(tellin.args([host, "--mount", "."]), command)?;
            if output != expected {
                return Err(format!("{host} gives a wrong result for {command}").into());
            }
            times[round] = time;
        }
    }
    Ok(times.map(|mut times| median(&mut times)))
}

pub fn bench() -> Result {
    println!("\n{FILES} files       commits       git      vfs  sandbox   sandbox / git");
    for commits in HISTORIES {
        let folder = temporary_folder("git");
        make_repository(&folder, commits)?;
        for command in COMMANDS {
            let [real, vfs, sandbox] = medians(&folder, command)?;
            let ratio = sandbox / real;
            println!(
                "{command:16}{commits:8}{real:7.1} ms{vfs:6.1} ms{sandbox:6.1} ms{ratio:16.2}"
            );
        }
        fs::remove_dir_all(&folder)?;
    }
    Ok(())
}
