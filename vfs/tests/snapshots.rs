//! Whatever a filesystem accepts, its snapshot can hold.

use tellin_vfs::{Error, Fs, OpenOptions, Opened, Quota, snapshot};

#[test]
fn a_link_cannot_bring_a_nul_into_a_name() {
    let (mut fs, mut saved) = (Fs::new(Quota::default()), Vec::new());
    fs.symlink(b"a\0b", "/link").unwrap();
    assert_eq!(
        [fs.write_file("/link", b""), fs.write_file("/a\0b", b"")],
        [Err(Error::Invalid); 2]
    );
    fs.snapshot(b"", &mut saved).unwrap();
    assert!(snapshot::restore(&mut &saved[..], Quota::default()).is_ok());
}

#[test]
fn the_checkpoint_of_an_append_holds_only_what_was_added() {
    let (mut fs, mut saved) = (Fs::new(Quota::default()), Vec::new());
    fs.write_file("/log", &[b'a'; 100_000]).unwrap();
    fs.snapshot(b"", &mut saved).unwrap();
    fs.start_journal();
    let options = OpenOptions {
        write: true,
        ..OpenOptions::default()
    };
    let Ok(Opened::File(log)) = fs.open("/log", options) else {
        panic!("the log does not open");
    };
    fs.append(&log, b"more").unwrap();
    let before = saved.len();
    fs.checkpoint(None, &mut saved).unwrap();
    assert!(saved.len() - before < 200, "{}", saved.len() - before);
    let (restored, _) = snapshot::restore(&mut &saved[..], Quota::default()).unwrap();
    assert_eq!(restored.read_file("/log"), fs.read_file("/log"));
}
