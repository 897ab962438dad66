//! The line editor. It has readline's functions and keys, and is as plain as readline to a program that drives it.

mod actions;
mod completion;
mod history;
mod keyboard;
mod line;
mod screen;
mod vi;

use keyboard::Key;
use line::{Line, decode, encode};
use screen::{Cell, Screen};
use std::collections::VecDeque;
use std::time::Duration;
use tellin_native_os::TerminalSettings;
use tellin_os::STDIN;
use tellin_shell::keys::{Action, Binding, Bindings, Keymap};
use tellin_shell::{Completion, Typed};
use tellin_syntax::{Token, tokens};

/// After several keys at once, colours wait this long. A program sends its Enter sooner, and so gets a plain echo.
const DECORATION_DELAY: Duration = Duration::from_millis(250);
const SUGGESTION_COLOUR: &str = "90";
/// This ends a macro that types its own key.
const MOST_MACROS: usize = 1000;

/// What the editor asks of the shell.
pub trait Adviser {
    fn complete(&mut self, line: &[u8]) -> Vec<Completion>;
    /// Whether `text` can run, with no quote or block left open.
    fn is_complete(&mut self, text: &[u8]) -> bool;
    /// Whether a signal has come that ends the reading of the line.
    fn is_interrupted(&mut self) -> bool;
    fn expand_history(&mut self, line: &[u8]) -> Option<Vec<u8>>;
    /// Runs a command of `bind -x`, and gives the line and the cursor as it left them. `None` ends the input.
    fn run_bound(&mut self, command: &[u8], line: &[u8], cursor: usize)
    -> Option<(Vec<u8>, usize)>;
    /// What the user's own editor makes of the line.
    fn edit_elsewhere(&mut self, line: &[u8]) -> Option<Vec<u8>>;
}

pub struct Question<'a> {
    pub prompt: &'a [u8],
    pub continuation: &'a [u8],
    pub bindings: &'a Bindings,
    pub colour: bool,
    /// Oldest first.
    pub history: &'a [Vec<u8>],
}

/// What lasts from one line to the next.
#[derive(Default)]
pub struct Editor {
    /// Keys to read before the terminal's.
    pending: VecDeque<u8>,
    /// Newest first.
    killed: VecDeque<Vec<char>>,
    last_search: Vec<char>,
    vi: vi::Memory,
}

/// `Err` ends the line.
type Step<T = ()> = Result<T, Typed>;

/// The reading of one line.
struct Session<'a> {
    memory: &'a mut Editor,
    adviser: &'a mut dyn Adviser,
    bindings: &'a Bindings,
    /// The terminal's settings outside the editor. If they have no echo, neither does the editor.
    usual: TerminalSettings,
    colour: bool,
    screen: Screen,
    keymap: Keymap,
    line: Line,
    mark: usize,
    /// The line as it was before each change.
    undo: Vec<Line>,
    history: history::Browser<'a>,
    /// The action before the one that is running.
    previous: Option<Action>,
    cycle: actions::Cycle,
    choices: completion::Choices,
    /// The keys of the vi command that is under way.
    vi_keys: Vec<u8>,
    /// Since a key last came from the terminal.
    macros_run: usize,
}

impl Editor {
    /// Reads lines until they make a whole command. `None` if the input is no terminal.
    pub fn read(&mut self, question: &Question, adviser: &mut dyn Adviser) -> Option<Typed> {
        let mut text = Vec::new();
        while text.is_empty() || !adviser.is_complete(&text) {
            let is_first = text.is_empty();
            let session = Session {
                usual: TerminalSettings::of(STDIN)?,
                memory: self,
                adviser,
                bindings: question.bindings,
                colour: question.colour && is_first,
                screen: Screen::new(if is_first {
                    question.prompt
                } else {
                    question.continuation
                }),
                keymap: if question.bindings.is_vi() {
                    Keymap::ViInsert
                } else {
                    Keymap::Emacs
                },
                line: Line::default(),
                mark: 0,
                undo: Vec::new(),
                history: history::Browser::new(question.history),
                previous: None,
                cycle: actions::Cycle::default(),
                choices: completion::Choices::default(),
                vi_keys: vec![b'i'],
                macros_run: 0,
            };
            match session.run() {
                Typed::Text(line) => text.extend(line.into_iter().chain([b'\n'])),
                // The parser will say what was left open. After a hang-up, half a command must not run.
                Typed::End if !is_first && TerminalSettings::of(STDIN).is_some() => break,
                other => return Some(other),
            }
        }
        Some(Typed::Text(text))
    }
}

fn colour_of(token: Token) -> &'static str {
    match token {
        Token::Keyword => "1;35",
        Token::Command => "1",
        Token::Operator => "36",
        Token::Quoted => "33",
        Token::Expansion => "32",
        Token::Comment => "2",
        Token::Plain => "",
    }
}

