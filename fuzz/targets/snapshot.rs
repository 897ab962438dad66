//! Any bytes are refused, or give a filesystem that can be walked, changed, saved and loaded again.

#![no_main]

use std::rc::Rc;
use tellin_vfs::snapshot::restore;
use tellin_vfs::{
    Backend, BackendFile, Entry, Error, Fs, Intent, Kind, Links, Metadata, MountMode, Quota,
    Result, join,
};

const QUOTA: Quota = Quota {
    bytes: 1 << 20,
    files: 1000,
};

/// Holds the one file `f`.
struct Tiny;

impl Backend for Tiny {
    fn metadata(&self, path: &[u8]) -> Result<Metadata> {
        match path {
            b"" => Ok(Metadata::new(Kind::Directory, 0o755, 0, 1)),
            b"f" => Ok(Metadata::new(Kind::File, 0o644, 1, 2)),
            _ => Err(Error::NotFound),
        }
    }

    fn read_dir(&self, _: &[u8]) -> Result<Vec<Entry>> {
        Ok(vec![Entry {
            name: b"f".into(),
            kind: Kind::File,
        }])
    }

    fn open(&self, path: &[u8], _: Intent) -> Result<Box<dyn BackendFile>> {
        Ok(Box::new((self.metadata(path)?, b"x".to_vec())))
    }
}

/// A sound snapshot with `records` added, each after one byte of length, and a checksum that lets them be read.
fn with_records(mut records: &[u8]) -> Vec<u8> {
    let (mut fs, mut bytes) = (Fs::new(QUOTA), Vec::new());
    fs.mount(b"/m", Rc::new(Tiny), MountMode::CopyOnWrite)
        .unwrap();
    fs.mkdir("/d", 0o755)
        .and(fs.write_file("/d/a", b"a"))
        .and(fs.write_file("/m/b", b"b"))
        .unwrap();
    fs.snapshot(b"", &mut bytes).unwrap();
    bytes.truncate(bytes.len() - 8);
    while let Some((record, rest)) = records
        .split_first()
        .and_then(|(&len, rest)| rest.split_at_checked(len.max(1).into()))
    {
        bytes.extend((record.len() as u32).to_le_bytes().iter().chain(record));
        records = rest;
    }
    bytes.extend([0; 4]);
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}

fn disturb(fs: &mut Fs, path: &[u8], depth: usize) {
    let is_directory = fs
        .metadata(path, Links::Keep)
        .is_ok_and(|found| found.kind == Kind::Directory);
    for entry in fs
        .read_dir(path)
        .into_iter()
        .flatten()
        .filter(|_| is_directory && depth < 6)
    {
        disturb(fs, &join(path, &entry.name), depth + 1);
    }
    let other = [path, b"2"].concat();
    let _ = (
        fs.read_file(path),
        fs.link(path, &other[..]),
        fs.write_file(path, b"new"),
        fs.unlink(&other[..]),
    );
    let _ = (
        fs.mkdir(&join(path, b"new")[..], 0o755),
        fs.rmdir(&join(path, b"new")[..]),
        fs.rename(path, &other[..]),
    );
    let _ = (fs.unlink(&other[..]), fs.rmdir(&other[..]));
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    for bytes in [input, &with_records(input)] {
        let Ok((mut fs, state)) = restore(&mut &bytes[..], QUOTA) else {
            continue;
        };
        let _ = fs.mount(b"/m", Rc::new(Tiny), MountMode::CopyOnWrite);
        for change in fs.changes(b"/m").into_iter().flatten() {
            assert!(
                !change.path.starts_with(b"/")
                    && !change
                        .path
                        .split(|&byte| byte == b'/')
                        .any(|name| name == b"..")
            );
            let _ = change.after.map(|after| fs.contents(&after));
        }
        disturb(&mut fs, b"/", 0);
        let mut saved = Vec::new();
        fs.snapshot(&state, &mut saved).unwrap();
        assert_eq!(restore(&mut &saved[..], QUOTA).unwrap().1, state);
    }
});
