//! Random operations give the same results and errors here as on a real directory.
#![cfg(target_os = "linux")]

use fastrand::Rng;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{
    DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt, PermissionsExt, symlink,
};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use tellin_vfs::{
    Disk, Error, Fs, Handle, Kind, Links, MountMode, OpenOptions, Opened, Quota, Result, Sight,
    snapshot,
};
use tempfile::TempDir;

const SEEDS: u64 = 40;
const STEPS: usize = 300;

/// The same tree twice: under `/top` in `fs`, and under `real`.
struct Pair {
    fs: Fs,
    real: PathBuf,
    open: Vec<(Handle, File)>,
    rng: Rng,
    hard_links: bool,
}

type Tree = BTreeMap<String, (Kind, u32, Vec<u8>)>;

fn kind_of(metadata: &fs::Metadata) -> Kind {
    match metadata.file_type() {
        kind if kind.is_dir() => Kind::Directory,
        kind if kind.is_symlink() => Kind::Symlink,
        _ => Kind::File,
    }
}

fn real_tree(root: &Path, inside: &str, tree: &mut Tree) {
    for entry in fs::read_dir(root.join(inside)).unwrap() {
        let entry = entry.unwrap();
        let (path, metadata) = (
            format!("{inside}{}", entry.file_name().display()),
            entry.metadata().unwrap(),
        );
        let contents = match kind_of(&metadata) {
            Kind::File => fs::read(entry.path()).unwrap(),
            Kind::Symlink => fs::read_link(entry.path())
                .unwrap()
                .into_os_string()
                .into_encoded_bytes(),
            _ => {
                real_tree(root, &format!("{path}/"), tree);
                Vec::new()
            }
        };
        tree.insert(
            path,
            (kind_of(&metadata), metadata.mode() & 0o777, contents),
        );
    }
}

/// A survey finds what single calls do, and passes through no link.
fn check_survey(fs: &Fs, path: &str) {
    let (full, listed, below) = (
        format!("/top/{path}"),
        format!("{path}/"),
        format!("{path}/a"),
    );
    let metadata = fs.metadata(&full, Links::Keep).unwrap();
    let mut sights = fs
        .survey("/top", &[path, &listed, &below].map(str::as_bytes))
        .unwrap();
    assert_eq!(sights[0], Ok(Sight::Metadata(metadata)), "{path}");
    if metadata.kind != Kind::Directory {
        return assert!(
            sights[1].is_err() && sights[2].is_err(),
            "{path}: {sights:?}"
        );
    }
    if let Ok(Sight::Entries(entries)) = &mut sights[1] {
        entries.sort_by(|a, b| a.name.cmp(&b.name));
    }
    assert_eq!(sights[1], fs.read_dir(&full).map(Sight::Entries), "{path}");
    let child = fs.metadata(&format!("/top/{below}"), Links::Keep);
    assert_eq!(sights[2], child.map(Sight::Metadata), "{below}");
}

fn virtual_tree(fs: &Fs, inside: &str, tree: &mut Tree) {
    for entry in fs.read_dir(&format!("/top/{inside}")).unwrap() {
        let path = format!("{inside}{}", String::from_utf8(entry.name).unwrap());
        let full = format!("/top/{path}");
        check_survey(fs, &path);
        let contents = match entry.kind {
            Kind::File => fs.read_file(&full).unwrap(),
            Kind::Symlink => fs.read_link(&full).unwrap(),
            _ => {
                virtual_tree(fs, &format!("{path}/"), tree);
                Vec::new()
            }
        };
        tree.insert(
            path,
            (
                entry.kind,
                fs.metadata(&full, Links::Keep).unwrap().mode,
                contents,
            ),
        );
    }
}

fn tree_at(root: &Path) -> Tree {
    let mut tree = Tree::new();
    real_tree(root, "", &mut tree);
    tree
}

fn tree_in(fs: &Fs) -> Tree {
    let mut tree = Tree::new();
    virtual_tree(fs, "", &mut tree);
    tree
}

#[track_caller]
fn agree<T: PartialEq + std::fmt::Debug>(what: &str, ours: Result<T>, theirs: io::Result<T>) {
    assert_eq!(ours, theirs.map_err(Error::from), "{what}");
}

impl Pair {
    fn new(seed: u64, real: &Path, hard_links: bool) -> Self {
        let mut fs = Fs::new(Quota::default());
        fs.mkdir("/top", 0o755).unwrap();
        Self {
            fs,
            real: real.into(),
            open: Vec::new(),
            rng: Rng::with_seed(seed),
            hard_links,
        }
    }

    /// Has no `..`, which could lead out of the real directory by way of a link.
    fn path(&mut self) -> String {
        let name = |rng: &mut Rng| ["a", "b", "c", "d"][rng.usize(..4)];
        let mut path = name(&mut self.rng).to_owned();
        while self.rng.u8(..5) < 2 {
            path = format!("{path}/{}", name(&mut self.rng));
        }
        path + ["/", "/.", "", "", "", "", "", "", "", "", "", ""][self.rng.usize(..12)]
    }

