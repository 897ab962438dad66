//! Binary formats, which are known by their first bytes.

use crate::support::prelude::*;

const UNTYPED: &str = "application/octet-stream";

/// An offset, the bytes there, a description and a type.
#[rustfmt::skip]
const SIGNATURES: &[(usize, &[u8], &str, &str)] = &[
    (0, b"\x89PNG\r\n\x1a\n", "PNG image data", "image/png"),
    (0, b"GIF87a", "GIF image data, version 87a", "image/gif"),
    (0, b"GIF89a", "GIF image data, version 89a", "image/gif"),
    (0, b"\xff\xd8\xff", "JPEG image data", "image/jpeg"),
    (0, b"II*\0", "TIFF image data, little-endian", "image/tiff"),
    (0, b"MM\0*", "TIFF image data, big-endian", "image/tiff"),
    (0, b"\0\0\x01\0\x01\0", "MS Windows icon resource - 1 icon", "image/vnd.microsoft.icon"),
    (8, b"WEBPVP8", "RIFF (little-endian) data, Web/P image", "image/webp"),
    (8, b"WAVEfmt ", "RIFF (little-endian) data, WAVE audio", "audio/x-wav"),
    (8, b"AVI LIST", "RIFF (little-endian) data, AVI", "video/x-msvideo"),
    (4, b"ftypavif", "ISO Media, AVIF Image", "image/avif"),
    (4, b"ftypheic", "ISO Media, HEIF Image", "image/heic"),
    (4, b"ftypqt  ", "ISO Media, Apple QuickTime movie", "video/quicktime"),
    (4, b"ftypisom", "ISO Media, MP4 Base Media v1", "video/mp4"),
    (4, b"ftypmp42", "ISO Media, MP4 v2", "video/mp4"),
    (0, b"ID3\x03\0", "Audio file with ID3 version 2.3.0", "audio/mpeg"),
    (0, b"ID3\x04\0", "Audio file with ID3 version 2.4.0", "audio/mpeg"),
    (0, b"fLaC\0", "FLAC audio bitstream data", "audio/flac"),
    (0, b"OggS\0", "Ogg data", "audio/ogg"),
    (0, b"wOFF\0", "Web Open Font Format", "font/woff"),
    (0, b"wOF2\0", "Web Open Font Format (Version 2)", "font/woff2"),
    (0, b"OTTO\0", "OpenType font data", "application/vnd.ms-opentype"),
    (0, b"%PDF-", "PDF document", "application/pdf"),
    (0, b"%!PS-Adobe-", "PostScript document text", "application/postscript"),
    (0, b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "Composite Document File V2 Document", "application/x-ole-storage"),
    (0, b"\x1f\x8b", "gzip compressed data", "application/gzip"),
    (0, b"BZh", "bzip2 compressed data", "application/x-bzip2"),
    (0, b"\xfd7zXZ\0", "XZ compressed data", "application/x-xz"),
    (0, b"\x28\xb5\x2f\xfd", "Zstandard compressed data (v0.8+)", "application/zstd"),
    (0, b"\x04\x22\x4d\x18", "LZ4 compressed data (v1.4+)", "application/x-lz4"),
    (0, b"7z\xbc\xaf\x27\x1c", "7-zip archive data", "application/x-7z-compressed"),
    (0, b"Rar!\x1a\x07", "RAR archive data", "application/x-rar"),
    (0, b"PK\x03\x04", "Zip archive data", "application/zip"),
    (0, b"PK\x05\x06", "Zip archive data (empty)", "application/zip"),
    (257, b"ustar  \0", "POSIX tar archive (GNU)", "application/x-tar"),
    (257, b"ustar\0", "POSIX tar archive", "application/x-tar"),
    (0, b"!<arch>\ndebian-binary", "Debian binary package", "application/vnd.debian.binary-package"),
    (0, b"!<arch>\n", "current ar archive", "application/x-archive"),
    (0, b"\xed\xab\xee\xdb", "RPM", "application/x-rpm"),
    (0, b"\xcf\xfa\xed\xfe", "Mach-O 64-bit", "application/x-mach-binary"),
    (0, b"\xca\xfe\xba\xbe\0\0\0", "compiled Java class data", "application/x-java-applet"),
    (0, b"\0asm\x01\0\0\0", "WebAssembly (wasm) binary module version 0x1 (MVP)", "application/wasm"),
    (0, b"SQLite format 3\0", "SQLite 3.x database", "application/vnd.sqlite3"),
    (0, b"PAR1\x15", "Apache Parquet", UNTYPED),
    (0, b"\x93NUMPY", "NumPy array", UNTYPED),
    (0, b"\x89HDF\r\n\x1a\n", "Hierarchical Data Format (version 5) data", "application/x-hdf5"),
    (0, b"DIRC\0\0\0", "Git index", UNTYPED),
    (0, b"PACK\0\0\0", "Git pack", "application/x-git"),
    (0, b"\xde\x12\x04\x95", "GNU message catalog (little endian)", "application/x-gettext-translation"),
];

