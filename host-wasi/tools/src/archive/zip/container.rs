//! The records of a zip archive, Zip64's included. A member that is read and written again keeps all its bytes.

use super::member::Member;
use std::borrow::Cow;

const LOCAL: &[u8] = b"PK\x03\x04";
const CENTRAL: &[u8] = b"PK\x01\x02";
const DESCRIPTOR: &[u8] = b"PK\x07\x08";
const END: &[u8] = b"PK\x05\x06";
const END_64: &[u8] = b"PK\x06\x06";
const LOCATOR_64: &[u8] = b"PK\x06\x07";
const ZIP64_FIELD: u64 = 1;
const ZIP64_VERSION: u64 = 45;
/// In place of a number that is in the Zip64 field.
const ELSEWHERE: u64 = 0xffff_ffff;
/// A flag: the sizes and the checksum follow the data.
pub const HAS_DESCRIPTOR: u64 = 8;

#[derive(Default)]
pub struct Archive<'a> {
    /// What comes before the first member, such as a program that runs the archive.
    pub preamble: &'a [u8],
    pub members: Vec<Member<'a>>,
    pub comment: &'a [u8],
}

/// Reads little-endian fields in turn.
pub struct Fields<'a>(pub &'a [u8]);

impl<'a> Fields<'a> {
    fn after(signature: &[u8], archive: &'a [u8], offset: u64) -> Option<Self> {
        archive
            .get(usize::try_from(offset).ok()?..)?
            .strip_prefix(signature)
            .map(Self)
    }

    fn bytes(&mut self, count: u64) -> Option<&'a [u8]> {
        self.0.split_off(..usize::try_from(count).ok()?)
    }

    pub fn numbers<const COUNT: usize>(&mut self, sizes: [u64; COUNT]) -> Option<[u64; COUNT]> {
        let mut numbers = [0; COUNT];
        for (number, size) in numbers.iter_mut().zip(sizes) {
            *number = self
                .bytes(size)?
                .iter()
                .rev()
                .fold(0, |value, &byte| value << 8 | u64::from(byte));
        }
        Some(numbers)
    }
}

pub fn push_numbers(out: &mut Vec<u8>, numbers: &[(u64, usize)]) {
    numbers
        .iter()
        .for_each(|(number, size)| out.extend_from_slice(&number.to_le_bytes()[..*size]));
}

/// The kind and the contents of each extra field.
pub fn extra_fields(extra: &[u8]) -> impl Iterator<Item = (u64, &[u8])> {
    let mut fields = Fields(extra);
    std::iter::from_fn(move || {
        let [kind, length] = fields.numbers([2, 2])?;
        Some((kind, fields.bytes(length)?))
    })
}

/// That field is made afresh on writing.
fn without_zip64(extra: &[u8]) -> Vec<u8> {
    let mut kept = Vec::new();
    for (kind, contents) in extra_fields(extra).filter(|(kind, _)| *kind != ZIP64_FIELD) {
        push_numbers(&mut kept, &[(kind, 2), (contents.len() as u64, 2)]);
        kept.extend_from_slice(contents);
    }
    kept
}

/// Takes one entry from `index`. Returns the member, and where it starts. `shift` is added to the offset that it gives.
fn read_member<'a>(
    archive: &'a [u8],
    index: &mut Fields<'a>,
    shift: u64,
) -> Option<(Member<'a>, u64)> {
    *index = Fields::after(CENTRAL, index.0, 0)?;
    let [made_by, needs, flags, method, stamp, checksum] = index.numbers([2, 2, 2, 2, 4, 4])?;
    let [
        mut packed,
        mut size,
        name_length,
        extra_length,
        comment_length,
    ] = index.numbers([4, 4, 2, 2, 2])?;
    let [_disk, internal, attributes, mut offset] = index.numbers([2, 2, 4, 4])?;
    let (name, extra, comment) = (
        index.bytes(name_length)?,
        index.bytes(extra_length)?,
        index.bytes(comment_length)?,
    );
    if let Some((_, wide)) = extra_fields(extra).find(|(kind, _)| *kind == ZIP64_FIELD) {
        let mut wide = Fields(wide);
        for number in [&mut size, &mut packed, &mut offset]
            .into_iter()
            .filter(|number| **number == ELSEWHERE)
        {
            [*number] = wide.numbers([8])?;
        }
    }
    let offset = offset.checked_add(shift)?;
    let mut local = Fields::after(LOCAL, archive, offset)?;
    local.bytes(22)?;
    let [name_length, extra_length] = local.numbers([2, 2])?;
    local.bytes(name_length)?;
    let extras = [local.bytes(extra_length)?, extra].map(without_zip64);
    let (name, data) = (name.to_vec(), Cow::Borrowed(local.bytes(packed)?));
    let member = Member {
        name,
        made_by,
        needs,
        flags,
        method,
        stamp,
        checksum,
        size,
        internal,
        attributes,
        extras,
        comment,
        data,
    };
    Some((member, offset))
}

impl<'a> Archive<'a> {
    pub fn read(bytes: &'a [u8]) -> Option<Self> {
        // The comment may hold a signature too.
        let candidates =
            memchr::memmem::rfind_iter(bytes, END).take_while(|end| bytes.len() - end < 1 << 17);
        candidates
            .take(16)
            .find_map(|end| Self::read_from(bytes, end))
    }

