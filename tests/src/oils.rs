//! Runs the spec suite of Oils on our hosts. The bash of this machine gives the right results.

use crate::{Host, Process, Workspace};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;
use std::{fs, io, thread};

const TIME_FOR_BASH: Duration = Duration::from_secs(5);
const TIME_FOR_US: Duration = Duration::from_secs(20);

/// Files that test other languages, or a terminal.
const FOREIGN_FILES: [&str; 8] = [
    "ysh-",
    "zsh-",
    "interactive",
    "prompt",
    "builtin-bind",
    "builtin-completion",
    "builtin-fc",
    "builtin-history",
];
/// Signs that a case needs Oils' own tree, Python or the real system, or that it races.
const FOREIGN_WORDS: [&str; 8] = [
    "REPO_ROOT",
    "spec/",
    "python",
    "read_from_fd",
    "show_fd_table",
    "/proc/",
    "PPID",
    "> >(",
];
/// The suite's Python programs, as functions that every host can run.
const PROGRAMS: [(&str, &str); 3] = [
    ("argv.py", r#"printf '%s:' $#; printf '[%s]' "$@"; echo"#),
    (
        "printenv.py",
        r#"while (($#)); do printenv "$1" || echo None; shift; done"#,
    ),
    (
        "stdout_stderr.py",
        r#"echo "${2-STDERR}" >&2; echo "${1-STDOUT}"; return "${3-0}""#,
    ),
];

struct Case {
    name: String,
    script: String,
}

/// Standard output, and the status unless time ran out.
type Observed = (String, Option<i32>);

/// Drops the expected results: lines that start with `## `, and the blocks that some of those open.
fn script_of<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    let (mut script, mut is_in_block) = (String::new(), false);
    for line in lines {
        match line.strip_prefix("## ").map(str::trim_end) {
            Some(note) if let Some(code) = note.strip_prefix("code: ") => return code.into(),
            Some(note) => is_in_block = note.ends_with("STDOUT:") || note.ends_with("STDERR:"),
            None if is_in_block => {}
            None => script.extend([line, "\n"]),
        }
    }
    script
}

fn starts_interactive_shell(line: &str) -> bool {
    let arguments = line.split_once("$SH ").map_or("", |(_, rest)| rest);
    let mut after_flags = arguments.split("-i").skip(1);
    after_flags.any(|rest| !rest.starts_with(|next: char| next.is_alphanumeric() || next == '_'))
}

fn can_run(script: &str) -> bool {
    let is_foreign = FOREIGN_WORDS.iter().any(|word| script.contains(word));
    !is_foreign
        && !script.trim().is_empty()
        && !script.contains('\0')
        && !script.lines().any(starts_interactive_shell)
}

fn cases_in(topic: &str, text: &str) -> Vec<Case> {
    let is_for_bash = |line: &str| line.starts_with("## compare_shells:") && line.contains("bash");
    if FOREIGN_FILES.iter().any(|start| topic.starts_with(start)) || !text.lines().any(is_for_bash)
    {
        return Vec::new();
    }
    let case = |block: &str| {
        let mut lines = block.split_terminator('\n');
        let name = format!("{topic}: {}", lines.next()?.trim());
        let script = Some(script_of(lines)).filter(|script| can_run(script))?;
        let used = PROGRAMS
            .iter()
            .filter(|(program, _)| script.contains(program));
        let functions: String = used
            .map(|(program, body)| format!("{program}() {{ {body}; }}; "))
            .collect();
        Some(Case {
            name,
            script: functions + &script,
        })
    };
    text.split("\n####").skip(1).filter_map(case).collect()
}

fn load(checkout: &Path) -> io::Result<Vec<Case>> {
    let mut cases = Vec::new();
    for entry in fs::read_dir(checkout.join("spec"))? {
        let entry = entry?;
        if let Some(topic) = entry.file_name().to_string_lossy().strip_suffix(".test.sh") {
            cases.extend(cases_in(
                topic,
                &String::from_utf8_lossy(&fs::read(entry.path())?),
            ));
        }
    }
    cases.sort_by(|left, right| left.name.cmp(&right.name));
    Ok(cases)
}

#[derive(Clone, Copy)]
enum Subject {
    Bash,
    /// A case whose result changes with the shell's name or folder cannot be compared.
    RenamedBash,
    Tellin(Host),
}

