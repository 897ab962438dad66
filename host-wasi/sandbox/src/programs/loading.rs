//! From a file to a module that can run. It takes a thread, so that a session goes on while a large one is compiled.

use super::cache::Cache;
use super::compiler::{Compiler, Program};
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;
use wasmtime::Module;

const LARGEST_MODULE: u64 = 512 << 20;

/// What changes when a file is rewritten or replaced.
type Version = (u64, u64, u64, i64, i64);

/// By their real paths. All sessions share them.
static LOADED: Mutex<BTreeMap<PathBuf, (Version, Arc<Loading>)>> = Mutex::new(BTreeMap::new());

#[derive(Default)]
pub struct Loading {
    result: Mutex<Option<Result<Program, String>>>,
    has_ended: Condvar,
}

impl Loading {
    pub fn wait(&self, longest: Duration) -> Option<Result<Program, String>> {
        let result = self.result.lock().unwrap_or_else(PoisonError::into_inner);
        let waited = (self.has_ended).wait_timeout_while(result, longest, |it| it.is_none());
        waited.unwrap_or_else(PoisonError::into_inner).0.clone()
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.wait(Duration::ZERO), Some(Err(_)))
    }

    fn end(&self, result: Result<Program, String>) {
        *self.result.lock().unwrap_or_else(PoisonError::into_inner) = Some(result);
        self.has_ended.notify_all();
    }
}

#[derive(Clone)]
pub struct Source {
    file: PathBuf,
    /// Only beside such a file is machine code looked for. Any other may lie in a project that nobody has read.
    is_installed: bool,
}

/// Without the number that Rust adds.
fn describe(error: io::Error) -> String {
    let words = error.to_string();
    words.split(" (os error").next().unwrap_or(&words).into()
}

impl Source {
    pub fn named(file: &Path) -> Self {
        Self {
            file: file.into(),
            is_installed: false,
        }
    }

    pub fn installed(file: &Path) -> Self {
        Self {
            file: file.into(),
            is_installed: true,
        }
    }

    /// Or joins the loading that has already begun, or ended.
    pub fn start_loading(&self) -> Arc<Loading> {
        let loading = Arc::<Loading>::default();
        self.share_or_start(&loading).unwrap_or_else(|error| {
            loading.end(Err(describe(error)));
            loading
        })
    }

    fn share_or_start(&self, new: &Arc<Loading>) -> io::Result<Arc<Loading>> {
        let (path, version) = (self.file.canonicalize()?, self.version()?);
        let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((known, loading)) = loaded.get(&path)
            && *known == version
            && !loading.has_failed()
        {
            return Ok(loading.clone());
        }
        let (source, loading) = (self.clone(), new.clone());
        std::thread::Builder::new()
            .name("tellin-loader".into())
            .stack_size(8 << 20)
            .spawn(move || loading.end(source.load()))?;
        loaded.insert(path, (version, new.clone()));
        Ok(new.clone())
    }

    fn version(&self) -> io::Result<Version> {
        let found = fs::metadata(&self.file)?;
        if !found.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        if found.len() > LARGEST_MODULE {
            let limit = LARGEST_MODULE >> 20;
            return Err(io::Error::other(format!("it is over {limit} MiB")));
        }
        let (seconds, nanoseconds) = (found.ctime(), found.ctime_nsec());
        Ok((found.dev(), found.ino(), found.len(), seconds, nanoseconds))
    }

    fn open(&self) -> io::Result<impl Read> {
        Ok(File::open(&self.file)?.take(LARGEST_MODULE))
    }

    fn look_up(&self, compiler: &Compiler, cache: &Cache) -> Option<Module> {
        let key = cache.key(compiler.engine(), self.open().ok()?).ok()?;
        cache.load(compiler.engine(), &key)
    }

    /// Also returns the bytes that were compiled, since the file may change before they are hashed.
    fn compile(&self, compiler: &Compiler) -> Result<(Program, Vec<u8>), String> {
        let mut wasm = Vec::new();
        let read = self.open().and_then(|mut file| file.read_to_end(&mut wasm));
        read.map_err(describe)?;
        Ok((compiler.link(&compiler.compile(&wasm)?)?, wasm))
    }

    fn load(&self) -> Result<Program, String> {
        let (compiler, own) = (Compiler::get()?, Cache::of_user());
        let shipped = (self.is_installed).then(|| Cache::beside_installed(&self.file));
        let mut caches = shipped.iter().chain(&own);
        if let Some(module) = caches.find_map(|cache| self.look_up(compiler, cache)) {
            return compiler.link(&module);
        }
        let (program, wasm) = self.compile(compiler)?;
        if let Some(cache) = own {
            // Without a cache it still runs, and is compiled again next time.
            let _ = cache.store(&wasm, program.module());
        }
        Ok(program)
    }
}

/// Compiles a folder's programs into that folder, so that no user has to wait for them.
pub fn compile_installed(folder: &Path) -> Result<(), String> {
    let failure = |path: &Path, cause| format!("{}: {cause}", path.display());
    let programs = tellin_machine::programs_in(folder);
    for (_, file) in programs.map_err(|error| failure(folder, describe(error)))? {
        let (compiler, source) = (Compiler::get()?, Source::installed(&file));
        let cache = Cache::beside_installed(&file);
        let compile = || {
            if source.look_up(compiler, &cache).is_some() {
                return Ok(());
            }
            let (program, wasm) = source.compile(compiler)?;
            cache.store(&wasm, program.module()).map_err(describe)
        };
        compile().map_err(|cause| failure(&file, cause))?;
    }
    Ok(())
}
