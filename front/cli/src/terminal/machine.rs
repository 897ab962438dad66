//! The prompt over a virtual machine. Each line is a request, and the real terminal stands in for the machine's.

use super::editor::{Adviser, Editor, Question};
use crate::session::Session;
use crate::settings::Settings;
use crate::{caller, signals};
use std::cell::{Cell, RefCell};
use std::ops::ControlFlow;
use std::task::Poll;
use tellin_machine::protocol::{Answer, Call};
use tellin_native_os::{NativeOs, TerminalSettings};
use tellin_os::{Errno, Os, STDIN, Signal, TerminalMode, Watch};
use tellin_session::{
    Display, Driver, Ending, InputMode, Report, Request, Script, Sink, Stream, WorkId,
};
use tellin_shell::keys::{Bindings, Keymap, Section};
use tellin_shell::{Completion, Typed};

/// At a terminal, history expansion makes the machine's shell interactive.
const GREETING: &str = "set -H";
/// Runs in a copy of the shell, so that `$?` stays.
const SURVEY: &str = r#"status=$?; set +eux; eval "${PROMPT_COMMAND-}" >&2; (exit $status); printf '%s\0' "${PS1@P}" "${PS2@P}"
{
    builtin bind -v
    for keymap in emacs vi-insert vi-command; do
        printf '\0'; builtin bind -m $keymap -ps; printf '\0'; builtin bind -m $keymap -X
    done
} 2>/dev/null"#;
/// Of a prompt or an edited line.
const MOST_HELD: usize = 16 << 20;
const KEYMAPS: [(Keymap, &str); 3] = [
    (Keymap::Emacs, "emacs"),
    (Keymap::ViInsert, "vi-insert"),
    (Keymap::ViCommand, "vi-command"),
];

struct Machine {
    session: RefCell<Box<dyn Session>>,
    driver: RefCell<Driver<Echo>>,
    /// A signal has come that ends the session.
    must_end: Cell<bool>,
}

/// Passes output on to the real terminal.
#[derive(Default)]
struct Echo {
    /// Standard output, if that is wanted instead.
    held: Option<Vec<u8>>,
}

impl Sink for Echo {
    type Reply = (Ending, Vec<u8>);

    fn show(&mut self, stream: Stream, bytes: &[u8]) {
        match (&mut self.held, stream) {
            (Some(held), Stream::Stdout) if held.len() < MOST_HELD => held.extend(bytes),
            (Some(_), Stream::Stdout) => {}
            _ => _ = caller::print(stream, bytes),
        }
    }

    fn reply(&mut self, report: Report) -> Self::Reply {
        (report.ending, self.held.take().unwrap_or_default())
    }
}

/// The machine's bindings, from what the survey printed after the prompts.
fn read_bindings<'a>(mut parts: impl Iterator<Item = &'a [u8]>) -> Bindings {
    let mut bindings = Bindings::default();
    let mut next_lines = || {
        parts
            .next()
            .unwrap_or_default()
            .split(|&byte| byte == b'\n')
    };
    next_lines().for_each(|setting| _ = bindings.apply(setting));
    for (keymap, name) in KEYMAPS {
        let (section, listed) = (Section(keymap, b""), Vec::from_iter(next_lines()));
        // A survey that was cut short leaves the usual keys.
        if listed.len() > 1 {
            let usual: Vec<Vec<u8>> = bindings
                .entries(section)
                .map(|(keys, _)| keys.to_vec())
                .collect();
            usual
                .iter()
                .for_each(|keys| bindings.bind(section, keys, None));
        }
        let _ = bindings.set(b"keymap", name.as_bytes());
        listed.iter().for_each(|line| _ = bindings.apply(line));
        next_lines().for_each(|line| _ = bindings.apply_listed_command(line));
    }
    bindings
}

fn quoted(text: &[u8]) -> Vec<u8> {
    [
        b"'",
        &text
            .split(|&byte| byte == b'\'')
            .collect::<Vec<_>>()
            .join(&br"'\''"[..])[..],
        b"'",
    ]
    .concat()
}

#[inline(never)]
pub fn converse(settings: &Settings) -> Result<i32, String> {
    let mut driver = Driver::new(0);
    driver.catch_strays(Echo::default());
    let machine = Machine {
        session: settings.open_session(false, false)?.into(),
        driver: driver.into(),
        must_end: false.into(),
    };
    signals::catch_signals();
    let status = machine.converse();
    machine.session.into_inner().close()?;
    status
}

