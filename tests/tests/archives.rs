//! The real programs read the archives that the emulated ones write.

use tellin_tests::{Host, Process, Workspace};

/// Runs `script`, and puts the bytes that it prints in the file `archive`.
fn write_archive(workspace: &Workspace, host: Host, script: &str) {
    let script = format!("set -eo pipefail; {{ {script}; }} | base64");
    let output = Process::run(workspace.tellin(host).args(["-c", &script]));
    assert_eq!(output.status, Some(0), "{script}: {}", output.stderr);
    workspace.write("archive.txt", output.stdout);
    workspace.bash("base64 -d archive.txt > archive");
}

#[test]
fn every_compressor_writes_what_its_original_reads() {
    for host in Host::selected_virtual() {
        for program in ["gzip", "bzip2", "xz", "xz -F lzma", "zstd"] {
            let workspace = Workspace::default();
            write_archive(
                &workspace,
                host,
                &format!("seq 5000 > f; tar -cf - f | {program}"),
            );
            assert_eq!(
                workspace.bash(&format!("{program} -d < archive | tar -xO | tail -n 1")),
                "5000\n",
                "{program}"
            );
        }
    }
}

#[test]
fn zip_encrypts_as_its_original_does() {
    for host in Host::selected_virtual() {
        let workspace = Workspace::default();
        write_archive(
            &workspace,
            host,
            "seq 500 > a; seq 7 > b; zip -q -P secret z a; zip -q z b; cat z.zip",
        );
        assert_eq!(
            workspace.bash("unzip -p -P secret archive | wc -l"),
            "507\n"
        );
    }
}

/// Deleting a member reads and writes the count of all the others, which takes Zip64 from 65,535 on.
#[test]
fn zip_keeps_more_members_than_sixteen_bits_count() {
    const MEMBERS: u32 = 66_000;
    let (mut archive, mut index) = (Vec::new(), Vec::new());
    for number in 0..MEMBERS {
        let name = format!("{number:05}");
        let shared = [&[10, 0][..], &[0; 20], &[5, 0, 0, 0]].concat();
        let offset = (archive.len() as u32).to_le_bytes();
        archive.extend([b"PK\x03\x04", &shared[..], name.as_bytes()].concat());
        index.extend(
            [
                b"PK\x01\x02\x1e\x03",
                &shared[..],
                &[0; 10],
                &offset,
                name.as_bytes(),
            ]
            .concat(),
        );
    }
    // The count wraps round, as programs without Zip64 leave it.
    let count = (MEMBERS as u16).to_le_bytes();
    let [length, offset] = [index.len(), archive.len()].map(|size| (size as u32).to_le_bytes());
    archive.extend(
        [
            &index[..],
            b"PK\x05\x06\0\0\0\0",
            &count,
            &count,
            &length,
            &offset,
            &[0, 0],
        ]
        .concat(),
    );
    for host in Host::selected_virtual() {
        let workspace = Workspace::default();
        let mount = format!(
            "{}:/in",
            workspace
                .write("many.zip", &archive)
                .parent()
                .unwrap()
                .display()
        );
        let script = "cp /in/many.zip .; zip -qd many.zip 00007 && base64 many.zip";
        let output = workspace.run(host, &["--mount", &mount, "-c", script]);
        assert_eq!(output.status, Some(0), "{}", output.stderr);
        workspace.write("archive.txt", output.stdout);
        let count = workspace
            .bash("base64 -d archive.txt > z.zip; unzip -qqt z.zip; unzip -Z1 z.zip | wc -l");
        assert_eq!(count, format!("{}\n", MEMBERS - 1));
    }
}
