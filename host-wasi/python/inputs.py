"""The sources that the programs are built from, each pinned by its SHA-256, and how they are fetched."""

import hashlib
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path
from typing import NamedTuple

# Mirrors drop a file when Debian supersedes it. This archive keeps them all.
DEBIAN_ARCHIVE = "https://snapshot.debian.org/archive/debian/20261231T000000Z"


class Input(NamedTuple):
    # In Debian's pool, or with no slash the name of a wheel on PyPI.
    path: str
    sha256: str


PYTHON = Input(
    "p/python3.13/python3.13_3.13.5.orig.tar.xz",
    "93e583f243454e6e9e4588ca2c2662206ad961659863277afcdb96801647d640",
)
PYTHON_FIXES = Input(
    "p/python3.13/python3.13_3.13.5-2+deb13u5.debian.tar.xz",
    "a51f456e654ce2c9b40cc1db8005e5041cdb0b2c3aa96ab0871c49fe95280366",
)
ZLIB = Input(
    "z/zlib/zlib_1.3.dfsg+really1.3.1.orig.tar.gz",
    "60dd315c07f616887caa029408308a018ace66e3d142726a97db164b3b8f69fb",
)
ZLIB_FIXES = Input(
    "z/zlib/zlib_1.3.dfsg+really1.3.1-1+deb13u1.debian.tar.xz",
    "4e99de80447700cf16ecf8ed3e77fabb39f085a5fffc66713466ccf07397cc04",
)
BZIP2 = Input(
    "b/bzip2/bzip2_1.0.8.orig.tar.gz",
    "ab5a03176ee106d3f0fa90e381da478ddae405918153cca248e682cd0c4a2269",
)
XZ = Input(
    "x/xz-utils/xz-utils_5.8.1.orig.tar.xz",
    "0b54f79df85912504de0b14aec7971e3f964491af1812d83447005807513cd9e",
)
XZ_FIXES = Input(
    "x/xz-utils/xz-utils_5.8.1-1+deb13u2.debian.tar.xz",
    "7dfcff43a8035561c4860a4893f7cf9de5e977e79a90aee4d101053e21912cb0",
)
SQLITE = Input(
    "s/sqlite3/sqlite3_3.46.1.orig.tar.xz",
    "d0cdd2ece271b29e7ce18095745d892517ee26d0f270065b3a25c2e9eb11639c",
)
SQLITE_FIXES = Input(
    "s/sqlite3/sqlite3_3.46.1-7+deb13u2.debian.tar.xz",
    "59d33bc436258603702bb051d645743ab03612b82f79e7c7d638c65127c21261",
)
WASI_LIBC = Input(
    "w/wasi-libc/wasi-libc_0.0~git20241209.574b88d-2_all.deb",
    "b7716260051d289248b7667f81fa2792c125d888ff51da3fa09c6272cc0bd11d",
)
TZDATA = Input(
    "tzdata-2026.6-py2.py3-none-any.whl",
    "0a10eec6e13ef16b627fabed9a5f2ba61a62b1c67f327305f4e7e412a70b4aec",
)
# It runs Python while its image is made. The keys are a system and a processor.
WASMTIME = {
    ("darwin", "arm64"): Input(
        "wasmtime-36.0.0-py3-none-macosx_11_0_arm64.whl",
        "6396ca0178ceffb17464e3cf2b4beae0e0b1da5c95aa5d27ff094f2a7f41106e",
    ),
    ("darwin", "x86_64"): Input(
        "wasmtime-36.0.0-py3-none-macosx_10_13_x86_64.whl",
        "a8ff3bf20f84f3f092ef7bf216afa2706e496ef3e190fb90b88b13b9529ed035",
    ),
    ("linux", "aarch64"): Input(
        "wasmtime-36.0.0-py3-none-manylinux2014_aarch64.whl",
        "cd6f69bb744096b9bcca17863c463a96d08af86db1ccc0d74206a33892fac887",
    ),
    ("linux", "x86_64"): Input(
        "wasmtime-36.0.0-py3-none-manylinux1_x86_64.whl",
        "bca67a384a64a5d9164ebc48c106862881a6d2af67d0740ed29cc50847cbe6f5",
    ),
}


def wasmtime() -> Input:
    machine = (sys.platform, platform.machine())
    return WASMTIME.get(machine) or sys.exit(f"no wheel of wasmtime is pinned for {' on '.join(machine)}")


def debian_mirrors() -> list[str]:
    """The one that DEBIAN_MIRROR names, those that apt uses, and last the archive."""
    mirrors = os.environ.get("DEBIAN_MIRROR", "").split()
    if shutil.which("apt-get"):
        # In this form it also answers before apt has fetched any list.
        query = ["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)"]
        sources = set(subprocess.run(query, capture_output=True, text=True).stdout.split())
        mirrors += sorted(source for source in sources if source.endswith("/debian/"))
    return [*mirrors, DEBIAN_ARCHIVE]


def download(source: Input, folder: Path) -> None:
    if "/" not in source.path:
        name, version, *_ = source.path.split("-")
        pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
        subprocess.run([*pip, "download", "--no-deps", "--dest", folder, f"{name}=={version}"], check=True)
        return
    failures = []
    for mirror in debian_mirrors():
        address = f"{mirror.rstrip('/')}/pool/main/{source.path}"
        try:
            with urllib.request.urlopen(address, timeout=120) as answer:
                (folder / Path(source.path).name).write_bytes(answer.read())
            return
        except OSError as error:
            failures.append(f"{address}: {error}")
    sys.exit("\n".join(["a source cannot be fetched; DEBIAN_MIRROR can name another mirror", *failures]))


def fetch(source: Input, downloads: Path) -> Path:
    """The file, which is downloaded only once and always checked."""
    file = downloads / Path(source.path).name
    if not file.exists():
        downloads.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=downloads) as folder:
            download(source, Path(folder))
            Path(folder, file.name).rename(file)
    if hashlib.sha256(file.read_bytes()).hexdigest() != source.sha256:
        file.unlink()
        sys.exit(f"{file.name} is not the file that was pinned: its SHA-256 differs")
    return file
