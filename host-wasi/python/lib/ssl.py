"""The names of the ssl module, so that what imports it loads. With no sockets, nothing can be wrapped."""

import enum
import socket
from typing import NoReturn

from _tellin_sockets import refuse


class SSLError(OSError):
    pass


class SSLCertVerificationError(SSLError, ValueError):
    pass


class SSLEOFError(SSLError):
    pass


class SSLSyscallError(SSLError):
    pass


class SSLWantReadError(SSLError):
    pass


class SSLWantWriteError(SSLError):
    pass


class SSLZeroReturnError(SSLError):
    pass


CertificateError = SSLCertVerificationError

VerifyMode = enum.IntEnum("VerifyMode", "CERT_NONE CERT_OPTIONAL CERT_REQUIRED", start=0)
Purpose = enum.Enum("Purpose", "SERVER_AUTH CLIENT_AUTH")
TLSVersion = enum.IntEnum(
    "TLSVersion",
    dict(MINIMUM_SUPPORTED=-2, MAXIMUM_SUPPORTED=-1, SSLv3=768, TLSv1=769, TLSv1_1=770, TLSv1_2=771, TLSv1_3=772),
)
CERT_NONE, CERT_OPTIONAL, CERT_REQUIRED = VerifyMode
PROTOCOL_TLS = PROTOCOL_SSLv23 = 2
PROTOCOL_TLSv1, PROTOCOL_TLSv1_1, PROTOCOL_TLSv1_2, PROTOCOL_TLS_CLIENT, PROTOCOL_TLS_SERVER = 3, 4, 5, 16, 17
OP_ALL, OP_NO_TICKET, OP_NO_COMPRESSION, OP_NO_SSLv2, OP_NO_SSLv3 = 0x80000050, 1 << 14, 1 << 17, 0, 1 << 25
OP_NO_TLSv1, OP_NO_TLSv1_2, OP_NO_TLSv1_1, OP_NO_TLSv1_3 = 1 << 26, 1 << 27, 1 << 28, 1 << 29
VERIFY_DEFAULT, VERIFY_X509_STRICT, VERIFY_X509_PARTIAL_CHAIN = 0, 1 << 5, 1 << 19
SSL_ERROR_WANT_READ, SSL_ERROR_WANT_WRITE, SSL_ERROR_EOF = 2, 3, 8
HAS_SNI = HAS_ALPN = HAS_NPN = HAS_ECDH = HAS_TLSv1_3 = HAS_NEVER_CHECK_COMMON_NAME = False
# Libraries that check the version refuse to load with an old one.
OPENSSL_VERSION, OPENSSL_VERSION_INFO, OPENSSL_VERSION_NUMBER = "OpenSSL is absent", (3, 0, 0, 0, 0), 0x30000000


class SSLSocket(socket.socket):
    pass


class SSLObject:
    __init__ = refuse


class SSLSession:
    __init__ = refuse


class MemoryBIO:
    __init__ = refuse


class SSLContext:
    """It can be set up, as libraries do when they are imported, but not used."""

    options = verify_flags = 0
    check_hostname, verify_mode, post_handshake_auth = True, CERT_REQUIRED, None
    minimum_version, maximum_version = TLSVersion.TLSv1_2, TLSVersion.MAXIMUM_SUPPORTED

    def __init__(self, protocol: int = PROTOCOL_TLS) -> None:
        self.protocol = protocol

    def _accept_setting(self, *args: object, **options: object) -> None:
        pass

    load_cert_chain = load_default_certs = load_verify_locations = set_default_verify_paths = _accept_setting
    set_alpn_protocols = set_ciphers = _accept_setting
    wrap_socket = wrap_bio = refuse


def create_default_context(*args: object, **options: object) -> SSLContext:
    return SSLContext(PROTOCOL_TLS_CLIENT)


_create_default_https_context = _create_stdlib_context = _create_unverified_context = create_default_context
get_server_certificate = refuse


def __getattr__(name: str) -> NoReturn:
    raise AttributeError(f"module 'ssl' has no attribute {name!r}: the sandbox's Python has no TLS")