    fn step(&mut self) {
        let (first, second) = (self.path(), self.path());
        let (one, two) = (format!("/top/{first}"), format!("/top/{second}"));
        let (real_one, real_two) = (self.real.join(&first), self.real.join(&second));
        let choice = self.rng.u8(..17);
        let what = &format!("operation {choice} on {first} and {second}");
        match choice {
            0 | 1 => agree(
                what,
                self.fs.mkdir(&one, 0o700),
                fs::DirBuilder::new().mode(0o700).create(real_one),
            ),
            2 => agree(what, self.fs.rmdir(&one), fs::remove_dir(real_one)),
            3 => agree(what, self.fs.unlink(&one), fs::remove_file(real_one)),
            // Versions of Linux differ on whether nesting or a final slash is reported first.
            4 | 5
                if (first.ends_with('/') || second.ends_with('/'))
                    && first.len().max(second.len()) > 2 => {}
            4 | 5 => agree(
                what,
                self.fs.rename(&one, &two),
                fs::rename(real_one, real_two),
            ),
            6 => agree(
                what,
                self.fs.symlink(second.as_bytes(), &one),
                symlink(second, real_one),
            ),
            7 if self.hard_links => agree(
                what,
                self.fs.link(&one, &two),
                fs::hard_link(real_one, real_two),
            ),
            8 => {
                // The owner keeps every right, since root would not be refused.
                let mode = 0o700 | self.rng.u32(..0o100);
                agree(
                    what,
                    self.fs.set_mode(&one, mode),
                    fs::set_permissions(real_one, PermissionsExt::from_mode(mode)),
                );
            }
            9 => {
                let links = if self.rng.bool() {
                    Links::Follow
                } else {
                    Links::Keep
                };
                let theirs = if links == Links::Follow {
                    fs::metadata(real_one)
                } else {
                    fs::symlink_metadata(real_one)
                };
                let facts =
                    |kind, size, links| (kind, (kind != Kind::Directory).then_some((size, links)));
                let ours = self
                    .fs
                    .metadata(&one, links)
                    .map(|found| facts(found.kind, found.size, found.links));
                agree(
                    what,
                    ours,
                    theirs.map(|found| facts(kind_of(&found), found.len(), found.nlink())),
                );
            }
            10 => agree(what, self.fs.read_file(&one), fs::read(real_one)),
            11..=13 => self.open(what, &one, &real_one),
            _ if !self.open.is_empty() => self.use_open_file(what),
            _ => {}
        }
    }

    fn open(&mut self, what: &str, path: &str, real: &Path) {
        let (create, truncate, exclusive) = (
            self.rng.u8(..4) > 0,
            self.rng.u8(..4) == 0,
            self.rng.u8(..6) == 0,
        );
        let options = OpenOptions {
            read: true,
            write: true,
            truncate,
            create: create.then_some(0o600),
            exclusive,
        };
        let mut real_options = File::options();
        real_options
            .read(true)
            .write(true)
            .truncate(truncate)
            .create(create)
            .create_new(create && exclusive)
            .mode(0o600);
        match (self.fs.open(path, options), real_options.open(real)) {
            (Ok(Opened::File(handle)), Ok(file)) => self.open.push((handle, file)),
            (ours, theirs) => agree(what, ours.map(drop), theirs.map(drop)),
        }
    }

    fn use_open_file(&mut self, what: &str) {
        let index = self.rng.usize(..self.open.len());
        let (handle, file) = &self.open[index];
        let reach = if self.rng.u8(..8) == 0 { 150_000 } else { 40 };
        let (offset, mut bytes) = (
            self.rng.u64(..reach),
            vec![self.rng.u8(1..); self.rng.usize(..reach as usize)],
        );
        match self.rng.u8(..6) {
            0..=2 => agree(
                what,
                self.fs.write_at(handle, offset, &bytes),
                file.write_at(&bytes, offset),
            ),
            3 => agree(what, self.fs.set_len(handle, offset), file.set_len(offset)),
            4 => {
                let mut theirs = bytes.clone();
                agree(
                    what,
                    self.fs.read_at(handle, offset, &mut bytes),
                    file.read_at(&mut theirs, offset),
                );
                assert!(bytes == theirs, "{what}");
            }
            _ => self.fs.close(self.open.swap_remove(index).0),
        }
    }

    fn run(&mut self) {
        (0..STEPS).for_each(|_| self.step());
        assert!(tree_in(&self.fs) == tree_at(&self.real));
    }
}

/// Fills a directory by running the seed's operations on it.
fn populated(seed: u64) -> TempDir {
    let directory = TempDir::new().unwrap();
    Pair::new(seed, directory.path(), false).run();
    directory
}

#[test]
fn in_memory() {
    for seed in 0..SEEDS {
        let real = TempDir::new().unwrap();
        Pair::new(seed, real.path(), true).run();
    }
}

#[test]
fn on_a_read_write_mount() {
    for seed in 0..SEEDS {
        let (real, mounted) = (TempDir::new().unwrap(), TempDir::new().unwrap());
        let mut pair = Pair::new(seed, real.path(), true);
        pair.fs
            .mount(
                b"/top",
                Rc::new(Disk::writable(mounted.path()).unwrap()),
                MountMode::ReadWrite,
            )
            .unwrap();
        pair.run();
        assert!(tree_at(mounted.path()) == tree_at(real.path()));
    }
}

