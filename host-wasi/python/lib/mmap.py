"""The names of the mmap module, so that what imports it loads. WebAssembly cannot map files."""

import errno

error = OSError
PAGESIZE = ALLOCATIONGRANULARITY = 65536
ACCESS_DEFAULT, ACCESS_READ, ACCESS_WRITE, ACCESS_COPY = range(4)
PROT_READ, PROT_WRITE, PROT_EXEC = 1, 2, 4
MAP_SHARED, MAP_PRIVATE, MAP_ANON, MAP_ANONYMOUS = 1, 2, 32, 32


class mmap:
    def __init__(self, *args: object, **options: object) -> None:
        raise OSError(errno.ENODEV, "the sandbox has no mmap; read the file instead")
