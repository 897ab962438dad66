"""Builds Python and the sqlite3 shell for the sandbox. `cargo xtask programs` runs this with Python 3.13.

usage: build.py WORK OUTPUT

WORK keeps downloads and object files, so that a second build repeats only the steps whose inputs changed. OUTPUT must
not exist, and appears whole or not at all.
"""

import shutil
import sys
import tempfile
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cpython
import image
import inputs
import libraries
import sdk
from steps import RECIPE, digest, run, step, tool

LINKS = ["python", "python3"]


def build_libraries(work: Path, cc: list[str], abi: str) -> list[Path]:
    recipes: list[tuple[Callable[..., None], list[inputs.Input], list[object]]] = [
        (libraries.zlib, [inputs.ZLIB, inputs.ZLIB_FIXES], []),
        (libraries.bzip2, [inputs.BZIP2], []),
        (libraries.xz, [inputs.XZ, inputs.XZ_FIXES], []),
        (libraries.sqlite, [inputs.SQLITE, inputs.SQLITE_FIXES], [libraries.SQLITE_PATCH, libraries.SQLITE_OPTIONS]),
    ]
    for make, sources, others in recipes:
        folder, files = work / make.__name__, [inputs.fetch(source, work / "downloads") for source in sources]
        step(folder, [abi, sources, RECIPE / "libraries.py", *others], partial(make, cc, folder, *files))
    return [work / make.__name__ for make, *_ in recipes]


def install_time_zones(wheel: Path, target: Path) -> None:
    with zipfile.ZipFile(wheel) as archive:
        for name in archive.namelist():
            zone = name.removeprefix("tzdata/zoneinfo/")
            if zone != name and not name.endswith(".py"):
                (target / zone).parent.mkdir(parents=True, exist_ok=True)
                (target / zone).write_bytes(archive.read(name))


def build(work: Path, output: Path) -> None:
    fetch = partial(inputs.fetch, downloads=work / "downloads")
    kit, source, objects = work / "sdk", work / "python-source", work / "python"
    step(kit, [inputs.WASI_LIBC, sdk.POSIX, RECIPE / "sdk.py"], lambda: sdk.make(kit, fetch(inputs.WASI_LIBC)))
    cc = sdk.compiler(kit)
    # What object files depend on. A change to the POSIX library's own code only needs a new link.
    abi = digest([inputs.WASI_LIBC, sdk.COMPILING, sdk.POSIX / "include"])
    folders = build_libraries(work, cc, abi)

    pins = [inputs.PYTHON, inputs.PYTHON_FIXES, cpython.DEBIAN_FIXES]
    prepare = partial(cpython.prepare_source, source, fetch(inputs.PYTHON), fetch(inputs.PYTHON_FIXES))
    step(source, [pins, *cpython.PATCHES, *cpython.OWN_SOURCES], prepare, afresh=False)
    settings = [abi, pins, sys.executable, cpython.OPTIONS, RECIPE / "config.site", RECIPE / "Setup.local"]
    step(objects, settings, partial(cpython.configure, cc, objects, source, folders))
    print("programs: compiling CPython", file=sys.stderr)
    program = output / f"{cpython.NAME}.wasm"
    run(tool("llvm-strip"), "-o", program, cpython.build(objects))
    wasmtime = image.import_wasmtime(fetch(inputs.wasmtime()), work / "wasmtime")
    program.write_bytes(image.add_to(program.read_bytes(), source / "Lib", cpython.LIBRARY, wasmtime))
    for name in LINKS:
        (output / f"{name}.wasm").symlink_to(f"{cpython.NAME}.wasm")
    cpython.install_library(source, objects, output / "lib" / cpython.NAME)
    install_time_zones(fetch(inputs.TZDATA), output / "lib/zoneinfo")

    shell = ["shell.o", "libsqlite3.a", "-lwasi-emulated-mman"]
    run(*cc, "-s", "-o", output / "sqlite3.wasm", *shell, cwd=work / "sqlite")
    shutil.copytree(kit, output / "sdk")


def main() -> None:
    if len(sys.argv) != 3 or sys.version_info[:2] != (3, 13):
        sys.exit(__doc__)
    work, output = (Path(argument).resolve() for argument in sys.argv[1:])
    with tempfile.TemporaryDirectory(dir=output.parent) as temporary:
        unfinished = Path(temporary, "programs")
        unfinished.mkdir()
        build(work, unfinished)
        unfinished.rename(output)


if __name__ == "__main__":
    main()
