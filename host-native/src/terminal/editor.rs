//! The line editor.

use nu_ansi_term::{Color, Style};
use reedline::*;
use std::borrow::Cow;
use std::cell::RefCell;
use std::rc::Rc;
use tellin_native_os::NativeOs;
use tellin_os::{Os, STDIN};
use tellin_shell::{Completion, Typed};
use tellin_syntax::{Token, tokens};

const MENU: &str = "completions";
/// The editor keeps some descriptors for good. They must not be the ones that scripts choose.
const FIRST_DESCRIPTOR: i32 = 200;

/// What the editor asks of the shell.
pub trait Adviser {
    fn complete(&self, line: &[u8]) -> Vec<Completion>;
    fn is_complete(&self, text: &[u8]) -> bool;
}

thread_local! {
    /// The editor's helpers must be `Send` and a shell is not, though all of them stay on this thread.
    static ADVISER: RefCell<Option<Rc<dyn Adviser>>> = const { RefCell::new(None) };
}

fn adviser() -> Option<Rc<dyn Adviser>> {
    ADVISER.with_borrow(Clone::clone)
}

#[derive(Clone, Copy, PartialEq)]
pub struct Preferences {
    pub vi: bool,
    pub colour: bool,
}

pub struct Question<'a> {
    pub prompt: &'a [u8],
    pub continuation: &'a [u8],
    pub preferences: Preferences,
    /// Oldest first.
    pub history: Vec<String>,
}

#[derive(Default)]
pub struct Editor {
    inner: Option<(Preferences, Reedline)>,
    /// The terminal did not answer the editor.
    is_broken: bool,
}

impl Editor {
    /// `None` if this terminal cannot be edited on.
    pub fn read(&mut self, question: Question, adviser: Rc<dyn Adviser>) -> Option<Typed> {
        if self.is_broken {
            return None;
        }
        let is_first = self.inner.is_none();
        self.inner.take_if(|inner| inner.0 != question.preferences);
        let editor = &mut self.inner.get_or_insert_with(|| (question.preferences, build(question.preferences))).1;
        // A history in memory cannot fail.
        let _ = editor.history_mut().clear();
        question.history.iter().for_each(|line| _ = editor.history_mut().save(HistoryItem::from_command_line(line)));
        let mut placeholders = Vec::new();
        while is_first
            && placeholders.last().is_none_or(|&last| last < FIRST_DESCRIPTOR)
            && let Ok(fd) = NativeOs.dup(STDIN, 3)
        {
            placeholders.push(fd);
        }
        ADVISER.set(Some(adviser));
        let answer = editor.read_line(&question);
        ADVISER.set(None);
        placeholders.into_iter().for_each(|fd| _ = NativeOs.close(fd));
        self.is_broken = answer.is_err();
        Some(match answer.ok()? {
            Signal::Success(text) => Typed::Text((text + "\n").into()),
            Signal::CtrlD => Typed::End,
            _ => Typed::Interrupted,
        })
    }
}

fn build(preferences: Preferences) -> Reedline {
    let with_tab = |mut keys: Keybindings| {
        let tab = ReedlineEvent::UntilFound(vec![ReedlineEvent::Menu(MENU.into()), ReedlineEvent::MenuNext]);
        keys.add_binding(KeyModifiers::NONE, KeyCode::Tab, tab);
        keys.add_binding(KeyModifiers::SHIFT, KeyCode::BackTab, ReedlineEvent::MenuPrevious);
        keys
    };
    let mode: Box<dyn EditMode> = if preferences.vi {
        Box::new(Vi::new(
            with_tab(default_vi_insert_keybindings()),
            default_vi_normal_keybindings(),
            default_vi_visual_keybindings(),
        ))
    } else {
        Box::new(Emacs::new(with_tab(default_emacs_keybindings())))
    };
    let editor = Reedline::create()
        .with_history(Box::new(FileBackedHistory::new(1 << 24).unwrap_or_default()))
        .with_edit_mode(mode)
        .use_bracketed_paste(true)
        .with_ansi_colors(preferences.colour)
        .with_highlighter(Box::new(Helper))
        .with_validator(Box::new(Helper))
        .with_completer(Box::new(Helper))
        .with_quick_completions(true)
        .with_partial_completions(true)
        .with_menu(ReedlineMenu::EngineCompleter(Box::new(ColumnarMenu::default().with_name(MENU).with_marker(""))));
    // Without colour, a suggestion would look as if it had been typed.
    if preferences.colour {
        editor.with_hinter(Box::new(DefaultHinter::default().with_style(Color::DarkGray.normal())))
    } else {
        editor
    }
}

struct Helper;

impl Completer for Helper {
    fn complete(&mut self, line: &str, cursor: usize) -> CompletionResult {
        let found = adviser().map(|adviser| adviser.complete(&line.as_bytes()[..cursor])).unwrap_or_default();
        let suggestion = |completion: Completion| {
            let text = String::from_utf8_lossy(&completion.text);
            let (span, append_whitespace) = (
                Span::new(completion.start, cursor),
                completion.is_whole || text.ends_with(' ') && !text.ends_with("\\ "),
            );
            let value = if completion.is_whole || !append_whitespace { text.into() } else { text.trim_end().into() };
            Suggestion { value, span, append_whitespace, ..Suggestion::default() }
        };
        CompletionResult::fresh(found.into_iter().map(suggestion).collect::<Vec<_>>())
    }
}

impl Validator for Helper {
    fn validate(&self, text: &str) -> ValidationResult {
        if adviser().is_none_or(|adviser| adviser.is_complete(text.as_bytes())) {
            ValidationResult::Complete
        } else {
            ValidationResult::Incomplete
        }
    }
}

impl Highlighter for Helper {
    fn highlight(&self, line: &str, _: usize) -> StyledText {
        let mut styled = StyledText::new();
        for (range, token) in tokens(line.as_bytes()) {
            let style = match token {
                Token::Keyword => Color::Purple.bold(),
                Token::Command => Style::new().bold(),
                Token::Operator => Color::Cyan.normal(),
                Token::Quoted => Color::Yellow.normal(),
                Token::Expansion => Color::Green.normal(),
                Token::Comment => Color::DarkGray.normal(),
                Token::Plain => Style::new(),
            };
            styled.push((style, String::from_utf8_lossy(&line.as_bytes()[range]).into()));
        }
        styled
    }
}

impl Prompt for Question<'_> {
    fn render_prompt_left(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(self.prompt)
    }

    fn render_prompt_right(&self) -> Cow<'_, str> {
        "".into()
    }

    fn render_prompt_indicator(&self, _: PromptEditMode) -> Cow<'_, str> {
        "".into()
    }

    fn render_prompt_multiline_indicator(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(self.continuation)
    }

    fn render_prompt_history_search_indicator(&self, search: PromptHistorySearch) -> Cow<'_, str> {
        let failed = if matches!(search.status, PromptHistorySearchStatus::Failing) { "failed " } else { "" };
        format!("({failed}search: {}) ", search.term).into()
    }

    fn get_prompt_color(&self) -> reedline::Color {
        reedline::Color::Default
    }
}