fn bytes_at<const N: usize>(data: &[u8], offset: usize) -> Option<[u8; N]> {
    data.get(offset..)?.first_chunk().copied()
}

fn png_details(data: &[u8]) -> Option<String> {
    let [depth, colour, _, _, interlacing] = bytes_at(data, 24)?;
    let colour = match colour {
        0 => " grayscale",
        2 => "/color RGB",
        3 => " colormap",
        4 => " gray+alpha",
        6 => "/color RGBA",
        _ => return None,
    };
    let width = u32::from_be_bytes(bytes_at(data, 16)?);
    let height = u32::from_be_bytes(bytes_at(data, 20)?);
    let non = if interlacing == 0 { "non-" } else { "" };
    Some(format!(
        ", {width} x {height}, {depth}-bit{colour}, {non}interlaced"
    ))
}

fn gzip_details(data: &[u8], is_whole: bool) -> Option<String> {
    const HAS_NAME: u8 = 8;
    let [flags, _, _, _, _, effort, system] = bytes_at(data, 3)?;
    let mut details = String::new();
    if flags == HAS_NAME {
        let name = data[10..].split(|&byte| byte == 0).next()?;
        details += &format!(", was \"{}\"", show(name));
    }
    if let seconds @ 1.. = u32::from_le_bytes(bytes_at(data, 4)?) {
        let time = jiff::Timestamp::from_second(seconds.into()).ok()?;
        details += &format!(", last modified: {}", time.strftime("%a %b %e %H:%M:%S %Y"));
    }
    details += match effort {
        2 => ", max compression",
        4 => ", max speed",
        _ => "",
    };
    details += if system == 3 { ", from Unix" } else { "" };
    if is_whole {
        let size = u32::from_le_bytes(*data.last_chunk()?);
        details += &format!(", original size modulo 2^32 {size}");
    }
    Some(details)
}

fn details(mime: &str, data: &[u8], is_whole: bool) -> Option<String> {
    let short = |offset| bytes_at(data, offset).map(u16::from_le_bytes);
    Some(match mime {
        "image/png" => png_details(data)?,
        "image/gif" => format!(", {} x {}", short(6)?, short(8)?),
        "application/gzip" => gzip_details(data, is_whole)?,
        "application/x-bzip2" => format!(", block size = {}00k", show(data.get(3..4)?)),
        "application/x-xz" => {
            let check = match data.get(7)? {
                0 => "NONE",
                1 => "CRC32",
                4 => "CRC64",
                _ => "SHA-256",
            };
            format!(", checksum {check}")
        }
        "application/zip" if data[2] == 3 => {
            let (major, minor) = (data.get(4)? / 10, data[4] % 10);
            let method = match short(8)? {
                0 => "store",
                8 => "deflate",
                _ => return None,
            };
            format!(", at least v{major}.{minor} to extract, compression method={method}")
        }
        "application/pdf" => format!(", version {}", show(data.get(5..8)?)),
        _ => return None,
    })
}

/// What the header of a little-endian file says.
fn elf(data: &[u8]) -> Option<(String, &'static str)> {
    const INTERPRETER: u32 = 3;
    let short = |offset| bytes_at(data, offset).map(u16::from_le_bytes);
    let (bits, table, sizes) = match data.strip_prefix(b"\x7fELF")? {
        [1, 1, ..] => (32, 28, 42),
        [2, 1, ..] => (64, 32, 54),
        _ => return Some(("ELF".into(), UNTYPED)),
    };
    let (table, entry_size) = (usize::from(short(table)?), usize::from(short(sizes)?));
    let mut segments =
        (0..usize::from(short(sizes + 2)?)).map(|index| bytes_at(data, table + index * entry_size));
    let is_program = segments.any(|kind| kind == Some(INTERPRETER.to_le_bytes()));
    let (kind, mime) = match short(16)? {
        1 => ("relocatable", "application/x-object"),
        2 => ("executable", "application/x-executable"),
        3 if is_program => ("pie executable", "application/x-pie-executable"),
        3 => ("shared object", "application/x-sharedlib"),
        _ => ("core file", "application/x-coredump"),
    };
    let machine = match short(18)? {
        3 => ", Intel 80386",
        40 => ", ARM",
        62 => ", x86-64",
        183 => ", ARM aarch64",
        243 => ", UCB RISC-V",
        _ => "",
    };
    Some((format!("ELF {bits}-bit LSB {kind}{machine}"), mime))
}

/// A description and a type. `is_whole` says that `data` reaches the end of the file.
pub fn describe(data: &[u8], is_whole: bool) -> Option<(String, &'static str)> {
    let fits = |offset: usize, magic| {
        data.get(offset..)
            .is_some_and(|rest| rest.starts_with(magic))
    };
    match SIGNATURES
        .iter()
        .find(|&&(offset, magic, ..)| fits(offset, magic))
    {
        Some(&(.., name, mime)) => Some((
            name.to_owned() + &details(mime, data, is_whole).unwrap_or_default(),
            mime,
        )),
        None => elf(data),
    }
}
