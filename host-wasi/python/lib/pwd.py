"""The machine's users."""

import operator
from collections import namedtuple

struct_passwd = namedtuple("struct_passwd", "pw_name pw_passwd pw_uid pw_gid pw_gecos pw_dir pw_shell")


def getpwall() -> list[struct_passwd]:
    with open("/etc/passwd", encoding="utf-8", errors="surrogateescape") as lines:
        rows = [line.rstrip("\n").split(":") for line in lines if line.count(":") == 6]
    return [struct_passwd(name, password, int(uid), int(gid), *rest) for name, password, uid, gid, *rest in rows]


def getpwnam(name: str, /) -> struct_passwd:
    for user in getpwall():
        if user.pw_name == name:
            return user
    raise KeyError(f"getpwnam(): name not found: {name!r}")


def getpwuid(uid: int, /) -> struct_passwd:
    for user in getpwall():
        if user.pw_uid == operator.index(uid):
            return user
    raise KeyError(f"getpwuid(): uid not found: {uid}")
