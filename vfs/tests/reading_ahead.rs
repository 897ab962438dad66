//! Going through a mounted folder takes few calls, and shows nothing that asking for each file would not.
#![cfg(target_os = "linux")]

use fastrand::Rng;
use std::cell::Cell;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::rc::Rc;
use tellin_vfs::{
    Backend, BackendFile, Disk, Edit, Entry, Error, Fetched, Fs, Intent, Kind, Links, Metadata,
    MountMode, OpenOptions, Opened, Quota, Result, Run,
};
use tempfile::TempDir;

const FILES: usize = 60;

/// A disk that counts the calls about files, and may lack runs.
struct Counted {
    disk: Disk,
    calls: Rc<Cell<usize>>,
    has_runs: bool,
}

impl Counted {
    fn called(&self) -> &Disk {
        self.calls.update(|count| count + 1);
        &self.disk
    }
}

impl Backend for Counted {
    fn metadata(&self, path: &[u8]) -> Result<Metadata> {
        self.called().metadata(path)
    }

    fn read_dir(&self, path: &[u8]) -> Result<Vec<Entry>> {
        self.disk.read_dir(path)
    }

    fn open(&self, path: &[u8], intent: Intent) -> Result<Box<dyn BackendFile>> {
        self.called().open(path, intent)
    }

    fn fetch(&self, path: &[u8]) -> Option<Fetched> {
        self.called().fetch(path)
    }

    fn metadata_run(&self, folder: &[u8], names: &[&[u8]]) -> Option<Run<Metadata>> {
        self.called()
            .metadata_run(folder, names)
            .filter(|_| self.has_runs)
    }

    fn fetch_run(&self, folder: &[u8], names: &[&[u8]]) -> Option<Run<Fetched>> {
        self.called()
            .fetch_run(folder, names)
            .filter(|_| self.has_runs)
    }

    fn read_link(&self, path: &[u8]) -> Result<Vec<u8>> {
        self.disk.read_link(path)
    }

    fn edit(&self, path: &[u8], edit: Edit) -> Result<()> {
        self.disk.edit(path, edit)
    }
}

/// Has `d/00` and so on, each with its own number in it.
fn tree() -> TempDir {
    let top = TempDir::new().unwrap();
    fs::create_dir(top.path().join("d")).unwrap();
    for number in 0..FILES {
        fs::write(
            top.path().join(format!("d/{number:02}")),
            number.to_string(),
        )
        .unwrap();
    }
    top
}

/// Mounts `top` at `/m`, and again for writing at `/w`.
fn mounted(top: &Path, mode: MountMode, has_runs: bool) -> (Fs, Rc<Cell<usize>>) {
    let (mut fs, calls) = (Fs::new(Quota::default()), Rc::default());
    let backend = Counted {
        disk: Disk::writable(top).unwrap(),
        calls: Rc::clone(&calls),
        has_runs,
    };
    fs.mount(b"/m", Rc::new(backend), mode).unwrap();
    fs.mount(
        b"/w",
        Rc::new(Disk::writable(top).unwrap()),
        MountMode::ReadWrite,
    )
    .unwrap();
    (fs, calls)
}

fn file(number: usize) -> String {
    format!("/m/d/{number:02}")
}

fn read(fs: &mut Fs, path: &str) -> Result<String> {
    let options = OpenOptions {
        read: true,
        ..OpenOptions::default()
    };
    let Opened::File(handle) = fs.open(path, options)? else {
        panic!("{path}")
    };
    let mut buffer = [0; 100];
    let count = fs.read_at(&handle, 0, &mut buffer);
    fs.close(handle);
    Ok(String::from_utf8_lossy(&buffer[..count?]).into())
}

fn look(fs: &Fs, path: &str) -> Result<(Kind, u32, u64)> {
    let found = fs.metadata(path, Links::Keep)?;
    Ok((found.kind, found.mode, found.size))
}

/// Lists `/m/d`, and reads the files before this one.
fn read_up_to(fs: &mut Fs, end: usize) {
    fs.read_dir("/m/d").unwrap();
    for number in 0..end {
        assert_eq!(read(fs, &file(number)), Ok(number.to_string()));
    }
}

