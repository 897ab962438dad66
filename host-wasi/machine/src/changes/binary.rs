//! Git's patch for a binary file: the two object names, and the new contents deflated and in base 85.

use flate2::{Compression, write::ZlibEncoder};
use sha1::{Digest, Sha1};
use std::io::Write;

const DIGITS: &[u8; 85] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
const BYTES_PER_LINE: usize = 52;

fn object_name(contents: Option<&[u8]>) -> String {
    let Some(contents) = contents else { return "0".repeat(40) };
    let digest = Sha1::new().chain_update(format!("blob {}\0", contents.len())).chain_update(contents).finalize();
    digest.iter().map(|byte| format!("{byte:02x}")).collect()
}

pub fn patch(before: Option<&[u8]>, after: Option<&[u8]>, text: &mut Vec<u8>) {
    let contents = after.unwrap_or_default();
    let (old, new) = (object_name(before), object_name(after));
    text.extend(format!("index {old}..{new}\nGIT binary patch\nliteral {}\n", contents.len()).bytes());
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
    let deflated = encoder.write_all(contents).and_then(|()| encoder.finish()).expect("a vector takes any write");
    for line in deflated.chunks(BYTES_PER_LINE) {
        // The line's length, from A to Z and then a to z.
        text.push(DIGITS[9 + line.len()]);
        for group in line.chunks(4) {
            let mut padded = [0; 4];
            padded[..group.len()].copy_from_slice(group);
            let value = u32::from_be_bytes(padded);
            text.extend((0..5).rev().map(|place| DIGITS[(value / 85u32.pow(place) % 85) as usize]));
        }
        text.push(b'\n');
    }
    text.push(b'\n');
}
