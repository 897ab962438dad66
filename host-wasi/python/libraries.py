"""The C libraries behind Python's zlib, bz2, lzma and sqlite3. Each leaves a header and an archive in its folder."""

import shutil
from pathlib import Path

from steps import JOBS, RECIPE, apply_debian_fixes, apply_patch, run, tool, unpack

SQLITE_PATCH = RECIPE / "patches/sqlite.patch"
SQLITE_OPTIONS = [
    "-DSQLITE_THREADSAFE=0",
    "-DSQLITE_OMIT_LOAD_EXTENSION",
    "-DSQLITE_MAX_VARIABLE_NUMBER=250000",
    "-D_WASI_EMULATED_MMAN",
    *(f"-DHAVE_{name}" for name in ("READLINK", "LSTAT", "LOCALTIME_R", "USLEEP")),
    *(f"-DSQLITE_ENABLE_{name}" for name in ("FTS4", "FTS5", "RTREE", "MATH_FUNCTIONS", "COLUMN_METADATA")),
]


def archive(cc: list[str], folder: Path, name: str, sources: list[str], options: list[str]) -> None:
    run(*cc, "-O2", *options, "-c", *(f"{source}.c" for source in sources), cwd=folder)
    run(tool("llvm-ar"), "rcs", f"lib{name}.a", *(f"{source}.o" for source in sources), cwd=folder)


def zlib(cc: list[str], folder: Path, source: Path, fixes: Path) -> None:
    unpack(source, folder)
    apply_debian_fixes(fixes, "", folder)
    parts = "adler32 compress crc32 deflate infback inffast inflate inftrees trees uncompr zutil"
    archive(cc, folder, "z", parts.split(), [])


def bzip2(cc: list[str], folder: Path, source: Path) -> None:
    unpack(source, folder)
    archive(cc, folder, "bz2", "blocksort bzlib compress crctable decompress huffman randtable".split(), [])


def xz(cc: list[str], folder: Path, source: Path, fixes: Path) -> None:
    unpack(source, folder)
    apply_debian_fixes(fixes, "", folder)
    unwanted = "shared threads nls xz xzdec lzmadec lzmainfo scripts doc sandbox".split()
    tools = {"CC": " ".join(cc), "CFLAGS": "-O2", "AR": tool("llvm-ar"), "RANLIB": tool("llvm-ranlib")}
    run("./configure", "--host=wasm32-wasi", *(f"--disable-{part}" for part in unwanted), cwd=folder, env=tools)
    run("make", f"-j{JOBS}", "-C", "src/liblzma", cwd=folder)
    shutil.copy(folder / "src/liblzma/.libs/liblzma.a", folder)
    shutil.copytree(folder / "src/liblzma/api", folder, dirs_exist_ok=True)


def sqlite(cc: list[str], folder: Path, source: Path, fixes: Path) -> None:
    unpack(source, folder)
    apply_debian_fixes(fixes, "CVE|fix_a_bug", folder)
    apply_patch(SQLITE_PATCH, folder)
    # These only generate C, with tools that run on this machine.
    run("./configure", "--disable-tcl", cwd=folder)
    run("make", "sqlite3.c", "shell.c", cwd=folder)
    archive(cc, folder, "sqlite3", ["sqlite3"], SQLITE_OPTIONS)
    # With this, the shell does without a database of users.
    run(*cc, "-O2", *SQLITE_OPTIONS, "-DSQLITE_WASI", "-c", "shell.c", cwd=folder)
