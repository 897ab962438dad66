//! Git's patch for a binary file: the two object names, and the new contents deflated and in base 85.

use super::patch::Side;
use flate2::{Compression, write::ZlibEncoder};
use sha1::{Digest, Sha1};
use std::io::{self, Write};

const DIGITS: &[u8; 85] =
    b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
const BYTES_PER_LINE: usize = 52;

type Check<'a> = &'a dyn Fn() -> io::Result<()>;

/// Reads a side, which it copies to `copy`, and gives the name of its object.
fn object_name(side: Option<Side>, copy: &mut dyn Write, check: Check) -> io::Result<String> {
    let Some(mut side) = side else {
        return Ok("0".repeat(40));
    };
    let mut digest = Sha1::new().chain_update(format!("blob {}\0", side.size));
    let mut buffer = vec![0; 64 << 10];
    while let count @ 1.. = side.contents.read(&mut buffer)? {
        check()?;
        digest.update(&buffer[..count]);
        copy.write_all(&buffer[..count])?;
    }
    Ok(digest
        .finalize()
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect())
}

pub fn write(
    output: &mut dyn Write,
    old: Option<Side>,
    new: Option<Side>,
    check: Check,
) -> io::Result<()> {
    let size = new.as_ref().map_or(0, |side| side.size);
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
    let (old, new) = (
        object_name(old, &mut io::sink(), check)?,
        object_name(new, &mut encoder, check)?,
    );
    write!(
        output,
        "index {old}..{new}\nGIT binary patch\nliteral {size}\n"
    )?;
    for bytes in encoder.finish()?.chunks(BYTES_PER_LINE) {
        // The line's length, from A to Z and then a to z.
        let mut line = vec![DIGITS[9 + bytes.len()]];
        for group in bytes.chunks(4) {
            let mut padded = [0; 4];
            padded[..group.len()].copy_from_slice(group);
            let value = u32::from_be_bytes(padded);
            line.extend(
                (0..5)
                    .rev()
                    .map(|place| DIGITS[(value / 85u32.pow(place) % 85) as usize]),
            );
        }
        line.push(b'\n');
        output.write_all(&line)?;
    }
    output.write_all(b"\n")
}