#[test]
fn files_that_come_in_order_take_few_calls() {
    let top = tree();
    let (mut fs, calls) = mounted(top.path(), MountMode::CopyOnWrite, true);
    read_up_to(&mut fs, FILES);
    assert!(calls.take() < FILES / 5);
    assert!((0..FILES).all(|number| look(&fs, &file(number)).is_ok()));
    assert!(calls.take() < FILES / 5);
}

#[test]
fn a_backend_without_runs_is_asked_for_one_once() {
    let top = tree();
    let (mut fs, calls) = mounted(top.path(), MountMode::ReadOnly, false);
    read_up_to(&mut fs, FILES);
    assert!(calls.get() < FILES + 6, "{calls:?}");
}

#[test]
fn changes_on_the_way_show_as_they_do_without_runs() {
    for seed in 0..24 {
        let mode = [MountMode::CopyOnWrite, MountMode::ReadWrite][seed % 2];
        let story = |has_runs| {
            let (top, mut random) = (tree(), Rng::with_seed(seed as u64));
            let (mut fs, mut told) = (mounted(top.path(), mode, has_runs).0, Vec::new());
            let writing = OpenOptions {
                write: true,
                ..OpenOptions::default()
            };
            let held = Vec::from_iter(
                (0..FILES).map(|number| fs.open(&format!("/w/d/{number:02}"), writing)),
            );
            fs.read_dir("/m/d").unwrap();
            for number in 0..FILES {
                let (path, soon) = (file(number), (number + random.usize(1..4)) % FILES);
                told.push(format!(
                    "{path} {:?} {:?}",
                    look(&fs, &path),
                    read(&mut fs, &path)
                ));
                let _ = match (random.u8(..50), &held[soon]) {
                    (0, _) => fs.write_file(&file(soon), b"written"),
                    (1, _) => fs.write_file(&format!("/w/d/{soon:02}"), b"through another mount"),
                    (2, Ok(Opened::File(handle))) => fs.write_all_at(handle, 0, b"already open"),
                    (3, _) => fs.unlink(&file(soon)),
                    (4, _) => fs.rename(&path, &file(soon)),
                    (5, _) => fs.set_mode(&file(soon), 0o200),
                    (6, _) => fs.unlink(&file(soon)).and(fs.symlink(b"00", &file(soon))),
                    (7, _) => {
                        let _ = fs::write(top.path().join(format!("d/{soon:02}")), "from outside");
                        fs.refresh();
                        Ok(())
                    }
                    (8, _) if number > 40 => fs.rename("/m/d", "/m/e"),
                    _ => Ok(()),
                };
            }
            told
        };
        assert_eq!(story(true), story(false), "seed {seed}");
    }
}

#[test]
fn hidden_files_stay_hidden_within_a_run() {
    let top = tree();
    let key = "-----BEGIN OPENSSH PRIVATE KEY-----\n";
    fs::write(top.path().join("d/20"), key).unwrap();
    fs::write(top.path().join(".env"), "secret").unwrap();
    fs::remove_file(top.path().join("d/22")).unwrap();
    fs::hard_link(top.path().join(".env"), top.path().join("d/22")).unwrap();
    let (mut fs, _) = mounted(top.path(), MountMode::ReadOnly, true);
    read_up_to(&mut fs, 20);
    let found = [20, 21, 22].map(|number| read(&mut fs, &file(number)));
    assert_eq!(
        found,
        [Err(Error::Hidden), Ok("21".into()), Err(Error::Hidden)]
    );
}

#[test]
fn a_run_does_not_leave_the_mount() {
    let (top, outside) = (tree(), tree());
    let (disk, inner) = (Disk::read_only(top.path()).unwrap(), top.path().join("d"));
    let lengths = |folder: &str, names: &[&[u8]]| {
        let looks = disk.metadata_run(folder.as_bytes(), names).unwrap();
        (
            looks.len(),
            disk.fetch_run(folder.as_bytes(), names).unwrap().len(),
        )
    };
    symlink(outside.path().join("d/00"), inner.join("link")).unwrap();
    assert_eq!(lengths("d", &[b"00", b"01", b"link", b"02"]), (2, 2));
    assert_eq!(lengths("d", &[b"../d/00"]), (0, 0));
    fs::rename(&inner, outside.path().join("moved")).unwrap();
    symlink(outside.path().join("moved"), &inner).unwrap();
    assert_eq!(lengths("d", &[b"00", b"01"]), (0, 0));
}
