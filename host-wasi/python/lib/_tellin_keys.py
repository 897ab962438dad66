"""hashlib.pbkdf2_hmac and hashlib.scrypt, which CPython otherwise takes from OpenSSL."""

import _tellin

# That of OpenSSL.
USUAL_MOST_MEMORY = 32 << 20


def pbkdf2_hmac(hash_name: str, password: bytes, salt: bytes, iterations: int, dklen: int | None = None) -> bytes:
    """Derives a key from a password, as RFC 8018 describes."""
    import hashlib

    inner, outer = hashlib.new(hash_name), hashlib.new(hash_name)
    password, salt = bytes(memoryview(password)), bytes(memoryview(salt))
    length = outer.digest_size if dklen is None else dklen
    if iterations < 1:
        raise ValueError("iteration value must be greater than 0.")
    if length < 1:
        raise ValueError("key length must be greater than 0.")
    if len(password) > inner.block_size:
        password = hashlib.new(hash_name, password).digest()
    padded = password.ljust(inner.block_size, b"\0")
    inner.update(bytes(byte ^ 0x36 for byte in padded))
    outer.update(bytes(byte ^ 0x5C for byte in padded))

    def block(number: int) -> bytes:
        message, combined = salt + number.to_bytes(4), 0
        for _ in range(iterations):
            first, second = inner.copy(), outer.copy()
            first.update(message)
            second.update(first.digest())
            message = second.digest()
            combined ^= int.from_bytes(message)
        return combined.to_bytes(outer.digest_size)

    blocks = -(-length // outer.digest_size)
    return b"".join(block(number + 1) for number in range(blocks))[:length]


def scrypt(password: bytes, *, salt: bytes, n: int, r: int, p: int, maxmem: int = 0, dklen: int = 64) -> bytes:
    """Derives a key from a password, as RFC 7914 describes."""
    if not all(isinstance(number, int) for number in (n, r, p, maxmem, dklen)):
        raise TypeError("n, r, p, maxmem and dklen must be integers")
    if n < 2 or n & (n - 1):
        raise ValueError("n must be a power of 2.")
    if r < 1 or p < 1 or maxmem < 0 or dklen < 1:
        raise ValueError("r, p and dklen must be greater than 0, and maxmem must not be negative")
    size = 128 * r
    if n.bit_length() > 16 * r or size * (n + 2 + p) > (maxmem or USUAL_MOST_MEMORY):
        raise ValueError("memory limit exceeded")
    blocks = pbkdf2_hmac("sha256", password, salt, 1, p * size)
    mixed = b"".join(_tellin.mix_for_scrypt(blocks[start : start + size], n) for start in range(0, p * size, size))
    return pbkdf2_hmac("sha256", password, mixed, 1, dklen)
