"""CPython itself: its patched source, its build and its standard library."""

import compileall
import py_compile
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from steps import JOBS, RECIPE, apply_debian_fixes, apply_patch, copy_changes, run, tool, unpack

NAME = "python3.13"
LIBRARY = f"/usr/lib/{NAME}"
PATCHES = sorted((RECIPE / "patches").glob("python-*.patch"))
OWN_SOURCES = {
    RECIPE / "_tellin.c": "Modules",
    RECIPE / "scrypt.h": "Modules",
    RECIPE / "image/main.c": "Programs/python.c",
    RECIPE / "image/reseed.h": "Programs",
}
DEBIAN_FIXES = "^CVE|^ssl-|^dict-use-after-free|^traverse-managed-dicts"
OPTIONS = [
    "--host=wasm32-wasip1",
    "--prefix=/usr",
    "--with-pymalloc",
    "--without-mimalloc",
    "--with-tzpath=/usr/lib/zoneinfo",
    "--disable-test-modules",
    "--without-ensurepip",
    "--with-pkg-config=no",
]
# CPython's own flags, less its 20 MiB of initial memory: the allocator marks its end, so an image would span it.
LINKING = "-z stack-size=8388608 -Wl,--stack-first"
# The tests, and what needs a screen or a network.
LEFT_OUT = ["test", "idlelib", "tkinter", "turtledemo", "turtle.py", "curses", "ensurepip", "ctypes", "__pycache__"]


def prepare_source(folder: Path, source: Path, fixes: Path) -> None:
    with tempfile.TemporaryDirectory(dir=folder.parent) as temporary:
        fresh = Path(temporary)
        unpack(source, fresh)
        apply_debian_fixes(fixes, DEBIAN_FIXES, fresh)
        for patch in PATCHES:
            apply_patch(patch, fresh)
        for own, place in OWN_SOURCES.items():
            shutil.copy(own, fresh / place)
        copy_changes(fresh, folder)


def configure(cc: list[str], folder: Path, source: Path, libraries: list[Path]) -> None:
    (folder / "Modules").mkdir()
    shutil.copy(RECIPE / "Setup.local", folder / "Modules")
    settings = {
        "CC": " ".join(cc),
        "AR": tool("llvm-ar"),
        "OPT": "-DNDEBUG -O3",
        "CPPFLAGS": " ".join(f"-I../{library.name}" for library in libraries),
        "LDFLAGS": " ".join(f"-L../{library.name}" for library in libraries),
        "LIBS": "-lwasi-emulated-mman",
        "CONFIG_SITE": str(RECIPE / "config.site"),
    }
    # Relative paths, since the asserts and the build's settings end up in the program.
    script = f"../{source.name}/configure"
    this_machine = subprocess.check_output([source / "config.guess"], text=True).strip()
    run(script, *OPTIONS, f"--build={this_machine}", f"--with-build-python={sys.executable}", cwd=folder, env=settings)


def build(folder: Path) -> Path:
    program = folder / "python.wasm"
    # make does not know that they depend on the libraries, and on our headers.
    for made in (program, folder / "Programs/python.o", folder / "Modules/_tellin.o"):
        made.unlink(missing_ok=True)
    run("make", f"-j{JOBS}", f"CONFIGURE_LDFLAGS_NODIST={LINKING}", program.name, "pybuilddir.txt", cwd=folder)
    return program


def install_library(source: Path, build_folder: Path, target: Path) -> None:
    def left_out(folder: str, names: list[str]) -> list[str]:
        return LEFT_OUT if Path(folder) == source / "Lib" else ["__pycache__"]

    shutil.copytree(source / "Lib", target, ignore=left_out)
    shutil.copytree(RECIPE / "lib", target, dirs_exist_ok=True, ignore=left_out)
    shutil.copy(source / "LICENSE", target / "LICENSE.txt")
    settings = build_folder / (build_folder / "pybuilddir.txt").read_text().strip()
    for file in settings.glob("_sysconfigdata*.py"):
        shutil.copy(file, target)
    # Python knows its library by this folder.
    (target / "lib-dynload").mkdir()
    (target / "lib-dynload/README.txt").write_text("This Python loads no C extension.\n")
    # The folder is read-only, and copying it changes the files' times.
    never_stale = py_compile.PycInvalidationMode.UNCHECKED_HASH
    if not compileall.compile_dir(target, ddir=LIBRARY, quiet=1, invalidation_mode=never_stale):
        sys.exit("the standard library does not compile")
