"""Builds the programs that the wheel carries, and leaves the rest to maturin."""

import subprocess
from collections.abc import Mapping
from typing import Any

import maturin


def build_wheel(
    wheel_directory: str, config_settings: Mapping[str, Any] | None = None, metadata_directory: str | None = None
) -> str:
    subprocess.run(["cargo", "xtask", "fill-wheel"], check=True)
    return maturin.build_wheel(wheel_directory, config_settings, metadata_directory)


def build_sdist(sdist_directory: str, config_settings: Mapping[str, Any] | None = None) -> str:
    raise NotImplementedError("tellin is built from its whole repository: install it from a Git URL")
