"""The sandbox has no shared libraries."""


def find_library(name: str) -> None:
    return None
