//! The ways in which `unzip` lists members. `framed` adds a heading and the totals.

use super::container::HAS_DESCRIPTOR;
use super::member::{Member, STORED};
use crate::support::mode::describe;
use crate::support::prelude::*;
use jiff::tz::TimeZone;

pub fn briefly(members: &[Member], framed: bool, zone: &TimeZone, out: &mut Writer) {
    if framed {
        writeln!(
            out,
            "  Length      Date    Time    Name\n---------  ---------- -----   ----"
        );
    }
    for member in members {
        let [year, month, day, hour, minute, _] = member.local_time(zone);
        write!(
            out,
            "{:9}  {year}-{month:02}-{day:02} {hour:02}:{minute:02}   ",
            member.size
        );
        out.line(&member.name);
    }
    if framed {
        let total = members
            .iter()
            .fold(0u64, |total, member| total.saturating_add(member.size));
        let ending = if members.len() == 1 { "" } else { "s" };
        writeln!(
            out,
            "{:30}-------\n{total:9}{:21}{} file{ending}",
            "---------",
            "",
            members.len()
        );
    }
}

pub fn in_detail(members: &[Member], framed: bool, zone: &TimeZone, out: &mut Writer) {
    let saving = |packed: u64, size: u64| {
        (100.0 - 100.0 * packed.max(1) as f64 / size.max(1) as f64).round() as i64
    };
    if framed {
        writeln!(
            out,
            " Length   Method    Size  Cmpr    Date    Time   CRC-32   Name"
        );
        writeln!(
            out,
            "--------  ------  ------- ---- ---------- ----- --------  ----"
        );
    }
    let (mut all_packed, mut total) = (0, 0u64);
    for member in members {
        let [year, month, day, hour, minute, _] = member.local_time(zone);
        let (packed, size) = (member.packed_size(), member.size);
        write!(
            out,
            "{size:8}  {:7}{packed:8}{:4}% ",
            member.method_name(),
            saving(packed, size)
        );
        write!(
            out,
            "{year}-{month:02}-{day:02} {hour:02}:{minute:02} {:08x}  ",
            member.checksum
        );
        out.line(&member.name);
        (all_packed, total) = (all_packed + packed, total.saturating_add(size));
    }
    if framed {
        let ending = if members.len() == 1 { "" } else { "s" };
        writeln!(out, "--------          -------  ---{:28}-------", "");
        writeln!(
            out,
            "{total:8}{all_packed:17}{:4}%{:28}{} file{ending}",
            saving(all_packed, total),
            "",
            members.len()
        );
    }
}

fn push_zipinfo_line(member: &Member, zone: &TimeZone, out: &mut Writer) {
    const MONTHS: [&str; 12] = [
        "Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec",
    ];
    let is_folder = member.name.ends_with(b"/");
    let mode = match member.mode() {
        Some(mode) if mode & 0o170000 == 0o120000 => describe(FileKind::Symlink, mode),
        Some(mode) => describe(
            if is_folder {
                FileKind::Directory
            } else {
                FileKind::File
            },
            mode,
        ),
        None => if is_folder { "drwx---" } else { "-rw----" }.into(),
    };
    let (version, system) = (
        member.made_by & 0xff,
        if member.made_by >> 8 == 3 {
            "unx"
        } else {
            "fat"
        },
    );
    let kind = ["b", "t", "B", "T"]
        [(member.internal & 1) as usize + 2 * usize::from(member.is_encrypted())];
    let extras = ["-", "x", "l", "X"][usize::from(!member.extras[1].is_empty())
        + 2 * usize::from(member.flags & HAS_DESCRIPTOR != 0)];
    let method = if member.method == STORED {
        "stor".into()
    } else {
        member
            .method_name()
            .replace("Defl:", "def")
            .replace("Unk:", "u")
    };
    let [year, month, day, hour, minute, _] = member.local_time(zone);
    let month = MONTHS[(month - 1).rem_euclid(12) as usize];
    write!(
        out,
        "{mode:10}  {}.{} {system} {:8} {kind}{extras} {method} ",
        version / 10,
        version % 10,
        member.size
    );
    write!(
        out,
        "{:02}-{month}-{day:02} {hour:02}:{minute:02} ",
        year % 100
    );
    out.line(&member.name);
}

/// `archive` is its name and size, if a heading and the totals are wanted.
pub fn as_zipinfo(
    members: &[Member],
    archive: Option<(&[u8], usize)>,
    zone: &TimeZone,
    out: &mut Writer,
) {
    let count = members.len();
    archive.inspect(|(name, size)| {
        writeln!(
            out,
            "Archive:  {}\nZip file size: {size} bytes, number of entries: {count}",
            show(name)
        )
    });
    members
        .iter()
        .for_each(|member| push_zipinfo_line(member, zone, out));
    if archive.is_some() {
        let total = members
            .iter()
            .fold(0u64, |total, member| total.saturating_add(member.size));
        let (packed, ending) = (
            members.iter().map(Member::packed_size).sum::<u64>(),
            if count == 1 { "" } else { "s" },
        );
        let saving = if total == 0 {
            0.0
        } else {
            100.0 - 100.0 * packed as f64 / total as f64
        };
        writeln!(
            out,
            "{count} file{ending}, {total} bytes uncompressed, {packed} bytes compressed:  {saving:.1}%"
        );
    }
}
