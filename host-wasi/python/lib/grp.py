"""The machine's groups."""

import operator
from collections import namedtuple

struct_group = namedtuple("struct_group", "gr_name gr_passwd gr_gid gr_mem")


def getgrall() -> list[struct_group]:
    with open("/etc/group", encoding="utf-8", errors="surrogateescape") as lines:
        rows = [line.rstrip("\n").split(":") for line in lines if line.count(":") == 3]
    return [struct_group(name, word, int(gid), users.replace(",", " ").split()) for name, word, gid, users in rows]


def getgrnam(name: str) -> struct_group:
    for group in getgrall():
        if group.gr_name == name:
            return group
    raise KeyError(f"getgrnam(): name not found: {name!r}")


def getgrgid(id: int) -> struct_group:
    for group in getgrall():
        if group.gr_gid == operator.index(id):
            return group
    raise KeyError(f"getgrgid(): gid not found: {id}")