impl Session<'_> {
    fn run(mut self) -> Typed {
        self.take_terminal();
        self.screen.begin(true);
        let typed = loop {
            if let Err(typed) = self.turn() {
                break typed;
            }
        };
        self.line.cursor = self.line.end();
        self.draw(false);
        match typed {
            Typed::Text(_) if self.usual.echoes() => self.screen.leave(),
            Typed::Interrupted => self.screen.print("^C"),
            _ => {}
        }
        self.release_terminal();
        if matches!(typed, Typed::Interrupted) {
            self.memory.pending.clear();
        }
        if !matches!(typed, Typed::Text(_)) || (!self.usual.echoes() && self.brackets_pastes()) {
            self.screen.print("\n");
            self.screen.flush();
        }
        typed
    }

    fn brackets_pastes(&self) -> bool {
        self.bindings.is_on("enable-bracketed-paste")
    }

    fn number_setting(&self, name: &str, default: usize) -> usize {
        String::from_utf8_lossy(self.bindings.setting(name))
            .parse()
            .unwrap_or(default)
    }

    fn take_terminal(&mut self) {
        self.usual.for_editing().apply(STDIN);
        if self.brackets_pastes() {
            self.screen.print("\x1b[?2004h");
        }
    }

    fn release_terminal(&mut self) {
        if self.brackets_pastes() {
            self.screen.print("\x1b[?2004l\r");
        }
        self.screen.flush();
        self.usual.apply(STDIN);
    }

    /// Lets a program have the terminal, in the place of the line.
    fn stand_aside<T>(&mut self, run: impl FnOnce(&mut dyn Adviser) -> T) -> T {
        self.screen.erase();
        self.release_terminal();
        let result = run(self.adviser);
        self.take_terminal();
        self.screen.begin(false);
        result
    }

    fn ring(&mut self) {
        if self.usual.echoes() && matches!(self.bindings.setting("bell-style"), b"audible" | b"on")
        {
            self.screen.print("\x07");
        }
    }

    /// Prints whole lines below the one that is edited, and then that again.
    fn announce(&mut self, text: &str) {
        self.draw(false);
        self.screen.leave();
        self.screen.print(text);
        self.screen.begin(true);
    }

    fn highlighted(&self) -> Vec<&'static str> {
        let bytes = encode(&self.line.text);
        let colours =
            |(range, token)| std::iter::repeat_n(colour_of(token), decode(&bytes[range]).len());
        tokens(&bytes).into_iter().flat_map(colours).collect()
    }

    fn draw(&mut self, decorates: bool) {
        if !self.usual.echoes() {
            return;
        }
        let mut colours = if decorates {
            self.highlighted()
        } else {
            self.screen.known_colours(&self.line.text)
        };
        colours.truncate(
            colours
                .iter()
                .position(|&colour| colour == SUGGESTION_COLOUR)
                .unwrap_or(colours.len()),
        );
        colours.resize(self.line.end(), "");
        let mut cells: Vec<Cell> = self.line.text.iter().copied().zip(colours).collect();
        if decorates {
            cells.extend(
                self.suggestion()
                    .into_iter()
                    .map(|letter| (letter, SUGGESTION_COLOUR)),
            );
        }
        self.screen.show(cells, self.line.cursor);
    }

    /// Takes the keys that have come together, and shows the result.
    fn turn(&mut self) -> Step {
        let mut count = 0;
        while count == 0 || self.key_comes(Some(Duration::ZERO))? {
            self.command()?;
            count += 1;
        }
        if count > 1 || !self.colour {
            self.draw(false);
        }
        if self.colour && (count == 1 || !self.key_comes(Some(DECORATION_DELAY))?) {
            self.draw(true);
        }
        Ok(())
    }

    /// A key, with the number that was typed before it.
    fn counted_key(&mut self) -> Step<(Key, Option<usize>)> {
        let mut count: Option<usize> = None;
        loop {
            let key = self.next_key()?;
            let goes_on = count.is_some() && key.bytes.len() == 1;
            match char::from(key.last()).to_digit(10) {
                Some(digit) if goes_on || key.action() == Some(Action::DigitArgument) => {
                    count = Some((count.unwrap_or(0) * 10 + digit as usize).min(10_000));
                }
                _ => return Ok((key, count)),
            }
        }
    }

    fn command(&mut self) -> Step {
        let was_vi_command = self.keymap == Keymap::ViCommand;
        if was_vi_command {
            self.vi_keys.clear();
        }
        let (key, count) = self.counted_key()?;
        let action = key.action();
        // A run of typing is one change.
        let continues = action == Some(Action::SelfInsert) && self.previous == action;
        let before = (!continues && !matches!(action, Some(Action::Undo | Action::RevertLine)))
            .then(|| self.line.clone());
        match &key.binding {
            Some(Binding::Action(action)) => self.perform(*action, &key, count)?,
            Some(Binding::Macro(keys)) if self.macros_run < MOST_MACROS => {
                self.macros_run += 1;
                self.type_ahead(keys);
            }
            Some(Binding::Command(command)) => {
                let (text, cursor) = (encode(&self.line.text), self.line.cursor);
                let after = self.stand_aside(|adviser| adviser.run_bound(command, &text, cursor));
                let (text, cursor) = after.ok_or(Typed::End)?;
                self.line = Line::new(&text);
                self.line.cursor = cursor.min(self.line.end());
            }
            Some(Binding::Missing(name)) => {
                self.announce(&format!(
                    "tellin: the editor has no function {}\n",
                    screen::harmless(&decode(name))
                ));
            }
            Some(Binding::Macro(_)) | None => self.ring(),
        }
        self.undo
            .extend(before.filter(|before| before.text != self.line.text));
        self.previous = action;
        if self.keymap == Keymap::ViCommand {
            self.end_vi_command(action, was_vi_command);
        }
        Ok(())
    }
}
