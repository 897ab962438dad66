"""Turns python.wasm into one that starts from an image of its own memory. `main.c` says what the image holds."""

import marshal
import struct
import sys
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import module

FOLDER = Path(__file__).resolve().parent
# As in patches/python-imports.patch.
PYCACHE_PREFIX = "/var/cache/python"
# Those that every run imports, and that are not built in. A package comes before its members.
MODULES = {
    "encodings": "encodings/__init__.py",
    "encodings.aliases": "encodings/aliases.py",
    "encodings.utf_8": "encodings/utf_8.py",
}
EXPORTS_PREFIX = b"image."
NOT_IMPLEMENTED = 52


class Interpreter:
    """An instance that is told nothing of the world, so that nothing of the build can get into the image."""

    def __init__(self, wasm: bytes, wasmtime: Any) -> None:
        self.refused: set[str] = set()
        settings = wasmtime.Config()
        settings.cranelift_opt_level = "none"
        engine = wasmtime.Engine(settings)
        compiled, self._store = wasmtime.Module(engine, wasm), wasmtime.Store(engine)
        imports = [wasmtime.Func(self._store, wanted.type, self._answer(wanted.name)) for wanted in compiled.imports]
        self._exports = wasmtime.Instance(self._store, compiled, imports).exports(self._store)

    def _answer(self, name: str) -> Callable[..., int]:
        def no_variables(count: int, size: int) -> int:
            self.write(count, bytes(4))
            self.write(size, bytes(4))
            return 0

        def complain(_: int, vectors: int, count: int, written: int) -> int:
            spans = struct.iter_unpack("<II", self.read(vectors, 8 * count))
            text = b"".join(self.read(at, size) for at, size in spans)
            sys.stderr.buffer.write(text)
            self.write(written, struct.pack("<I", len(text)))
            return 0

        def refuse(*_: int) -> int:
            self.refused.add(name)
            return NOT_IMPLEMENTED

        answers: dict[str, Callable[..., int]] = {"environ_sizes_get": no_variables, "fd_write": complain}
        return answers.get(name, refuse)

    def call(self, name: str, *arguments: int) -> int:
        return int(self._exports[f"image.{name}"](self._store, *arguments) or 0)

    def memory(self) -> bytes:
        return bytes(self._exports["memory"].read(self._store))

    def read(self, at: int, size: int) -> bytes:
        return bytes(self._exports["memory"].read(self._store, at, at + size))

    def write(self, at: int, data: bytes) -> None:
        self._exports["memory"].write(self._store, data, at)

    def give(self, data: bytes) -> tuple[int, int]:
        at = self.call("allocate", len(data))
        self.write(at, data)
        return at, len(data)


def preload_script(library: Path, installed_at: str) -> bytes:
    def compiled(file: Path, name: str) -> object:
        return compile(file.read_bytes(), name, "exec", dont_inherit=True)

    modules = {
        name: (f"{installed_at}/{file}", compiled(library / file, f"{installed_at}/{file}"))
        for name, file in MODULES.items()
    }
    given = {"library": installed_at, "pycache_prefix": PYCACHE_PREFIX, "modules": modules}
    return marshal.dumps((compiled(FOLDER / "preload.py", "preload.py"), given))  # type: ignore[arg-type]


def import_wasmtime(wheel: Path, folder: Path) -> Any:
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)
    sys.path.insert(0, str(folder))
    return __import__("wasmtime")


def add_to(wasm: bytes, library: Path, installed_at: str, wasmtime: Any) -> bytes:
    interpreter = Interpreter(wasm, wasmtime)
    # Below them lies the stack, and above them the heap.
    statics, heap = interpreter.call("statics_start"), interpreter.call("statics_end")
    before = interpreter.memory()
    if not interpreter.call("prepare", *interpreter.give(preload_script(library, installed_at))):
        sys.exit("preload.py failed")
    if interpreter.refused:
        sys.exit(f"the image would depend on calls of {', '.join(sorted(interpreter.refused))}")
    after = interpreter.memory()
    # The constants come first, and need no copy.
    first_changed = next(at for at in range(statics, heap) if before[at] != after[at])
    interpreter.call("keep_pristine", first_changed, *interpreter.give(before[first_changed:heap]))
    return module.with_memory(wasm, interpreter.memory(), statics, EXPORTS_PREFIX)
