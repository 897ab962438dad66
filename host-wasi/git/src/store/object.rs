//! The four kinds of object, and their names.

use crate::prelude::*;
use gix_actor::Signature;
use gix_hash::ObjectId;
use gix_object::{CommitRef, TagRef, WriteTo};
use std::fmt;
use std::rc::Rc;

pub use gix_object::Kind;

pub const HASH: gix_hash::Kind = gix_hash::Kind::Sha1;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(pub ObjectId);

impl Id {
    pub const NONE: Self = Self(ObjectId::null(HASH));
    pub const EMPTY_BLOB: Self = Self(ObjectId::empty_blob(HASH));
    pub const EMPTY_TREE: Self = Self(ObjectId::empty_tree(HASH));

    /// Fails for data that was made to have the name of other data.
    pub fn of(kind: Kind, data: &[u8]) -> Outcome<Self> {
        match gix_object::compute_hash(HASH, kind, data) {
            Ok(id) => Ok(Self(id)),
            Err(_) => fatal!("SHA-1 appears to be part of a collision attack"),
        }
    }

    pub fn from_hex(digits: &[u8]) -> Option<Self> {
        let digits = Some(digits).filter(|digits| digits.len() == HASH.len_in_hex())?;
        ObjectId::from_hex(digits).ok().map(Self)
    }

    pub fn hex(self) -> String {
        self.to_string()
    }
}

impl Default for Id {
    fn default() -> Self {
        Self::NONE
    }
}

impl fmt::Display for Id {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// The bytes of a tree, a commit or a tag.
pub fn encoded(object: &dyn WriteTo) -> Outcome<Vec<u8>> {
    let mut data = Vec::new();
    match object.write_to(&mut data) {
        Ok(()) => Ok(data),
        Err(error) => fatal!("cannot write the {}: {error}", object.kind()),
    }
}

pub mod mode {
    pub const FOLDER: u32 = 0o040000;
    pub const FILE: u32 = 0o100644;
    pub const PROGRAM: u32 = 0o100755;
    pub const LINK: u32 = 0o120000;
    pub const SUBMODULE: u32 = 0o160000;
    pub const TYPE_BITS: u32 = 0o170000;

    pub fn is_regular(mode: u32) -> bool {
        mode & TYPE_BITS == FILE & TYPE_BITS
    }

    /// Old trees have other permissions too.
    pub fn canonical(mode: u32) -> u32 {
        match mode & 0o100 {
            _ if !is_regular(mode) => mode & TYPE_BITS,
            0 => FILE,
            _ => PROGRAM,
        }
    }
}

/// What a tree or the index has at one path.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Version {
    pub mode: u32,
    pub id: Id,
}

impl Version {
    pub fn kind(self) -> Kind {
        match self.mode {
            mode::FOLDER => Kind::Tree,
            mode::SUBMODULE => Kind::Commit,
            _ => Kind::Blob,
        }
    }

    pub fn has_type_of(self, other: Self) -> bool {
        self.mode & mode::TYPE_BITS == other.mode & mode::TYPE_BITS
    }
}

#[derive(Clone)]
pub struct Object {
    pub kind: Kind,
    pub data: Rc<Vec<u8>>,
}

/// Who made a commit, and what they said of it.
#[derive(Default)]
pub struct Record {
    pub author: Signature,
    pub committer: Signature,
    pub message: Vec<u8>,
    /// Whether it has characters that are meant in another encoding than UTF-8.
    pub needs_recoding: bool,
}

impl Record {
    /// The first paragraph on one line, and what follows it.
    pub fn subject_and_body(&self) -> (Vec<u8>, &[u8]) {
        let (mut subject, mut rest, mut has_ended) = (Vec::new(), &self.message[..], false);
        while let Some(line) = rest.lines_with_terminator().next() {
            match line.trim_ascii_end() {
                b"" => has_ended = !subject.is_empty(),
                _ if has_ended => break,
                text => put!(subject, if subject.is_empty() { "" } else { " " }, text),
            }
            rest = &rest[line.len()..];
        }
        (subject, rest)
    }

    pub fn subject(&self) -> Vec<u8> {
        self.subject_and_body().0
    }
}

#[derive(Clone)]
pub struct Commit {
    pub id: Id,
    pub tree: Id,
    pub parents: Vec<Id>,
    /// When it was committed.
    pub seconds: i64,
    pub record: Rc<Record>,
}

/// A date that cannot be read counts as 1970, as it does to git.
fn owned(signature: gix_actor::SignatureRef) -> Signature {
    Signature {
        name: signature.name.trim_ascii_end().into(),
        email: signature.email.into(),
        time: signature.time().unwrap_or_default(),
    }
}

impl Commit {
    pub fn parse(id: Id, data: &[u8]) -> Option<Self> {
        let commit = CommitRef::from_bytes(data, HASH).ok()?;
        let [author, committer] = [commit.author, commit.committer]
            .map(|line| gix_actor::SignatureRef::from_bytes(line).ok().map(owned));
        let is_utf8 = |name: &[u8]| matches!(&name.to_ascii_lowercase()[..], b"utf-8" | b"utf8");
        let record = Record {
            author: author?,
            committer: committer?,
            message: commit.message.to_vec(),
            needs_recoding: commit.encoding.is_some_and(|name| !is_utf8(name)) && !data.is_ascii(),
        };
        Some(Self {
            id,
            tree: Id(commit.tree()),
            parents: commit.parents().map(Id).collect(),
            seconds: record.committer.time.seconds,
            record: Rc::new(record),
        })
    }
}

pub struct Tag {
    pub target: Id,
    pub name: Vec<u8>,
    pub tagger: Option<Signature>,
    /// With any signature.
    pub message: Vec<u8>,
}

impl Tag {
    pub fn parse(id: Id, data: &[u8]) -> Outcome<Self> {
        let Ok(tag) = TagRef::from_bytes(data, HASH) else {
            fatal!("tag {id} is corrupt")
        };
        let tagger = tag
            .tagger
            .map(|line| gix_actor::SignatureRef::from_bytes(line));
        Ok(Self {
            target: Id(tag.target()),
            name: tag.name.to_vec(),
            tagger: tagger.and_then(Result::ok).map(owned),
            message: data.split_once_str("\n\n").unwrap_or_default().1.into(),
        })
    }
}
