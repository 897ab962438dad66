//! The interactive shell, on a real pseudo-terminal with an emulated screen.

use nix::poll::{PollFd, PollFlags, poll};
use nix::pty::{Winsize, openpty};
use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command};
use std::sync::{Arc, Mutex};
use tellin_tests::{Host, Workspace, eventually, is_running};

const CONTROL_C: &str = "\x03";
const CONTROL_Z: &str = "\x1a";

struct Terminal {
    keys: File,
    /// The far end, for `stty`.
    device: File,
    screen: Arc<Mutex<vt100::Parser>>,
    child: Child,
}

/// Starts tellin on a new terminal, and gives the two ends of that.
fn start(workspace: &Workspace, host: Host, env: &[(&str, &str)]) -> (File, File, Child) {
    let pty = openpty(
        &Winsize {
            ws_row: 50,
            ws_col: 100,
            ws_xpixel: 0,
            ws_ypixel: 0,
        },
        None,
    )
    .unwrap();
    // Copies, since these are not closed on exec.
    let (keys, device) = (
        File::from(pty.master).try_clone().unwrap(),
        File::from(pty.slave).try_clone().unwrap(),
    );
    let mut command = workspace.command("perl");
    // The first terminal that the leader of a new session opens becomes its own. Another test's may have leaked in.
    let leader = "POSIX::close $_ for 3..255; setsid; close STDIN; open STDIN, '+<', shift or die; \
                  exec { shift } 'tellin', @ARGV";
    let name = nix::unistd::ttyname(&device).unwrap();
    workspace.hand_over(&name);
    command
        .args(["-MPOSIX", "-e", leader])
        .arg(name)
        .arg(workspace.path("bin/tellin"))
        .args(host.flags());
    command
        .env("TERM", "xterm-256color")
        .envs(env.iter().copied());
    let child = command
        .stdout(device.try_clone().unwrap())
        .stderr(device.try_clone().unwrap())
        .spawn()
        .unwrap();
    (keys, device, child)
}

/// Reads up to and including `end`.
fn read_through(keys: &mut File, end: &str) -> String {
    let mut text = Vec::new();
    while !text.ends_with(end.as_bytes()) {
        let mut watch = [PollFd::new(keys.as_fd(), PollFlags::POLLIN)];
        assert_eq!(
            poll(&mut watch, 60_000u16),
            Ok(1),
            "no {end:?} in {:?}",
            String::from_utf8_lossy(&text)
        );
        let mut byte = [0];
        keys.read_exact(&mut byte).unwrap();
        text.extend(byte);
    }
    String::from_utf8(text).unwrap()
}

