//! What a program is told of its start and of the machine.

use super::memory::{Address, Span};
use super::{Process, errors};
use tellin_os::{Errno, Os, Result};
use tellin_text::calendar::clocks_at;
use tellin_text::printf::time_zone;

/// With its NUL.
const ZONE_NAME_SIZE: usize = 16;

impl Process {
    fn environment(&self) -> Vec<Vec<u8>> {
        let pairs = self.started.env.iter();
        pairs.map(|pair| pair.to_bytes().into()).collect()
    }

    fn write_sizes(&mut self, strings: &[Vec<u8>], count: Address, size: Address) -> Result<()> {
        let total = strings.iter().map(|string| string.len() + 1).sum();
        self.instance.write_count(count, strings.len());
        self.instance.write_count(size, total);
        Ok(())
    }

    fn write_strings(&mut self, strings: &[Vec<u8>], table: Address, text: Address) -> Result<()> {
        let (mut addresses, mut bytes) = (Vec::new(), Vec::new());
        for string in strings {
            addresses.push(text.wrapping_add(bytes.len() as u32).cast_signed());
            bytes.extend(string);
            bytes.push(0);
        }
        self.instance.write_words(table, &addresses);
        self.instance.write(text, bytes);
        Ok(())
    }

    pub(super) fn args_sizes_get(&mut self, count: Address, size: Address) -> Result<()> {
        self.write_sizes(&self.started.args.clone(), count, size)
    }

    pub(super) fn args_get(&mut self, table: Address, text: Address) -> Result<()> {
        self.write_strings(&self.started.args.clone(), table, text)
    }

    pub(super) fn environ_sizes_get(&mut self, count: Address, size: Address) -> Result<()> {
        self.write_sizes(&self.environment(), count, size)
    }

    pub(super) fn environ_get(&mut self, table: Address, text: Address) -> Result<()> {
        self.write_strings(&self.environment(), table, text)
    }

    pub(super) async fn random_get(&mut self, mut buffer: Span) -> Result<()> {
        loop {
            let piece;
            (piece, buffer) = buffer.split_transfer();
            let mut bytes = vec![0; piece.len as usize];
            self.own.fill_random(&mut bytes);
            self.instance.write(piece.at, bytes);
            if buffer.len == 0 {
                return Ok(());
            }
            self.give_way().await?;
        }
    }

    /// How the clocks stand at a moment, in the zone that a value of `TZ` names.
    pub(super) async fn zone(&mut self, tz: Span, seconds: i64, result: Address) -> Result<()> {
        let tz = self.read_path(tz)?;
        let clocks = clocks_at(seconds, &time_zone(&*self.own, Some(&tz)).await);
        let mut name = clocks.abbreviation.into_bytes();
        name.truncate(ZONE_NAME_SIZE - 1);
        name.resize(ZONE_NAME_SIZE, 0);
        let head = [clocks.offset, clocks.is_summer.into()].map(i64::to_le_bytes);
        self.instance
            .write(result, [head.as_flattened(), &name].concat());
        Ok(())
    }

    pub(super) fn system_name(&mut self, field: u32, buffer: Span, count: Address) -> Result<()> {
        let system = self.own.system();
        let names = [system.name, system.hostname, system.release, system.machine];
        let name = names.into_iter().nth(field as usize);
        self.instance
            .fill(buffer, name.ok_or(Errno::Invalid)?.into(), count);
        Ok(())
    }

    /// The machine's words for the last call's error, if that had this number.
    pub(super) fn explain(&mut self, number: u32, buffer: Span, count: Address) -> Result<()> {
        let is_meant = |error: &Errno| u32::from(errors::number(*error)) == number;
        match self.last_error.filter(is_meant) {
            Some(Errno::Other(words)) => self.instance.fill(buffer, words.into(), count),
            _ => return Err(Errno::Invalid),
        }
        Ok(())
    }
}
