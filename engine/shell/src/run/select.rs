//! The menu of `select`.

use super::frames::{Frame, Run};
use crate::Shell;
use crate::characters::characters;
use crate::code::Label;
use crate::flow::Result;
use crate::shell::{Body, Extras};
use crate::values::{Str, decimal};
use crate::variables::Symbol;

impl Shell {
    pub(super) async fn choose(
        &mut self,
        run: &mut Run,
        variable: Symbol,
        end: Label,
    ) -> Result<()> {
        let Some(Frame::Loop {
            items, position, ..
        }) = run
            .frames
            .last_mut()
            .filter(|frame| matches!(frame, Frame::Loop { items, .. } if !items.is_empty()))
        else {
            run.next = end;
            return Ok(());
        };
        let mut shows_menu = std::mem::replace(position, 1) == 0;
        loop {
            if shows_menu
                || self
                    .text(Symbol::REPLY)
                    .is_none_or(|reply| reply.is_empty())
            {
                self.print_error(&self.menu(items));
            }
            shows_menu = false;
            let prompt = self.text(Symbol::PS3).unwrap_or("#? ".into());
            self.print_error(&prompt);
            self.drain().await;
            if self.read_reply().await? != 0 {
                self.print(b"\n");
                self.flush();
                run.fail_loop(end);
                return Ok(());
            }
            if let Some(reply) = self.text(Symbol::REPLY).filter(|reply| !reply.is_empty()) {
                let chosen = decimal(&reply)
                    .and_then(|number| items.get(usize::try_from(number).ok()?.checked_sub(1)?));
                return self.assign(variable, chosen.cloned().unwrap_or_default().into());
            }
        }
    }

    async fn read_reply(&mut self) -> Result<i32> {
        match self.commands.builtin(b"read").map(|read| &read.body) {
            Some(Body::Later(read)) => read(self, &["read".into()], Extras::default()).await,
            _ => Ok(1),
        }
    }

    /// In as many columns as fit, unless that makes one row.
    fn menu(&self, items: &[Str]) -> Vec<u8> {
        let width = |item: &Str| characters(item, self.variables.utf8()).count();
        let digits = |number: usize| number.to_string().len();
        let cell = items.iter().map(width).max().unwrap_or(0) + digits(items.len()) + 4;
        let screen = self
            .get(b"COLUMNS")
            .and_then(|text| usize::try_from(decimal(&text)?).ok())
            .filter(|&columns| columns > 0);
        let rows = Some(items.len().div_ceil((screen.unwrap_or(80) / cell).max(1)))
            .filter(|&rows| rows > 1)
            .unwrap_or(items.len());
        let mut out = Vec::new();
        for row in 0..rows {
            let mut at = 0;
            for (column, index) in (row..items.len()).step_by(rows).enumerate() {
                while at < column * cell {
                    let tabs = column * cell / 8 > at / 8;
                    out.push(if tabs { b'\t' } else { b' ' });
                    at += if tabs { 8 - at % 8 } else { 1 };
                }
                let label = format!(
                    "{:1$}) ",
                    index + 1,
                    digits(if column == 0 { rows } else { items.len() })
                );
                at += label.len() + width(&items[index]);
                out.extend([label.as_bytes(), &items[index]].concat());
            }
            out.push(b'\n');
        }
        out
    }
}
