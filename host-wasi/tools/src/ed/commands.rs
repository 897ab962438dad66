//! Runs one command.

use super::addresses::{Addresses, INVALID_ADDRESS, Input, Style};
use super::files::Target;
use super::{Checked, Editor, Problem, check_effort};
use crate::support::children::shell_command;
use crate::support::quote::escape_letter;
use std::rc::Rc;

const LIST_WIDTH: usize = 72;

impl Editor<'_> {
    /// A global command is undone as a whole.
    pub(super) fn begin_change(&mut self) {
        if !self.is_global {
            self.buffer.begin_change();
        }
    }

    fn list(&mut self, text: &[u8], mut column: usize) {
        for &byte in text {
            let shown = match escape_letter(byte) {
                Some(letter) => format!("\\{letter}"),
                None if byte == b'\\' || byte == b'$' => format!("\\{}", char::from(byte)),
                None if matches!(byte, b' '..=b'~') => char::from(byte).into(),
                None => format!("\\{byte:03o}"),
            };
            if column >= LIST_WIDTH {
                self.cx.out.put(b"\\\n");
                column = 0;
            }
            column += shown.len();
            self.cx.out.put(shown.as_bytes());
        }
        self.cx.out.line(b"$");
    }

    async fn print(&mut self, first: usize, last: usize, style: Style) -> Checked {
        if first == 0 {
            return Err(INVALID_ADDRESS.into());
        }
        for number in first..=last {
            let text = self.buffer.line(number).text.clone();
            if style.numbered {
                write!(self.cx.out, "{number}\t");
            }
            match style.unambiguous {
                true => self.list(&text, if style.numbered { 8 } else { 0 }),
                false => self.cx.out.line(&text),
            }
            self.buffer.current = number;
            self.cx.breathe().await?;
        }
        Ok(())
    }

    async fn print_current(&mut self, style: Style) -> Checked {
        if style == Style::default() {
            Ok(())
        } else {
            self.print(self.buffer.current, self.buffer.current, style)
                .await
        }
    }

    /// The lines up to one that is a full stop.
    async fn text(&mut self) -> Checked<Vec<Rc<[u8]>>> {
        let mut lines = Vec::new();
        loop {
            if self.input.rest().is_empty() && !self.is_global {
                self.input = self.next_input().await?.unwrap_or_default();
            }
            match (!self.input.rest().is_empty()).then(|| self.input.line()) {
                Some(line) if line != b"." => lines.push(line.into()),
                _ => return Ok(lines),
            }
        }
    }

    fn cut(&mut self, first: usize, last: usize) {
        self.clipboard = self.buffer.texts(first..=last);
        self.buffer.delete(first, last);
    }

    /// The rest of the command, with the lines that a backslash joins to it.
    async fn continued_line(&mut self) -> Checked<Vec<u8>> {
        let mut list = self.input.line();
        while list.iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1 {
            list.pop();
            list.push(b'\n');
            list.extend(
                self.next_input()
                    .await?
                    .ok_or("Unexpected end-of-file")?
                    .line(),
            );
        }
        list.push(b'\n');
        Ok(list)
    }

    /// `g` and `v`, and `G` and `V`, which ask for each line's commands.
    async fn global(&mut self, letter: u8, given: Addresses) -> Checked {
        if self.is_global {
            return Err("Cannot nest global commands".into());
        }
        let ((first, last), regex) = (
            self.range(given, (1, self.buffer.last()))?,
            self.delimited_regex()?,
        );
        let wants_match = letter.eq_ignore_ascii_case(&b'g');
        self.buffer.choose(|number, text| {
            (first..=last).contains(&number) && regex.is_match(text) == wants_match
        });
        check_effort(&regex)?;
        let (style, mut list) = match letter.is_ascii_uppercase() {
            true => (
                Some(Style {
                    plain: true,
                    ..self.input.suffix()?
                }),
                None,
            ),
            false => (
                None,
                Some(self.continued_line().await?)
                    .map(|list| if list == b"\n" { b"p\n".into() } else { list }),
            ),
        };
        self.buffer.begin_change();
        self.is_global = true;
        while let Some(number) = self.buffer.next_chosen() {
            self.buffer.current = number;
            if let Some(style) = style {
                self.print_current(style).await?;
                self.input = self.next_input().await?.ok_or("Unexpected end-of-file")?;
                match self.input.rest() {
                    b"\n" => continue,
                    b"&\n" => {}
                    _ => list = Some(self.continued_line().await?),
                }
            }
            self.input = Input::new(list.clone().ok_or("No previous command")?);
            while !self.input.rest().is_empty() {
                Box::pin(self.command()).await?;
            }
            self.cx.breathe().await?;
        }
        Ok(())
    }

    fn check_saved(&self) -> Checked {
        if self.buffer.is_modified && !self.was_warned {
            Err(Problem::Unsaved)
        } else {
            Ok(())
        }
    }

    async fn write_command(&mut self, given: Addresses, appends: bool) -> Checked {
        let quits = matches!(self.input.peek(), b'q' | b'Q').then(|| self.input.next());
        let (target, all) = (self.target()?, (1, self.buffer.last()));
        let (first, last) = if given.second.is_none() {
            all
        } else {
            self.range(given, all)?
        };
        self.adopt_name(&target);
        self.write(&target, self.buffer.texts(first..=last), appends)
            .await?;
        self.buffer.is_modified &= (first, last) != all || matches!(target, Target::Command(_));
        match quits {
            Some(b'q') => self.check_saved().and(Err(Problem::Quit)),
            Some(_) => Err(Problem::Quit),
            None => Ok(()),
        }
    }

    /// The commands that take no address.
    async fn general_command(&mut self, letter: u8) -> Checked<Style> {
        match letter {
            b'e' | b'E' => {
                if letter == b'e' {
                    self.check_saved()?;
                }
                let source = self.target()?;
                self.edit(source).await?;
            }
            b'!' => self.shell_command().await?,
            b'f' => {
                let Target::File(name) = self.target()? else {
                    return Err("Invalid redirection".into());
                };
                self.cx.out.line(self.file_name.insert(name));
            }
            _ => {
                let style = self.input.suffix()?;
                match letter {
                    b'H' => self.explains = !self.explains,
                    b'P' => self.prompts = !self.prompts,
                    b'q' => return self.check_saved().and(Err(Problem::Quit)),
                    b'Q' => return Err(Problem::Quit),
                    b'u' if !self.buffer.undo() => return Err("Nothing to undo".into()),
                    b'u' if self.is_global => self.buffer.choose(|_, _| false),
                    _ => {}
                }
                if let Some(message) = self
                    .last_message
                    .as_ref()
                    .filter(|_| letter == b'h' || (letter == b'H' && self.explains))
                {
                    self.cx.out.line(message.as_bytes());
                }
                return Ok(style);
            }
        }
        Ok(Style::default())
    }

    /// The commands that work on a range, which is the current line unless one is given.
    async fn range_command(&mut self, letter: u8, given: Addresses) -> Checked<Style> {
        let current = self.buffer.current;
        let (first, last) = self.range(given, (current, current + usize::from(letter == b'j')))?;
        let destination = match letter {
            b's' => return self.substitute(first, last).await,
            b'm' | b't' => self.addresses()?.second.unwrap_or(self.buffer.current),
            _ => 0,
        };
        if letter == b'm' && (first..last).contains(&destination) {
            return Err("Invalid destination".into());
        }
        let mut style = self.input.suffix()?;
        if b"cdjmt".contains(&letter) {
            self.begin_change();
        }
        match letter {
            b'c' => {
                let lines = self.text().await?;
                self.cut(first, last);
                if !lines.is_empty() {
                    self.buffer.insert(first - 1, lines);
                }
            }
            b'd' => self.cut(first, last),
            b'j' if first == last => {}
            b'j' => {
                self.cut(first, last);
                self.buffer
                    .insert(first - 1, vec![self.clipboard.concat().into()]);
            }
            b'm' => self.buffer.move_lines(first, last, destination),
            b't' => self
                .buffer
                .insert(destination, self.buffer.texts(first..=last)),
            b'y' => self.clipboard = self.buffer.texts(first..=last),
            _ => {
                style.add(letter);
                self.print(first, last, std::mem::take(&mut style)).await?;
            }
        }
        Ok(style)
    }

    /// The commands that work at one line, which may be 0.
    async fn place_command(&mut self, letter: u8, given: Addresses) -> Checked<Style> {
        let number = given.second.unwrap_or(if b"=r".contains(&letter) {
            self.buffer.last()
        } else {
            self.buffer.current
        });
        if letter == b'r' {
            let source = self.target()?;
            self.adopt_name(&source);
            self.begin_change();
            return self.read(&source, number).await.map(|()| Style::default());
        }
        let mark = if letter == b'k' {
            Some(self.input.mark()?)
        } else {
            None
        };
        let style = self.input.suffix()?;
        match (letter, mark) {
            (_, Some(_)) if number == 0 => return Err(INVALID_ADDRESS.into()),
            (_, Some(mark)) => self.buffer.set_mark(mark, number),
            (b'=', _) => writeln!(self.cx.out, "{number}"),
            (b'x', _) if self.clipboard.is_empty() => return Err("Nothing to put".into()),
            _ => {
                self.begin_change();
                let lines = if letter == b'x' {
                    self.clipboard.clone()
                } else {
                    self.text().await?
                };
                let is_before = letter == b'i' && !lines.is_empty();
                self.buffer
                    .insert(number.saturating_sub(is_before.into()), lines);
            }
        }
        Ok(style)
    }

    /// `z`, and a line that has only an address.
    async fn scroll(&mut self, letter: u8, given: Addresses) -> Checked {
        let start = given
            .second
            .unwrap_or(self.buffer.current + usize::from(!self.is_global));
        self.range(Addresses::default(), (start, start))?;
        if letter == b'\n' {
            return self.print(start, start, Style::PLAIN).await;
        }
        self.page = self.input.number()?.unwrap_or(self.page);
        let style = self.input.suffix()?;
        self.print(start, self.buffer.last().min(start + self.page - 1), style)
            .await
    }

    async fn shell_command(&mut self) -> Checked {
        let line = self.input.line();
        let script = self.shell_script(&line)?;
        self.cx.run(&shell_command(&script), &[]).await?;
        if !self.is_scripted {
            self.cx.out.line(b"!");
        }
        Ok(())
    }

    pub(super) async fn command(&mut self) -> Checked {
        let (given, letter) = (self.addresses()?, self.input.next());
        let style = match letter {
            b'e' | b'E' | b'f' | b'h' | b'H' | b'P' | b'q' | b'Q' | b'u' | b'!' => {
                match given.second {
                    None => self.general_command(letter).await?,
                    Some(_) => return Err("Unexpected address".into()),
                }
            }
            b'c' | b'd' | b'j' | b'l' | b'm' | b'n' | b'p' | b's' | b't' | b'y' => {
                self.range_command(letter, given).await?
            }
            b'a' | b'i' | b'k' | b'r' | b'x' | b'=' => self.place_command(letter, given).await?,
            b'g' | b'G' | b'v' | b'V' => return self.global(letter, given).await,
            b'w' | b'W' => return self.write_command(given, letter == b'W').await,
            b'z' | b'\n' => return self.scroll(letter, given).await,
            b'#' => {
                self.input.line();
                return Ok(());
            }
            _ => return Err("Unknown command".into()),
        };
        self.print_current(style).await
    }
}