fn observe(workspace: &Workspace, subject: Subject, case: &Case) -> Observed {
    let own_path = |name: &str| workspace.path("bin").join(name).display().to_string();
    let (mut command, itself, patience) = match subject {
        Subject::Bash => (workspace.command("bash"), "bash".into(), TIME_FOR_BASH),
        Subject::RenamedBash => (
            workspace.command(own_path("renamed")),
            own_path("renamed"),
            TIME_FOR_BASH,
        ),
        Subject::Tellin(host @ (Host::Native | Host::Confine)) => {
            (workspace.tellin(host), own_path("tellin"), TIME_FOR_US)
        }
        Subject::Tellin(host) => (workspace.tellin(host), "bash".into(), TIME_FOR_US),
    };
    let mut script = String::new();
    for (variable, value) in [("SH", itself.as_str()), ("TMP", "$PWD")] {
        if [format!("${variable}"), format!("${{{variable}")]
            .iter()
            .any(|used| case.script.contains(used))
        {
            script += &format!("export {variable}={value}; ");
        }
    }
    let folder = tempfile::tempdir_in(workspace.path("work")).expect("the workspace is writable");
    workspace.hand_over(folder.path());
    command
        .current_dir(&folder)
        .env("HOME", folder.path())
        .env_remove("TMPDIR");
    // The sandbox keeps its compiled guest there.
    command.env("XDG_CACHE_HOME", workspace.path("home"));
    let output =
        Process::start(command.arg("-c").arg(script + &case.script)).finish_within(patience);
    (output.stdout, output.status)
}

fn observe_all(workspace: &Workspace, subject: Subject, cases: &[&Case]) -> Vec<Observed> {
    let next = AtomicUsize::new(0);
    let work = || {
        let mut results = Vec::new();
        while let index = next.fetch_add(1, Ordering::Relaxed)
            && let Some(case) = cases.get(index)
        {
            results.push((index, observe(workspace, subject, case)));
        }
        results
    };
    let mut results: Vec<_> = thread::scope(|scope| {
        let count = thread::available_parallelism().map_or(1, usize::from);
        let workers: Vec<_> = (0..count).map(|_| scope.spawn(work)).collect();
        workers
            .into_iter()
            .flat_map(|worker| worker.join().unwrap())
            .collect()
    });
    results.sort();
    results.into_iter().map(|(_, observed)| observed).collect()
}

/// Prints the cases that fail, and the score, for each host. Only names that hold `filter` are run.
pub fn score(checkout: &Path, filter: &str) -> Result<(), String> {
    let all = load(checkout).map_err(|error| format!("{}/spec: {error}", checkout.display()))?;
    let chosen: Vec<&Case> = all
        .iter()
        .filter(|case| case.name.contains(filter))
        .collect();
    let workspace = Workspace::default();
    let bash = Process::run(workspace.command("bash").args(["-c", "type -P bash"])).stdout;
    std::os::unix::fs::symlink(bash.trim_end(), workspace.path("bin/renamed"))
        .map_err(|error| error.to_string())?;
    let first = observe_all(&workspace, Subject::Bash, &chosen);
    let second = observe_all(&workspace, Subject::RenamedBash, &chosen);
    let (cases, expected): (Vec<&Case>, Vec<Observed>) =
        (chosen.into_iter().zip(first).zip(second))
            .filter(|((_, first), second)| first == second && first.1.is_some())
            .map(|(kept, _)| kept)
            .unzip();
    if cases.is_empty() {
        return Err("there is no case to run".into());
    }
    for host in Host::selected() {
        let observed = observe_all(&workspace, Subject::Tellin(host), &cases);
        let failed: Vec<_> = (0..cases.len())
            .filter(|&index| observed[index] != expected[index])
            .collect();
        for &index in &failed {
            println!("{} fails {}", host.name(), cases[index].name);
            if !filter.is_empty() {
                println!(
                    "{}\nbash: {:?}\nours: {:?}\n",
                    cases[index].script, expected[index], observed[index]
                );
            }
        }
        println!(
            "{}: {} of {} pass",
            host.name(),
            cases.len() - failed.len(),
            cases.len()
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_case_is_its_code_without_its_results() {
        let text = "## compare_shells: dash bash\n\n#### one\necho a\n## STDOUT:\na\n## END\necho b\n## status: 0\n\
            #### two\n## code: exit 3\n#### three\n$SH --norc -i -c true\n";
        let cases = super::cases_in("topic", text);
        let found: Vec<_> = cases
            .iter()
            .map(|case| [&case.name, &case.script])
            .collect();
        assert_eq!(
            found,
            [["topic: one", "echo a\necho b\n"], ["topic: two", "exit 3"]]
        );
    }
}
