"""The names of ctypes and the sizes of C's types, so that what imports it loads. No C code can be called."""

import struct
from typing import NoReturn

_LIMIT = "ctypes cannot do this in the sandbox, which runs only pure Python"


def _refuse(*args: object, **options: object) -> NoReturn:
    raise OSError(_LIMIT)


class ArgumentError(Exception):
    pass


class _Type(type):
    def __mul__(cls, length: int) -> type:
        return _Type(f"{cls.__name__}_Array_{length}", (Array,), {"_type_": cls, "_length_": length})

    __rmul__ = __mul__


class _Data(metaclass=_Type):
    """Such types can be declared, but have no instances."""

    __init__ = from_address = from_buffer = from_buffer_copy = in_dll = _refuse


class Array(_Data):
    pass


class Structure(_Data):
    pass


class Union(_Data):
    pass


class _Pointer(_Data):
    pass


class _CFuncPtr(_Data):
    pass


BigEndianStructure = LittleEndianStructure = Structure


class _SimpleCData(_Data):
    """A number, which wraps around or is rounded as in C."""

    _type_: str

    def __init__(self, value: float = 0) -> None:
        self.value = value

    @property
    def value(self) -> float:
        return self._value

    @value.setter
    def value(self, value: float) -> None:
        if self._type_ in "?fd":
            [self._value] = struct.unpack(self._type_, struct.pack(self._type_, value))
        else:
            size = sizeof(self)
            self._value = int.from_bytes((value & (1 << 8 * size) - 1).to_bytes(size), signed=self._type_.islower())

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.value!r})"


def _declare(names: str, codes: str, base: type) -> None:
    for name, code in zip(names.split(), codes, strict=True):
        globals()[name] = _Type(name, (base,), {"_type_": code})


_declare(
    "c_byte c_ubyte c_short c_ushort c_int c_uint c_long c_ulong c_longlong c_ulonglong", "bBhHiIlLqQ", _SimpleCData
)
_declare("c_int8 c_uint8 c_int16 c_uint16 c_int32 c_uint32 c_int64 c_uint64", "bBhHiIqQ", _SimpleCData)
_declare("c_bool c_float c_double c_ssize_t c_size_t c_time_t", "?fdnNq", _SimpleCData)
_declare("c_char c_wchar c_char_p c_wchar_p c_void_p py_object", "cIPPPP", _Data)


def sizeof(value: object) -> int:
    kind = value if isinstance(value, type) else type(value)
    if issubclass(kind, Array):
        return kind._length_ * sizeof(kind._type_)
    if issubclass(kind, _Pointer | _CFuncPtr):
        return struct.calcsize("P")
    return struct.calcsize(kind._type_) if hasattr(kind, "_type_") else _refuse()


def POINTER(target: type) -> type:
    return _Type(f"LP_{getattr(target, '__name__', target)}", (_Pointer,), {"_type_": target})


def CFUNCTYPE(*types: object, **options: object) -> type:
    return _Type("CFunctionType", (_CFuncPtr,), {})


class CDLL:
    __init__ = _refuse


class LibraryLoader:
    def __init__(self, kind: type) -> None:
        self.LoadLibrary = kind


PyDLL, PYFUNCTYPE, cdll, pydll = CDLL, CFUNCTYPE, LibraryLoader(CDLL), LibraryLoader(CDLL)
RTLD_LOCAL, RTLD_GLOBAL, DEFAULT_MODE = 0, 256, 0
addressof = alignment = byref = cast = get_errno = memmove = memset = pointer = set_errno = _refuse
create_string_buffer = create_unicode_buffer = string_at = wstring_at = _refuse


def __getattr__(name: str) -> NoReturn:
    raise AttributeError(f"module 'ctypes' has no attribute {name!r}: the sandbox runs only pure Python")
