//! Tab: it goes as far as the choices agree, then lists them, and then moves through them.

use super::line::{decode, encode};
use super::screen::harmless;
use super::{Session, Step};
use tellin_shell::keys::Action;
use unicode_width::UnicodeWidthStr;

const ACTIONS: [Action; 3] = [
    Action::Complete,
    Action::MenuComplete,
    Action::MenuCompleteBackward,
];

#[derive(Default)]
pub struct Choices {
    /// Where the text that they replace starts.
    start: usize,
    texts: Vec<Vec<char>>,
    /// The one on the line.
    current: Option<usize>,
    /// They have been listed, so another Tab moves through them.
    are_listed: bool,
}

impl Choices {
    fn common_start(&self, ignores_case: bool) -> Vec<char> {
        let Some((first, others)) = self.texts.split_first() else {
            return Vec::new();
        };
        let agree = |(one, other): &(&char, &char)| {
            one == other || (ignores_case && one.eq_ignore_ascii_case(other))
        };
        let shared = others
            .iter()
            .map(|other| first.iter().zip(other).take_while(agree).count())
            .min();
        let mut common = first[..shared.unwrap_or(first.len())].to_vec();
        // Half of an escape would change the meaning of what is typed next.
        if common
            .iter()
            .rev()
            .take_while(|&&letter| letter == '\\')
            .count()
            % 2
            == 1
        {
            common.pop();
        }
        common
    }

    /// In columns, without the folder that they share.
    fn listing(&self, width: usize) -> String {
        let common = self.common_start(false);
        let folder = common
            .iter()
            .rposition(|&letter| letter == '/')
            .map_or(0, |slash| slash + 1);
        let names: Vec<String> = self
            .texts
            .iter()
            .map(|text| harmless(&text[folder..]).trim_end().into())
            .collect();
        let widest = names.iter().map(|name| name.width()).max().unwrap_or(0) + 2;
        let rows = names.len().div_ceil((width / widest).max(1));
        let padded = |name: &String| name.clone() + &" ".repeat(widest - name.width());
        let row = |first| {
            names
                .iter()
                .skip(first)
                .step_by(rows)
                .map(padded)
                .collect::<String>()
        };
        (0..rows)
            .map(|first| row(first).trim_end().to_owned() + "\n")
            .collect()
    }
}

impl Session<'_> {
    fn gather_choices(&mut self) {
        let typed = encode(&self.line.text[..self.line.cursor]);
        let found = self.adviser.complete(&typed);
        let start = found
            .first()
            .map_or(typed.len(), |first| first.start.min(typed.len()));
        let has_space = self.line.text.get(self.line.cursor) == Some(&' ');
        let text = |completion: &tellin_shell::Completion| {
            decode(&completion.text)
                .into_iter()
                .chain((completion.is_whole && !has_space).then_some(' '))
                .collect()
        };
        let (start, texts) = (
            decode(&typed[..start]).len().min(self.line.cursor),
            found.iter().map(text).collect(),
        );
        self.choices = Choices {
            start,
            texts,
            ..Choices::default()
        };
    }

    fn list_choices(&mut self) -> Step {
        let count = self.choices.texts.len();
        self.draw(false);
        self.screen.leave();
        let mut is_wanted = true;
        if (1..=count).contains(&self.number_setting("completion-query-items", 100)) {
            self.screen
                .print(&format!("Display all {count} possibilities? (y or n)"));
            let answer = self.next_byte()?;
            is_wanted = matches!(answer, b'y' | b'Y' | b' ' | b'\t');
            // A program that sent a Tab as text has sent more, and that is no answer.
            if !is_wanted && !matches!(answer, b'n' | b'N') {
                self.unread(&[answer]);
            }
            self.screen.print("\n");
        }
        if is_wanted {
            self.screen
                .print(&self.choices.listing(self.screen.columns()));
        }
        self.screen.begin(true);
        Ok(())
    }

    fn step_choices(&mut self, backward: bool) {
        let Choices {
            start,
            texts,
            current,
            ..
        } = &mut self.choices;
        let next = match (*current, backward) {
            (None, false) => 0,
            (Some(current), false) => (current + 1) % texts.len(),
            (current, true) => current
                .and_then(|current| current.checked_sub(1))
                .unwrap_or(texts.len() - 1),
        };
        *current = Some(next);
        self.line.replace(*start..self.line.cursor, &texts[next]);
    }

    pub(super) fn complete(&mut self, action: Action) -> Step {
        let is_again = ACTIONS.contains(&action)
            && self
                .previous
                .is_some_and(|previous| ACTIONS.contains(&previous));
        if !is_again || !(self.choices.are_listed || self.choices.current.is_some()) {
            self.gather_choices();
        }
        let typed = self.choices.start..self.line.cursor;
        match (&self.choices.texts[..], action) {
            ([], _) => self.ring(),
            (_, Action::PossibleCompletions) => self.list_choices()?,
            ([only], _) => _ = self.line.replace(typed, only),
            (_, Action::Complete) if !self.choices.are_listed && self.choices.current.is_none() => {
                let common = self
                    .choices
                    .common_start(self.bindings.is_on("completion-ignore-case"));
                let goes_further = common.len() > typed.len();
                if goes_further {
                    self.line.replace(typed, &common);
                }
                // A Tab in the middle of other keys was pasted, and nobody is there to choose.
                let is_watched = is_again || !self.key_comes(Some(std::time::Duration::ZERO))?;
                if is_watched && (!goes_further || self.bindings.is_on("show-all-if-ambiguous")) {
                    self.choices.are_listed = true;
                    self.list_choices()?;
                }
            }
            _ => self.step_choices(action == Action::MenuCompleteBackward),
        }
        Ok(())
    }
}
