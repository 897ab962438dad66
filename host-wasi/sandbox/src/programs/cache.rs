//! Compiled modules on the disk.
//!
//! An entry is machine code, which nothing checks once it runs. So it is loaded only if nobody else could have written
//! it or its folder. One in a user's cache must also match its sum; one that was installed is taken to be as whole as the
//! binary beside it. Its name is a hash of the module and of how it was compiled.
#![allow(unsafe_code, reason = "loading a compiled module")]

use sha2::{Digest, Sha256};
use std::fs::{self, DirBuilder, File, Metadata, Permissions};
use std::hash::{Hash, Hasher};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use wasmtime::{Engine, Module};

const EXTENSION: &str = "cwasm";
const UNFINISHED_PREFIX: &str = ".unfinished";
const KEPT_UNUSED: Duration = Duration::from_secs(30 * 86_400);
/// The CRC-32 of any bytes that end with their own CRC-32, lowest byte first.
const RESIDUE: u32 = 0x2144_df1c;

pub struct Key(String);

struct Hashing(Sha256);

impl Hasher for Hashing {
    fn write(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn finish(&self) -> u64 {
        let digest = self.0.clone().finalize();
        u64::from_le_bytes(std::array::from_fn(|index| digest[index]))
    }
}

fn in_pieces(source: &mut impl Read, mut take: impl FnMut(&[u8])) -> io::Result<()> {
    let mut buffer = vec![0; 128 << 10];
    loop {
        match source.read(&mut buffer)? {
            0 => return Ok(()),
            count => take(&buffer[..count]),
        }
    }
}

pub struct Cache {
    folder: PathBuf,
    /// It was installed with the binary, for all its users.
    is_shared: bool,
}

impl Cache {
    pub fn of_user() -> Option<Self> {
        Some(Self {
            folder: tellin_machine::program_cache()?,
            is_shared: false,
        })
    }

    pub fn beside_installed(program: &Path) -> Self {
        Self {
            folder: program.with_file_name("compiled"),
            is_shared: true,
        }
    }

    /// Nobody picks an installed module to collide with another, so a sum does for it. That is several times quicker.
    pub fn key(&self, engine: &Engine, mut wasm: impl Read) -> io::Result<Key> {
        let mut hashing = Hashing(Sha256::new());
        engine.precompile_compatibility_hash().hash(&mut hashing);
        if self.is_shared {
            let (mut sum, mut len) = (crc32fast::Hasher::new(), 0);
            in_pieces(&mut wasm, |piece| {
                sum.update(piece);
                len += piece.len();
            })?;
            (sum.finalize(), len).hash(&mut hashing);
        } else {
            in_pieces(&mut wasm, |piece| hashing.write(piece))?;
        }
        let digits = hashing.0.finalize().into_iter();
        Ok(Key(digits.map(|byte| format!("{byte:02x}")).collect()))
    }

    fn entry(&self, key: &Key) -> PathBuf {
        self.folder.join(&key.0).with_extension(EXTENSION)
    }

    fn is_trusted(&self, found: &Metadata) -> bool {
        const WRITABLE_BY_OTHERS: u32 = 0o022;
        let owns_binary = || {
            let binary = std::env::current_exe().and_then(fs::metadata);
            binary.is_ok_and(|binary| binary.uid() == found.uid())
        };
        let is_own = found.uid() == rustix::process::geteuid().as_raw();
        found.mode() & WRITABLE_BY_OTHERS == 0 && (is_own || self.is_shared && owns_binary())
    }

    fn open_folder(&self) -> io::Result<File> {
        let folder = File::open(&self.folder)?;
        if self.is_trusted(&folder.metadata()?) {
            Ok(folder)
        } else {
            Err(io::Error::other("others can write to the folder"))
        }
    }

    /// Any failure only means that the module has to be compiled.
    pub fn load(&self, engine: &Engine, key: &Key) -> Option<Module> {
        use rustix::fs::{Mode, OFlags, openat};
        let flags = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NOFOLLOW | OFlags::NONBLOCK;
        let (folder, entry) = (self.open_folder().ok()?, self.entry(key));
        let mut file = File::from(openat(folder, entry.file_name()?, flags, Mode::empty()).ok()?);
        let found = file.metadata().ok()?;
        if !(found.is_file() && self.is_trusted(&found)) {
            return None;
        }
        if !self.is_shared {
            // The sum covers the name too, so one module's code is never taken for another's.
            let mut sum = crc32fast::Hasher::new();
            sum.update(key.0.as_bytes());
            in_pieces(&mut file, |piece| sum.update(piece)).ok()?;
            if sum.finalize() != RESIDUE {
                return None;
            }
            let _ = file.set_modified(SystemTime::now());
        }
        // SAFETY: `store` wrote this file, as far as those checks can tell, and never changes one.
        unsafe { Module::deserialize_open_file(engine, file) }.ok()
    }

    /// The entry appears whole or not at all, and two processes may both make it.
    pub fn store(&self, wasm: &[u8], module: &Module) -> io::Result<()> {
        let key = &self.key(module.engine(), wasm)?;
        let (folder_mode, mode) = if self.is_shared {
            (0o755, 0o644)
        } else {
            (0o700, 0o600)
        };
        let mut folders = DirBuilder::new();
        folders.recursive(true).mode(folder_mode);
        folders.create(&self.folder)?;
        self.open_folder()?;
        let code = module.serialize().map_err(io::Error::other)?;
        let mut sum = crc32fast::Hasher::new();
        sum.update(key.0.as_bytes());
        sum.update(&code);
        let mut file = tempfile::NamedTempFile::with_prefix_in(UNFINISHED_PREFIX, &self.folder)?;
        file.write_all(&code)?;
        file.write_all(&sum.finalize().to_le_bytes())?;
        file.as_file()
            .set_permissions(Permissions::from_mode(mode))?;
        if self.is_shared {
            file.as_file().sync_all()?;
        }
        file.persist(self.entry(key))?;
        if !self.is_shared {
            self.remove_unused();
        }
        Ok(())
    }

    fn remove_unused(&self) {
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            let is_ours = name.ends_with(EXTENSION) || name.starts_with(UNFINISHED_PREFIX);
            let last_used = entry.metadata().and_then(|found| found.modified());
            let age = last_used.ok().and_then(|time| time.elapsed().ok());
            if is_ours && age.is_some_and(|age| age > KEPT_UNUSED) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }
}
