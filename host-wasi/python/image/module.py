"""As much of WebAssembly's binary format as it takes to replace a module's initial memory."""

import io
import re
from collections.abc import Iterator

HEADER_SIZE = 8
PAGE = 1 << 16
MEMORY, EXPORT, DATA, DATA_COUNT = 5, 7, 11, 12
ACTIVE_SEGMENT, I32_CONST, END = b"\x00", b"\x41", b"\x0b"
# Fewer zeros than these are not worth the start of another segment.
GAP = re.compile(rb"\0{256,}")


def read_number(stream: io.BytesIO) -> int:
    number = shift = 0
    while True:
        byte = stream.read(1)[0]
        number |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            return number


def encoded(number: int) -> bytes:
    """The last byte has its sign bit clear, so this serves where the format wants a signed number too."""
    return bytes([number]) if number < 0x40 else bytes([number & 0x7F | 0x80]) + encoded(number >> 7)


def sized(data: bytes) -> bytes:
    return encoded(len(data)) + data


def vector(items: list[bytes]) -> bytes:
    return encoded(len(items)) + b"".join(items)


def sections(wasm: bytes) -> Iterator[tuple[int, bytes]]:
    stream = io.BytesIO(wasm[HEADER_SIZE:])
    while kind := stream.read(1):
        yield kind[0], stream.read(read_number(stream))


def segments(memory: bytes, start: int) -> list[bytes]:
    gaps = [*(gap.span() for gap in GAP.finditer(memory, start)), (len(memory), len(memory))]
    found = []
    for gap_start, gap_end in gaps:
        if gap_start > start:
            found.append(ACTIVE_SEGMENT + I32_CONST + encoded(start) + END + sized(memory[start:gap_start]))
        start = gap_end
    return found


def exports_without(section: bytes, prefix: bytes) -> bytes:
    stream, kept = io.BytesIO(section), []
    for _ in range(read_number(stream)):
        name = stream.read(read_number(stream))
        export = sized(name) + stream.read(1) + encoded(read_number(stream))
        if not name.startswith(prefix):
            kept.append(export)
    return vector(kept)


def with_memory(wasm: bytes, memory: bytes, start: int, dropped_exports: bytes) -> bytes:
    """A module whose memory begins as `memory` from `start` on, and lacks the exports that have that prefix."""
    data, old = segments(memory, start), dict(sections(wasm))
    limits = io.BytesIO(old[MEMORY])
    count_and_flags, _ = limits.read(2), read_number(limits)
    new = {
        MEMORY: count_and_flags + encoded(len(memory) // PAGE) + limits.read(),
        EXPORT: exports_without(old[EXPORT], dropped_exports),
        DATA: vector(data),
        DATA_COUNT: encoded(len(data)),
    }
    return wasm[:HEADER_SIZE] + b"".join(bytes([kind]) + sized(new.get(kind, body)) for kind, body in sections(wasm))
