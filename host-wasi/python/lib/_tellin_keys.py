"""hashlib.pbkdf2_hmac, which CPython otherwise takes from OpenSSL."""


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