    fn read_from(bytes: &'a [u8], end: usize) -> Option<Self> {
        let mut fields = Fields::after(END, bytes, end as u64)?;
        let [
            mut disks,
            _,
            mut count,
            mut length,
            mut offset,
            comment_length,
        ] = fields.numbers([4, 2, 2, 4, 4, 2])?;
        let comment = fields.bytes(comment_length)?;
        let mut index_end = end;
        if end >= 20 && bytes[end - 20..].starts_with(LOCATOR_64) {
            index_end = memchr::memmem::rfind(&bytes[..end - 20], END_64)?;
            let mut fields = Fields::after(END_64, bytes, index_end as u64)?;
            [_, _, disks, _, count, length, offset] = fields.numbers([8, 4, 8, 8, 8, 8, 8])?;
        }
        let start = (index_end as u64)
            .checked_sub(length)
            .filter(|_| disks == 0)?;
        let (shift, mut index) = (
            start.checked_sub(offset)?,
            Fields(&bytes[start as usize..index_end]),
        );
        let (mut members, mut first, mut unclaimed) = (Vec::new(), start, bytes.len());
        while !index.0.is_empty() {
            let (member, offset) = read_member(bytes, &mut index, shift)?;
            // Members that overlap could expand without bound.
            unclaimed = unclaimed.checked_sub(member.data.len())?;
            first = first.min(offset);
            members.push(member);
        }
        // Old programs let the count wrap round.
        (members.len() as u16 == count as u16).then_some(Self {
            preamble: &bytes[..first as usize],
            members,
            comment,
        })
    }

    pub fn write(&self) -> Vec<u8> {
        let (mut out, mut index) = (self.preamble.to_vec(), Vec::new());
        self.members
            .iter()
            .for_each(|member| write_member(member, &mut out, &mut index));
        let [count, length, offset] =
            [self.members.len(), index.len(), out.len()].map(|number| number as u64);
        out.append(&mut index);
        if count >= 0xffff || offset + length >= ELSEWHERE {
            out.extend_from_slice(END_64);
            push_numbers(
                &mut out,
                &[
                    (44, 8),
                    (0x31e, 2),
                    (ZIP64_VERSION, 2),
                    (0, 8),
                    (count, 8),
                    (count, 8),
                    (length, 8),
                    (offset, 8),
                ],
            );
            out.extend_from_slice(LOCATOR_64);
            push_numbers(&mut out, &[(0, 4), (offset + length, 8), (1, 4)]);
        }
        let [count, length, offset] = [
            count.min(0xffff),
            length.min(ELSEWHERE),
            offset.min(ELSEWHERE),
        ];
        out.extend_from_slice(END);
        push_numbers(
            &mut out,
            &[
                (0, 4),
                (count, 2),
                (count, 2),
                (length, 4),
                (offset, 4),
                (self.comment.len() as u64, 2),
            ],
        );
        out.extend_from_slice(self.comment);
        out
    }
}

fn write_member(member: &Member, out: &mut Vec<u8>, index: &mut Vec<u8>) {
    let (offset, packed, size) = (out.len() as u64, member.data.len() as u64, member.size);
    let is_wide = offset.max(packed).max(size) >= ELSEWHERE;
    let narrow = |number| if is_wide { ELSEWHERE } else { number };
    let [mut local_extra, mut extra] = member.extras.clone();
    if is_wide {
        push_numbers(
            &mut local_extra,
            &[(ZIP64_FIELD, 2), (16, 2), (size, 8), (packed, 8)],
        );
        push_numbers(
            &mut extra,
            &[
                (ZIP64_FIELD, 2),
                (24, 2),
                (size, 8),
                (packed, 8),
                (offset, 8),
            ],
        );
    }
    let needs = member.needs.max(if is_wide { ZIP64_VERSION } else { 0 });
    let mut shared = Vec::new();
    push_numbers(
        &mut shared,
        &[
            (needs, 2),
            (member.flags, 2),
            (member.method, 2),
            (member.stamp, 4),
            (member.checksum, 4),
        ],
    );
    push_numbers(
        &mut shared,
        &[
            (narrow(packed), 4),
            (narrow(size), 4),
            (member.name.len() as u64, 2),
        ],
    );

    out.extend(
        [
            LOCAL,
            &shared,
            &(local_extra.len() as u16).to_le_bytes(),
            &member.name,
            &local_extra,
        ]
        .concat(),
    );
    out.extend_from_slice(&member.data);
    // The flag has to stay, as the check of a password depends on it.
    if member.flags & HAS_DESCRIPTOR != 0 {
        let width = if is_wide { 8 } else { 4 };
        out.extend_from_slice(DESCRIPTOR);
        push_numbers(out, &[(member.checksum, 4), (packed, width), (size, width)]);
    }

    index.extend([CENTRAL, &(member.made_by as u16).to_le_bytes(), &shared].concat());
    push_numbers(
        index,
        &[
            (extra.len() as u64, 2),
            (member.comment.len() as u64, 2),
            (0, 2),
            (member.internal, 2),
        ],
    );
    push_numbers(index, &[(member.attributes, 4), (narrow(offset), 4)]);
    index.extend([&member.name, &extra, member.comment].concat());
}
