//! The prompt over a virtual machine. Each line is a request, and the real terminal stands in for the machine's.

use super::editor::{Adviser, Editor, Preferences, Question};
use crate::session::{Session, Stream};
use crate::settings::Settings;
use crate::{caller, running};
use std::cell::RefCell;
use std::rc::Rc;
use std::task::Poll;
use std::time::Duration;
use tellin_machine::protocol::{Answer, Call, Outcome, Script, Step, Terminal, Work};
use tellin_native_os::{NativeOs, TerminalSettings};
use tellin_os::{Errno, Os, STDIN, Signal, TerminalMode, Watch};
use tellin_shell::{Completion, Typed};

const STEP: Duration = Duration::from_millis(4);
/// At a terminal, history expansion makes the machine's shell interactive.
const GREETING: &str = "set -H";
/// Runs in a copy of the shell, so that `$?` stays.
const SURVEY: &str = r#"status=$?; set +eux; eval "${PROMPT_COMMAND-}" >&2; (exit $status); printf '%s\0' "${PS1@P}" "${PS2@P}" $SHELLOPTS"#;

struct Machine(RefCell<Box<dyn Session>>);

pub fn converse(settings: &Settings) -> Result<i32, String> {
    let machine = Rc::new(Machine(settings.open_session(false, false, false)?.into()));
    running::catch_signals();
    let status = machine.converse();
    Rc::into_inner(machine).map_or(Ok(()), |machine| machine.0.into_inner().close())?;
    status
}

impl Machine {
    fn call(&self, call: Call) -> Answer {
        self.0.borrow_mut().runner().map_or(Answer::Done, |runner| runner.call(call))
    }

    fn converse(self: &Rc<Self>) -> Result<i32, String> {
        let (mut editor, mut history) = (Editor::default(), Vec::new());
        let can_edit = std::env::var_os("TERM").is_some_and(|name| name != "dumb");
        let mut outcome = self.run(GREETING.into())?;
        while !outcome.exited {
            let survey = self.survey();
            let [prompt, continuation, options] =
                std::array::from_fn(|index| survey.split(|&byte| byte == 0).nth(index).unwrap_or(b"$ "));
            let colour = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
            let preferences = Preferences { vi: options.split(|&byte| byte == b':').any(|name| name == b"vi"), colour };
            let question = Question { prompt, continuation, preferences, history: history.clone() };
            let edited = can_edit.then(|| editor.read(question, self.clone())).flatten();
            match edited.unwrap_or_else(|| self.read_plainly(prompt, continuation)) {
                Typed::Text(text) => {
                    history.push(String::from_utf8_lossy(text.trim_ascii_end()).into());
                    outcome = self.run(text)?;
                }
                Typed::Interrupted if matches!(running::take_stop_signal(), Some(Signal::HUP | Signal::TERM)) => break,
                Typed::Interrupted => {}
                Typed::End => outcome = self.run("exit".into())?,
            }
        }
        Ok(outcome.status)
    }

    fn read_plainly(&self, prompt: &[u8], continuation: &[u8]) -> Typed {
        let mut text = Vec::new();
        while text.is_empty() || !self.is_complete(&text) {
            let _ = caller::print(Stream::Stderr, if text.is_empty() { prompt } else { continuation });
            match NativeOs.poll_read_until(STDIN, b'\n', usize::MAX, &mut text) {
                Poll::Ready(Ok(1..)) => {}
                Poll::Ready(Err(Errno::Interrupted)) => return Typed::Interrupted,
                _ => return Typed::End,
            }
            while !text.ends_with(b"\n")
                && matches!(NativeOs.poll_read_until(STDIN, b'\n', usize::MAX, &mut text), Poll::Ready(Ok(1..)))
            {
            }
        }
        Typed::Text(text)
    }

    fn survey(&self) -> Vec<u8> {
        if !matches!(self.call(Call::StartAside { id: 0, script: SURVEY.as_bytes().to_vec().into() }), Answer::Done) {
            return Vec::new();
        }
        loop {
            if running::take_stop_signal().is_some() {
                self.call(Call::StopAside { id: 0 });
            }
            match self.advance() {
                Some(Step::AsideFinished { stdout, stderr, .. }) => {
                    let _ = caller::print(Stream::Stderr, &stderr);
                    return stdout.into_vec();
                }
                Some(_) => {}
                None => return Vec::new(),
            }
        }
    }

    fn run(&self, script: Vec<u8>) -> Result<Outcome, String> {
        let terminal = NativeOs.terminal_size(STDIN).map(|(columns, rows)| Terminal { columns, rows });
        if let Answer::Failed(message) =
            self.call(Call::Start(Work { script: Script::Request(script.into()), stdin: None, terminal }))
        {
            return Err(message);
        }
        let (settings, mut interrupts) = (TerminalSettings::of(STDIN), 0);
        let outcome = loop {
            if let Some(signal) = running::take_stop_signal() {
                // Whatever ignores two interrupts is killed by the third.
                interrupts += 1;
                self.call(Call::Signal(if interrupts > 2 { Signal::KILL } else { signal }.number() as u8));
            }
            match self.advance() {
                Some(Step::Finished(outcome)) => break Ok(outcome),
                Some(_) => {}
                None => break Err("the machine has stopped answering".into()),
            }
        };
        settings.iter().for_each(|settings| settings.apply(STDIN));
        outcome
    }

    /// Runs the machine a little, shows its output, and waits if it does.
    fn advance(&self) -> Option<Step> {
        let Answer::Step(step) = self.call(Call::Step { budget: STEP }) else { return None };
        while let Some((stream, bytes)) = self.0.borrow_mut().runner()?.take_output() {
            let _ = caller::print(
                if stream == tellin_machine::Stream::Stdout { Stream::Stdout } else { Stream::Stderr },
                &bytes,
            );
        }
        if let Step::Blocked { wake_in, input } = &step {
            let mut watches = Vec::from_iter(input.map(|mode| {
                let _ = NativeOs.set_terminal_mode(STDIN, TerminalMode { echo: mode.echo, lines: mode.lines });
                Watch::readable(STDIN)
            }));
            running::pause(&**self.0.borrow(), *wake_in, &mut watches);
            let mut buffer = [0; 4096];
            if watches.first().is_some_and(|watch| watch.ready)
                && let Poll::Ready(count) = NativeOs.poll_read(STDIN, &mut buffer)
            {
                self.call(Call::Feed(buffer[..count.unwrap_or(0)].to_vec().into()));
            }
        }
        Some(step)
    }
}

impl Adviser for Machine {
    fn complete(&self, line: &[u8]) -> Vec<Completion> {
        let Answer::Completion(found) = self.call(Call::Complete(line.to_vec().into())) else { return Vec::new() };
        let start = line.len().saturating_sub(found.word.len());
        // The machine's text is not trusted to end on a character's boundary.
        let start = (0..=start).rfind(|&at| line.get(at).is_none_or(|byte| byte & 0xc0 != 0x80)).unwrap_or(0);
        found.candidates.into_iter().map(|text| Completion { start, text: text.into_vec(), is_whole: false }).collect()
    }

    fn is_complete(&self, text: &[u8]) -> bool {
        !matches!(self.call(Call::IsUnfinished(text.to_vec().into())), Answer::Flag(true))
    }
}