#[test]
fn on_an_overlay_whose_changes_are_exactly_the_differences() {
    for seed in 0..SEEDS {
        let (real, lower) = (populated(seed), populated(seed));
        let before = tree_at(lower.path());
        let mut pair = Pair::new(seed + SEEDS, real.path(), true);
        pair.fs
            .mount(
                b"/top",
                Rc::new(Disk::read_only(lower.path()).unwrap()),
                MountMode::CopyOnWrite,
            )
            .unwrap();
        pair.run();
        assert!(tree_at(lower.path()) == before);

        let after = tree_at(real.path());
        let mut expected: Vec<_> = before.keys().chain(after.keys()).cloned().collect();
        expected.retain(|path| before.get(path) != after.get(path));
        expected.sort();
        expected.dedup();
        let changes = pair.fs.changes(b"/top").unwrap();
        let found: Vec<_> = changes
            .into_iter()
            .map(|change| String::from_utf8(change.path).unwrap())
            .collect();
        assert_eq!(found, expected, "seed {seed}");
    }
}

#[test]
fn a_snapshot_and_its_checkpoints_restore_the_overlay() {
    for seed in 0..SEEDS / 4 {
        let (real, lower) = (populated(seed), populated(seed));
        let disk = Rc::new(Disk::read_only(lower.path()).unwrap());
        let mut pair = Pair::new(seed + SEEDS, real.path(), true);
        pair.fs
            .mount(b"/top", disk.clone(), MountMode::CopyOnWrite)
            .unwrap();
        let mut log = Vec::new();
        pair.fs.snapshot(b"state", &mut log).unwrap();
        pair.fs.start_journal();
        for _ in 0..20 {
            (0..15).for_each(|_| pair.step());
            pair.fs.checkpoint(None, &mut log).unwrap();
            let (mut restored, state) = snapshot::restore(&mut &log[..], Quota::default()).unwrap();
            restored
                .mount(b"/top", disk.clone(), MountMode::CopyOnWrite)
                .unwrap();
            assert!(tree_in(&restored) == tree_at(real.path()), "seed {seed}");
            assert_eq!(
                (restored.usage(), &*state),
                (pair.fs.clone().usage(), &b"state"[..])
            );
        }
    }
}

fn open_to_read(fs: &mut Fs, path: &str) -> Result<Opened> {
    let options = OpenOptions {
        read: true,
        ..OpenOptions::default()
    };
    fs.open(path, options)
}

#[test]
fn a_file_that_was_fetched_shows_later_changes() {
    let folder = TempDir::new().unwrap();
    let mut fs = Fs::new(Quota::default());
    for (point, mode) in [("/a", MountMode::CopyOnWrite), ("/b", MountMode::ReadWrite)] {
        let disk = Rc::new(Disk::writable(folder.path()).unwrap());
        fs.mount(point.as_bytes(), disk, mode).unwrap();
    }
    let from_outside = |fs: &mut Fs| {
        fs::write(folder.path().join("log"), "longer").unwrap();
        fs.refresh();
    };
    let through_another_mount = |fs: &mut Fs| fs.write_file("/b/log", b"longer").unwrap();
    let in_the_overlay = |fs: &mut Fs| fs.write_file("/a/log", b"longer").unwrap();
    let changes: [&dyn Fn(&mut Fs); 3] = [&from_outside, &through_another_mount, &in_the_overlay];
    for change in changes {
        fs::write(folder.path().join("log"), "old").unwrap();
        let Ok(Opened::File(handle)) = open_to_read(&mut fs, "/a/log") else {
            panic!()
        };
        change(&mut fs);
        let mut buffer = [0; 10];
        let count = fs.read_at(&handle, 0, &mut buffer).unwrap();
        assert_eq!(&buffer[..count], b"longer");
        assert_eq!(fs.handle_metadata(&handle).unwrap().size, 6);
    }
}

#[test]
fn a_mounted_fifo_is_never_opened() {
    use rustix::fs::{CWD, FileType, Mode, inotify, mknodat};
    let folder = TempDir::new().unwrap();
    let fifo = folder.path().join("fifo");
    mknodat(CWD, &fifo, FileType::Fifo, Mode::RWXU, 0).unwrap();
    let openings = inotify::init(inotify::CreateFlags::NONBLOCK).unwrap();
    inotify::add_watch(&openings, &fifo, inotify::WatchFlags::OPEN).unwrap();
    let mut fs = Fs::new(Quota::default());
    let disk = Rc::new(Disk::read_only(folder.path()).unwrap());
    fs.mount(b"/top", disk, MountMode::ReadOnly).unwrap();
    assert_eq!(
        open_to_read(&mut fs, "/top/fifo").unwrap_err(),
        Error::NoDevice
    );
    let heard = rustix::io::read(&openings, &mut [0; 256]);
    assert_eq!(heard, Err(rustix::io::Errno::AGAIN));
}