impl Terminal {
    fn open(workspace: &Workspace, host: Host, env: &[(&str, &str)]) -> Self {
        let (keys, device, child) = start(workspace, host, env);
        let screen = Arc::new(Mutex::new(vt100::Parser::new(50, 100, 0)));
        let (mut output, shared) = (keys.try_clone().unwrap(), screen.clone());
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(count @ 1..) = output.read(&mut buffer) {
                shared.lock().unwrap().process(&buffer[..count]);
            }
        });
        let terminal = Self {
            keys,
            device,
            screen,
            child,
        };
        terminal.await_prompt();
        terminal
    }

    fn text(&self) -> String {
        self.screen.lock().unwrap().screen().contents()
    }

    fn cursor(&self) -> (u16, u16) {
        self.screen.lock().unwrap().screen().cursor_position()
    }

    fn expect(&self, what: &str, holds: impl Fn(&str) -> bool) {
        assert!(
            eventually(|| holds(&self.text())),
            "expected {what:?} in:\n{}",
            self.text()
        );
    }

    fn expect_line(&self, line: &str) {
        self.expect(line, |text| {
            text.lines().any(|shown| shown.trim_end() == line)
        });
    }

    fn await_prompt(&self) {
        self.expect("a prompt", |text| text.trim_end().ends_with(['$', '%']));
    }

    fn press(&mut self, keys: &str) {
        self.keys.write_all(keys.as_bytes()).unwrap();
    }

    /// Types at the prompt, and waits for a line of output and the next prompt.
    fn run(&mut self, keys: &str, line: &str) {
        self.press(&format!("{keys}\r"));
        self.expect_line(line);
        self.await_prompt();
    }

    fn complete(&mut self, start: &str, completed: &str) {
        self.press(start);
        self.expect(start, |text| text.contains(start));
        self.press("\t");
        self.expect(completed, |text| text.contains(completed));
    }

    fn stty(&self, args: &[&str]) -> String {
        let output = Command::new("stty")
            .args(args)
            .stdin(self.device.try_clone().unwrap())
            .output()
            .unwrap();
        String::from_utf8(output.stdout).unwrap()
    }

    fn exit(mut self, keys: &str) -> Option<i32> {
        self.press(keys);
        assert!(
            eventually(|| self.child.try_wait().unwrap().is_some()),
            "{}",
            self.text()
        );
        self.child.wait().unwrap().code()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

fn native(test: impl FnOnce(Terminal, &Workspace)) {
    let workspace = Workspace::default();
    test(Terminal::open(&workspace, Host::Native, &[]), &workspace);
}

fn on_each_host(test: impl Fn(Terminal)) {
    Host::each(|host, workspace| test(Terminal::open(workspace, host, &[])));
}

#[test]
fn lines_can_be_edited_continued_and_pasted() {
    on_each_host(|mut terminal| {
        terminal.run("cho $((6 * 8))\x01e\x05\x02\x02\x7f7", "42");
        terminal.press("for n in a b; do\r");
        terminal.expect("a continuation", |text| text.trim_end().ends_with('>'));
        terminal.run("echo line-$n; done", "line-b");
        terminal.run("\x1b[200~x=pas\recho ${x}ted\x1b[201~", "pasted");
        terminal.run("set -o vi; echo mode-$?", "mode-0");
        terminal.press("junk echo v$((1))");
        terminal.expect("the typed line", |text| text.contains("junk echo v$((1))"));
        let before = (
            terminal.cursor().0,
            terminal.text().lines().last().unwrap().trim_end().len() as u16,
        );
        terminal.press("\x1b");
        terminal.expect("the cursor to step back", |_| {
            terminal.cursor() == (before.0, before.1 - 1)
        });
        terminal.run("0dw", "v1");
        assert_eq!(terminal.exit("exit 7\r"), Some(7));
    });
}

#[test]
fn errors_show_in_the_prompt_and_never_end_the_shell() {
    on_each_host(|mut terminal| {
        terminal.press("set -eu; echo $nothing\r");
        terminal.expect("a failed status", |text| text.trim_end().ends_with("[1] $"));
        terminal.run("fi", "tellin: syntax error near unexpected token `fi'");
        terminal.run("gerp", "tellin: did you mean grep?");
        terminal.run(
            "PROMPT_COMMAND='n=seen'; PS1='$n \\W %'; cd /tmp",
            "seen tmp %",
        );
        terminal.run("echo one two", "one two");
        terminal.run("echo !$-again", "two-again");
        terminal.run("!! more", "two-again more");
        assert_eq!(terminal.exit("\x04"), Some(0));
    });
}

#[test]
fn tab_completes_commands_paths_variables_and_specifications() {
    on_each_host(|mut terminal| {
        terminal.run(
            "mkdir 'my dir'; echo inside > 'my dir/a&b'; LONG_NAME=value; complete -W 'alpha beta' echo; echo set-$?",
            "set-0",
        );
        terminal.complete("cat my", "cat my\\ dir/");
        terminal.press("\t");
        terminal.expect("the file", |text| text.contains("a\\&b"));
        terminal.run("", "inside");
        terminal.complete("echo be", "echo beta");
        terminal.complete("$LONG_N", "$LONG_NAME");
        terminal.run("", "beta value");
        terminal.complete("echo [7] | from json | sort-b", "| sort-by");
    });
}

#[test]
fn gits_completion_script_works() {
    native(|mut terminal, _| {
        terminal.run(
            ". /usr/share/bash-completion/completions/git; git init -q; echo loaded-$?",
            "loaded-0",
        );
        terminal.complete("git rev-pa", "git rev-pa");
        terminal.press("\x15");
        terminal.complete("git stas", "git stash");
        terminal.complete("li", "git stash list");
    });
}

#[test]
fn a_pipeline_can_be_suspended_and_resumed() {
    native(|mut terminal, _| {
        terminal.press("{ echo started; read x; echo \"got $x\"; } | cat\r");
        terminal.expect_line("started");
        terminal.press(CONTROL_Z);
        terminal.expect("a notice", |text| {
            text.contains("[1]+  Stopped") && text.trim_end().ends_with("[148] $")
        });
        terminal.run("exit", "There are stopped jobs.");
        terminal.press("fg %1\r");
        terminal.expect("the job's text", |text| {
            text.trim_end().ends_with("| cat") && text.contains("fg %1")
        });
        terminal.run("input", "got input");
        terminal.press("sh -c 'echo again; kill -STOP $$; exit 3'\r");
        terminal.expect("a second notice", |text| {
            text.matches("Stopped").count() == 2 && text.trim_end().ends_with('$')
        });
        terminal.press("bg; while jobs -rp > f; [ -s f ]; do sleep 0.1; done\r");
        terminal.expect("a notice of its end", |text| text.contains("[1]+  Exit 3"));
    });
}

#[test]
fn control_c_stops_a_program_a_loop_and_a_line() {
    on_each_host(|mut terminal| {
        for (name, script) in [
            ("program", "sleep 100"),
            ("loop", "while :; do :; done"),
            ("programs", "while :; do sleep 0.1; done"),
            ("read", "read x"),
        ] {
            terminal.press(&format!("sh -c 'echo in-{name}'; {script}; echo not-$?\r"));
            terminal.expect_line(&format!("in-{name}"));
            // It may come before the last command has the terminal, which the script could then outlive.
            assert!(
                eventually(|| {
                    terminal.press(CONTROL_C);
                    std::thread::sleep(std::time::Duration::from_millis(300));
                    terminal.text().trim_end().ends_with("[130] $")
                }),
                "{}",
                terminal.text()
            );
            terminal.run(&format!("echo after-{name}"), &format!("after-{name}"));
        }
        terminal.press("echo not-$?");
        terminal.expect("the typed line", |text| {
            text.trim_end().ends_with("$ echo not-$?")
        });
        terminal.press(CONTROL_C);
        terminal.await_prompt();
        terminal.run("echo alive", "alive");
        assert!(
            !terminal.text().lines().any(|line| line.starts_with("not-")),
            "{}",
            terminal.text()
        );
    });
}

#[test]
fn a_program_reads_what_is_typed() {
    on_each_host(|mut terminal| {
        terminal.press("echo ready; tr a-z A-Z\r");
        terminal.expect_line("ready");
        terminal.press("shout\r\x04");
        terminal.expect_line("SHOUT");
        terminal.await_prompt();
    });
}

#[test]
fn a_full_screen_program_gets_the_terminal_and_a_dead_one_gives_it_back() {
    native(|mut terminal, _| {
        terminal.press("seq 1000 | less\r");
        terminal.expect_line("49");
        terminal.press("G");
        terminal.expect_line("1000");
        terminal.press("q");
        terminal.expect("the first screen", |text| {
            text.contains("| less") && text.trim_end().ends_with('$')
        });
        terminal.run(
            "sh -c 'stty -echo -icanon; kill -9 $$'; stty -a | grep -o -- '.icanon' | tr ' ' +",
            "+icanon",
        );
    });
}

#[test]
fn a_resize_reaches_the_editor_and_the_variables() {
    native(|mut terminal, _| {
        terminal.press("echo typed");
        terminal.expect("the typed line", |text| text.contains("echo typed"));
        terminal
            .screen
            .lock()
            .unwrap()
            .screen_mut()
            .set_size(30, 60);
        terminal.stty(&["rows", "30", "cols", "60"]);
        terminal.run("-on", "typed-on");
        terminal.run("echo $COLUMNS $LINES", "60 30");
    });
}

#[test]
fn history_is_private_shared_and_lasting() {
    native(|mut first, workspace| {
        let mut second = Terminal::open(workspace, Host::Native, &[]);
        first.run(
            "echo \x1b[200~'from\rfirst'\x1b[201~ | tr '\\n' +; echo",
            "from+first+",
        );
        second.run("echo second-$((1 + 1))", "second-2");
        // Killed, so nothing can have been saved on the way out.
        drop((first, second));
        let file = workspace.path("home/.local/state/tellin/history");
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
        let mut third = Terminal::open(workspace, Host::Native, &[]);
        third.run("\x1b[A", "second-2");
        third.press("\x12first\x05");
        third.expect("the found line", |text| {
            !text.contains("i-search") && text.contains("first' | tr")
        });
        third.run("", "from+first+");
        third.run(
            "history --table | where status == 0 | first 2 | last | get command | cat",
            "echo second-$((1 + 1))",
        );
        third.press("echo sec");
        third.expect("a suggestion", |text| {
            text.trim_end().ends_with("echo second-$((1 + 1))")
        });
    });
}

#[test]
fn a_history_file_of_the_first_format_opens_whole() {
    let workspace = Workspace::default();
    workspace.bash("mkdir -p ~/.local/state/tellin");
    workspace.write(
        "../home/.local/state/tellin/history",
        "#1790000000\necho old\n#1790000001\nif true; then\n  echo two\nfi\n",
    );
    Terminal::open(&workspace, Host::Native, &[]).run("!2", "two");
}

#[test]
fn the_start_up_file_is_read_and_plain_terminals_get_no_escapes() {
    let workspace = Workspace::default();
    workspace.bash("mkdir -p ~/.config/tellin");
    workspace.write(
        "../home/.config/tellin/tellinrc",
        "alias greet='echo hello from rc'\n",
    );
    for env in [("TERM", "dumb"), ("NO_COLOR", "1")] {
        let mut terminal = Terminal::open(&workspace, Host::Native, &[env]);
        terminal.run("greet 'x'", "hello from rc x");
        let parser = terminal.screen.lock().unwrap();
        let mut cells = (0..100).filter_map(|column| parser.screen().cell(0, column));
        assert!(
            cells.all(|cell| cell.fgcolor() == vt100::Color::Default && !cell.bold()),
            "{env:?}"
        );
    }
}

#[test]
fn a_program_that_drives_the_shell_sees_what_bash_would_show_it() {
    let workspace = Workspace::default();
    let (mut keys, _device, mut child) = start(&workspace, Host::Native, &[("PS1", "<$?>")]);
    let (on, off) = ("\x1b[?2004h", "\x1b[?2004l\r");
    assert_eq!(read_through(&mut keys, "<0>"), format!("{on}<0>"));
    keys.write_all(b"echo 'one'; (exit 3)\n").unwrap();
    assert_eq!(
        read_through(&mut keys, "<3>"),
        format!("echo 'one'; (exit 3)\r\n{off}one\r\n{on}<3>")
    );
    // What is typed ahead is left for the command.
    keys.write_all(b"if read n\nthen (exit $n); fi\n7\n")
        .unwrap();
    assert_eq!(
        read_through(&mut keys, "<7>"),
        format!("if read n\r\n{off}{on}> then (exit $n); fi\r\n{off}{on}<7>")
    );
    keys.write_all(b"stty -echo\n").unwrap();
    read_through(&mut keys, "<0>");
    keys.write_all(b"echo two; false\n").unwrap();
    assert_eq!(
        read_through(&mut keys, "<1>"),
        format!("{off}\r\ntwo\r\n{on}<1>")
    );
    let _ = (child.kill(), child.wait());
}

#[test]
fn a_closed_terminal_ends_the_shell_and_its_jobs() {
    Host::each(|host, workspace| {
        for (before, after) in [
            ("", ""),
            ("set -o ignoreeof; trap : HUP;", ""),
            ("", "; sleep 100"),
            ("", "\nif true"),
        ] {
            let (mut keys, device, mut child) = start(workspace, host, &[]);
            let script = format!("{before} sleep 100 & echo $! > job; echo ready-$?{after}\n");
            keys.write_all(script.as_bytes()).unwrap();
            read_through(&mut keys, "ready-0");
            drop((keys, device));
            assert!(
                eventually(|| child.try_wait().unwrap().is_some()),
                "{script}"
            );
            assert!(
                host != Host::Native || eventually(|| !is_running(workspace.read("job").trim())),
                "{script}"
            );
        }
    });
}

#[test]
fn readlines_keys_work_and_can_be_bound() {
    on_each_host(|mut terminal| {
        terminal.run("echo 'first arg'", "first arg");
        terminal.run("echo second", "second");
        terminal.run("echo \x1b.+\x1b.\x1b.", "second+first arg");
        terminal.run(
            "echo one two\x17\x17\x19 \x19\x1bb\x1bu ab\x14",
            "one two one TWO ba",
        );
        terminal
            .run(r#"bind '"\e[A": history-search-backward' '"\C-o": "macro"' Space:magic-space; echo bound"#, "bound");
        terminal.run("echo s\x1b[A\x05-\x0f", "second+first arg-macro");
        terminal.run("echo !$ \x7f\x7fa", "second+first arg-macra");
        terminal.run(
            r#"bind -x '"\C-t": READLINE_LINE="echo at-$READLINE_POINT"'; echo set"#,
            "set",
        );
        terminal.run("four\x14", "at-4");
        terminal.run("set -o vi; echo vi", "vi");
        terminal.run("echo a.b cc dd ee\x1b0wcWnew\x1bwdw.$rf", "new ef");
    });
}

#[test]
fn a_long_line_wraps_and_can_be_changed_at_its_start() {
    native(|mut terminal, _| {
        let words = "日本語 word ".repeat(20);
        terminal.press(&format!("cho {words}end | wc -w"));
        terminal.expect("the typed line", |text| text.contains("| wc -w"));
        terminal.press("\x01e");
        terminal.expect("the changed line", |text| {
            text.replace(['\n', ' '], "")
                .ends_with(&format!("$echo{words}end|wc-w").replace(' ', ""))
        });
        terminal.run("", "41");
    });
}

#[test]
fn control_x_control_e_runs_what_the_editor_leaves() {
    Host::each(|host, workspace| {
        let mut terminal = Terminal::open(
            workspace,
            host,
            &[("EDITOR", "perl -pi -e s/before/after/")],
        );
        terminal.run("echo before-$?\x18\x05", "after-0");
    });
}

#[test]
fn inputrc_is_read() {
    let workspace = Workspace::default();
    workspace.write(
        "../home/.inputrc",
        "# Mine\r\n$if term=xterm\r\nset completion-ignore-case on\r\n$endif\r\n",
    );
    workspace.write("Notes-One", "in one\n");
    workspace.write("Notes-Two", "in two\n");
    let mut terminal = Terminal::open(&workspace, Host::Native, &[]);
    terminal.complete("cat no", "cat Notes-");
    terminal.press("\t");
    terminal.expect_line("Notes-One  Notes-Two");
    terminal.run("\t\t", "in two");
}