impl Machine {
    fn call(&self, call: Call) -> Answer {
        self.session
            .borrow_mut()
            .runner()
            .map_or(Answer::Done, |runner| runner.call(call))
    }

    fn converse(&self) -> Result<i32, String> {
        let (mut editor, mut history) = (Editor::default(), Vec::new());
        let can_edit = std::env::var_os("TERM").is_some_and(|name| name != "dumb");
        let mut ending = self.run(GREETING.into())?;
        while !ending.exited && !self.must_end.get() {
            let survey = self.aside(SURVEY.into());
            let mut parts = survey.split(|&byte| byte == 0);
            let [prompt, continuation] = [(); 2].map(|()| parts.next().unwrap_or(b"$ "));
            let colour = crate::settings::wants_colour();
            let question = Question {
                prompt,
                continuation,
                bindings: &read_bindings(parts),
                colour,
                history: &history,
            };
            let edited = can_edit
                .then(|| editor.read(&question, &mut &*self))
                .flatten();
            match edited.unwrap_or_else(|| self.read_plainly(prompt, continuation)) {
                Typed::Text(text) => {
                    history.extend(
                        Some(text.trim_ascii_end().to_vec()).filter(|line| !line.is_empty()),
                    );
                    ending = self.run(text)?;
                }
                Typed::Interrupted => _ = self.take_signal(),
                Typed::End if NativeOs.terminal_size(STDIN).is_none() => break,
                Typed::End => ending = self.run("exit".into())?,
            }
        }
        Ok(ending.status)
    }

    fn take_signal(&self) -> Option<Signal> {
        signals::take_stop_signal().inspect(|signal| {
            self.must_end
                .set(self.must_end.get() || matches!(*signal, Signal::HUP | Signal::TERM));
        })
    }

    fn read_plainly(&self, prompt: &[u8], continuation: &[u8]) -> Typed {
        let mut text = Vec::new();
        while text.is_empty() || self.is_unfinished(&text) {
            let _ = caller::print(
                Stream::Stderr,
                if text.is_empty() {
                    prompt
                } else {
                    continuation
                },
            );
            match NativeOs.poll_read_until(STDIN, b'\n', usize::MAX, &mut text) {
                Poll::Ready(Ok(1..)) => {}
                Poll::Ready(Err(Errno::Interrupted)) => return Typed::Interrupted,
                _ => return Typed::End,
            }
            while !text.ends_with(b"\n")
                && matches!(
                    NativeOs.poll_read_until(STDIN, b'\n', usize::MAX, &mut text),
                    Poll::Ready(Ok(1..))
                )
            {}
        }
        Typed::Text(text)
    }

    fn is_unfinished(&self, text: &[u8]) -> bool {
        matches!(
            self.call(Call::IsUnfinished(text.to_vec().into())),
            Answer::Flag(true)
        )
    }

    fn start(&self, request: Request, echo: Echo) -> Result<WorkId, String> {
        let session = &mut *self.session.borrow_mut();
        self.driver
            .borrow_mut()
            .start(session.host(), request, echo)
    }

    /// Runs a script in a copy of the shell, and gives its output.
    fn aside(&self, script: Vec<u8>) -> Vec<u8> {
        let request = Request {
            is_aside: true,
            ..Request::new(Script::Request(script.into()))
        };
        let echo = Echo {
            held: Some(Vec::new()),
        };
        let started = self.start(request, echo);
        started
            .map(|id| self.attend(id, |_| Signal::KILL).1)
            .unwrap_or_default()
    }

    fn run(&self, script: Vec<u8>) -> Result<Ending, String> {
        let size = NativeOs.terminal_size(STDIN);
        let request = Request {
            stdin: None,
            display: size.map_or(Display::Streams, |(columns, rows)| Display::Relayed {
                columns,
                rows,
            }),
            ..Request::new(Script::Request(script.into()))
        };
        let id = self.start(request, Echo::default())?;
        let (settings, mut interrupts) = (TerminalSettings::of(STDIN), 0);
        let (ending, _) = self.attend(id, |signal| {
            // Whatever ignores two interrupts is killed by the third. After a hang-up, nobody can send those.
            interrupts += 1;
            if interrupts > 2 || signal == Signal::HUP {
                Signal::KILL
            } else {
                signal
            }
        });
        settings.iter().for_each(|settings| settings.apply(STDIN));
        Ok(ending)
    }

