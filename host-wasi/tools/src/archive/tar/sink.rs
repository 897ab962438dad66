//! Where an archive is written, compressed or not.

use super::header::BLOCK;
use super::options::opt;
use crate::archive::encode::{Encoder, Origin};
use crate::archive::format::Format;
use crate::support::prelude::*;
use tellin_os::Fd;

pub struct Sink {
    out: Writer,
    encoder: Option<Encoder>,
    /// Before compression, from the start of the archive.
    pub written: u64,
    record: u64,
}

/// The size that an archive is a multiple of.
pub fn record_size(args: &Arguments) -> Outcome<u64> {
    let size = match args.last_of(&[opt::BLOCKING_FACTOR, opt::RECORD_SIZE]) {
        Some(opt::RECORD_SIZE) => width_option(args, opt::RECORD_SIZE, "record size", 0)?,
        _ => width_option(args, opt::BLOCKING_FACTOR, "blocking factor", 20)? * BLOCK,
    };
    if size.is_multiple_of(BLOCK) {
        Ok(size as u64)
    } else {
        usage!("Record size must be a multiple of {BLOCK}.")
    }
}

impl Sink {
    pub fn new(
        cx: &Context,
        args: &Arguments,
        fd: Fd,
        format: Option<Format>,
        written: u64,
    ) -> Outcome<Self> {
        let mut out = Writer::new(&cx.os, fd);
        let encoder = format
            .map(|format| Encoder::start(format, None, Origin::default(), &mut out))
            .transpose()?;
        Ok(Self {
            out,
            encoder,
            written,
            record: record_size(args)?,
        })
    }

    pub async fn write(&mut self, bytes: &[u8]) -> Outcome {
        self.written += bytes.len() as u64;
        match &mut self.encoder {
            Some(encoder) => encoder.push(bytes, &mut self.out)?,
            None => self.out.put(bytes),
        }
        Ok(self.out.spill().await?)
    }

    pub async fn pad(&mut self, unit: u64) -> Outcome {
        while !self.written.is_multiple_of(unit) {
            self.write(&[0; BLOCK][self.written as usize % BLOCK..])
                .await?;
        }
        Ok(())
    }

    /// Marks the end. Returns the archive's size.
    pub async fn finish(mut self) -> Outcome<u64> {
        self.write(&[0; 2 * BLOCK]).await?;
        self.pad(self.record).await?;
        self.encoder
            .map(|encoder| encoder.finish(&mut self.out))
            .transpose()?;
        self.out.flush().await?;
        Ok(self.written)
    }
}
