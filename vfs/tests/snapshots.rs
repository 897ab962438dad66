//! Whatever a filesystem accepts, its snapshot can hold.

use tellin_vfs::{Error, Fs, Quota, snapshot};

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