    /// Brings work to its end. `passed_on` says what it gets for a signal that reaches this process.
    fn attend(&self, id: WorkId, mut passed_on: impl FnMut(Signal) -> Signal) -> (Ending, Vec<u8>) {
        let (session, driver) = (
            &mut **self.session.borrow_mut(),
            &mut *self.driver.borrow_mut(),
        );
        loop {
            if let Some(signal) = self.take_signal() {
                session.host().interrupt(id, passed_on(signal));
            }
            let longest = match driver.advance(session.host(), signals::TURN) {
                ControlFlow::Break((_, reply)) => return reply,
                ControlFlow::Continue(longest) => longest,
            };
            let mut watches = Vec::new();
            let wanted = session.host().input_wait(id).mode();
            if let Some(InputMode { echo, lines }) = wanted {
                let _ = NativeOs.set_terminal_mode(STDIN, TerminalMode { echo, lines });
                watches.push(Watch::readable(STDIN));
            }
            signals::pause(session, longest, &mut watches);
            let mut buffer = [0; 4096];
            if wanted.is_some()
                && watches[0].ready
                && let Poll::Ready(count) = NativeOs.poll_read(STDIN, &mut buffer)
            {
                session.host().feed(id, &buffer[..count.unwrap_or(0)]);
            }
        }
    }
}

impl Adviser for &Machine {
    fn complete(&mut self, line: &[u8]) -> Vec<Completion> {
        let Answer::Completion(found) = self.call(Call::Complete(line.to_vec().into(), None))
        else {
            return Vec::new();
        };
        let start = line.len().saturating_sub(found.word.len());
        // The machine's text is not trusted to end on a character's boundary.
        let start = (0..=start)
            .rfind(|&at| line.get(at).is_none_or(|byte| byte & 0xc0 != 0x80))
            .unwrap_or(0);
        found
            .candidates
            .into_iter()
            .map(|text| Completion {
                start,
                text: text.into_vec(),
                is_whole: false,
            })
            .collect()
    }

    fn is_complete(&mut self, text: &[u8]) -> bool {
        !self.is_unfinished(text)
    }

    fn is_interrupted(&mut self) -> bool {
        self.take_signal().is_some() || self.must_end.get()
    }

    fn expand_history(&mut self, line: &[u8]) -> Option<Vec<u8>> {
        let script = [
            b"builtin history -p -- ",
            &quoted(line)[..],
            b" 2>/dev/null",
        ]
        .concat();
        line.contains(&b'!')
            .then(|| self.aside(script))?
            .strip_suffix(b"\n")
            .map(<[u8]>::to_vec)
    }

    fn run_bound(
        &mut self,
        command: &[u8],
        line: &[u8],
        cursor: usize,
    ) -> Option<(Vec<u8>, usize)> {
        let start = format!("export READLINE_POINT={cursor} READLINE_LINE=");
        let end = r#" >&2; printf '%s\0' "$READLINE_LINE" "$READLINE_POINT""#;
        let answer = self.aside(
            [
                start.as_bytes(),
                &quoted(line),
                b"; eval ",
                &quoted(command),
                end.as_bytes(),
            ]
            .concat(),
        );
        Some(
            match answer.split(|&byte| byte == 0).collect::<Vec<_>>()[..] {
                [line, cursor, _] => (
                    line.to_vec(),
                    String::from_utf8_lossy(cursor).parse().unwrap_or(0),
                ),
                _ => (line.to_vec(), cursor),
            },
        )
    }

    /// The machine has no editor, so this is the one that tellin's own environment names.
    fn edit_elsewhere(&mut self, line: &[u8]) -> Option<Vec<u8>> {
        let file = tempfile::Builder::new().suffix(".sh").tempfile().ok()?;
        std::fs::write(&file, [line, b"\n"].concat()).ok()?;
        let mut editor = std::process::Command::new("/bin/sh");
        let status = editor
            .args(["-c", r#"eval "${VISUAL:-${EDITOR:-vi}} \"\$0\"""#])
            .arg(file.path())
            .status()
            .ok()?;
        std::fs::read(&file).ok().filter(|_| status.success())
    }
}
