"""wasi-libc with the POSIX library of this folder, as a configuration file for clang."""

import re
import shutil
import tarfile
from pathlib import Path

from steps import RECIPE, run, tool

POSIX = RECIPE / "posix"
# Debian's wasi-libc does not link under the newer name, wasm32-wasip1.
TARGET = "wasm32-wasi"
COMPILING = [
    f"--target={TARGET}",
    "--sysroot=<CFGDIR>",
    "-isystem <CFGDIR>/posix",
    "-mbulk-memory",
    "-mnontrapping-fptoint",
    *(f"-D_WASI_EMULATED_{part}" for part in ("SIGNAL", "GETPID", "PROCESS_CLOCKS")),
]


def compiler(sdk: Path) -> list[str]:
    return [tool("clang"), f"--config={sdk / 'tellin.cfg'}"]


def make(sdk: Path, wasi_libc: Path) -> None:
    run(tool("llvm-ar"), "x", wasi_libc, "data.tar.xz", cwd=sdk)
    with tarfile.open(sdk / "data.tar.xz") as package:
        package.extractall(sdk, filter="data")
    for kind in ("include", "lib"):
        shutil.copytree(sdk / "usr" / kind / TARGET, sdk / kind / TARGET)
    shutil.copy(sdk / "usr/share/doc/wasi-libc/copyright", sdk)
    shutil.rmtree(sdk / "usr")
    (sdk / "data.tar.xz").unlink()
    shutil.copytree(POSIX / "include", sdk / "posix")

    configuration, sources = sdk / "tellin.cfg", sorted(POSIX.glob("*.c"))
    configuration.write_text("\n".join(COMPILING))
    (sdk / "objects").mkdir()
    run(*compiler(sdk), "-O2", "-Wall", "-Werror", "-c", *sources, cwd=sdk / "objects")
    wrapped = {name for source in sources for name in re.findall(r"\b__wrap_(\w+)\(", source.read_text())}
    linking = [
        *(f"-Wl,<CFGDIR>/objects/{source.stem}.o" for source in sources),
        *(f"-Wl,--wrap={name}" for name in sorted(wrapped)),
        # With the stack first in memory, overflowing it traps.
        "-Wl,--stack-first,-z,stack-size=1048576",
    ]
    configuration.write_text("\n".join([*COMPILING, *linking, ""]))
