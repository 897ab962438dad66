//! The engine that programs run on, and what a module must be in order to run as one.

use super::instance::{self, Host};
use crate::settings;
use std::sync::OnceLock;
use tellin_machine::wasi::IMPORTS;
use wasmtime::{Engine, ExternType, InstancePre, Linker, Module};

/// For a program's own calls. All of it counts as the program's memory.
pub const STACK: usize = 8 << 20;
const RUNNER_STACK: usize = 256 << 10;

pub type Program = InstancePre<Host>;

pub struct Compiler {
    linker: Linker<Host>,
}

/// The guest's engine takes all code to be part of the binary, so programs have their own. It is made on first use.
static COMPILER: OnceLock<Result<Compiler, String>> = OnceLock::new();

pub fn advance_epoch() {
    if let Some(Ok(compiler)) = COMPILER.get() {
        compiler.engine().increment_epoch();
    }
}

fn causes(error: wasmtime::Error) -> String {
    format!("{error:#}")
}

impl Compiler {
    pub fn get() -> Result<&'static Self, String> {
        let made = COMPILER.get_or_init(|| Self::new().map_err(causes));
        made.as_ref().map_err(String::clone)
    }

    fn new() -> wasmtime::Result<Self> {
        let mut config = settings::config(env!("TARGET"))?;
        config
            .async_support(true)
            .wasm_memory64(false)
            .max_wasm_stack(STACK)
            .async_stack_size(STACK + RUNNER_STACK);
        let linker = instance::linker(&Engine::new(&config)?)?;
        Ok(Self { linker })
    }

    pub fn engine(&self) -> &Engine {
        self.linker.engine()
    }

    pub fn compile(&self, wasm: &[u8]) -> Result<Module, String> {
        match wasm.strip_prefix(b"\0asm") {
            Some([_, _, 1, 0, ..]) => {
                Err("it is a component, for WASI preview 2 or later; build it for preview 1".into())
            }
            Some(_) => Module::from_binary(self.engine(), wasm)
                .map_err(|error| format!("it is not a valid module: {}", error.root_cause())),
            None => Err("it is not a WebAssembly module in the binary format".into()),
        }
    }

    pub fn link(&self, module: &Module) -> Result<Program, String> {
        check_is_command(module)
            .and_then(|()| self.linker.instantiate_pre(module).map_err(causes))
            .map_err(|cause| format!("it is not a WASI preview 1 command: {cause}"))
    }
}

fn check_is_command(module: &Module) -> Result<(), String> {
    for import in module.imports() {
        let wanted = (import.module(), import.name());
        if !IMPORTS.iter().any(|it| (it.module, it.name) == wanted) {
            return Err(format!("it imports {:?} from {:?}", wanted.1, wanted.0));
        }
    }
    match module.get_export("_start") {
        Some(ExternType::Func(start)) if start.params().len() + start.results().len() == 0 => {}
        Some(_) => return Err("its `_start` is not a function from nothing to nothing".into()),
        None => return Err("it exports no `_start`".into()),
    }
    // Without one it can still compute and return, but no call can be answered.
    match module.get_export("memory") {
        Some(ExternType::Memory(_)) => Ok(()),
        None if module.imports().len() == 0 => Ok(()),
        _ => Err("it exports no `memory`".into()),
    }
}
