"""Prints what a run of Python has at its start, after checking that each table can find its own keys."""

import sys

modules = dict(sys.modules)

import gc  # noqa: E402
import os  # noqa: E402


def copy_of(key):
    """An equal key that has no hash yet."""
    if type(key) is str:
        return key.encode("utf-8", "surrogatepass").decode("utf-8", "surrogatepass")
    if type(key) is bytes:
        return bytes(bytearray(key))
    return tuple(map(copy_of, key)) if type(key) is tuple else key


def reachable():
    found, waiting = {}, [*gc.get_objects(), object]
    while waiting:
        item = waiting.pop()
        if id(item) not in found and item is not found and item is not waiting:
            found[id(item)] = item
            waiting += gc.get_referents(item)
            if isinstance(item, type):
                waiting += [vars(item), *type.__subclasses__(item)]
            elif type(item) is type(reachable.__code__):
                waiting += [item.co_consts, item.co_names, item.co_varnames, item.co_filename, item.co_qualname]
    return list(found.values())


tables = 0
for item in reachable():
    if type(item) in (str, bytes, frozenset):
        assert hash(item) == hash(frozenset(map(copy_of, item)) if type(item) is frozenset else copy_of(item)), item
    if type(item) in (dict, set, frozenset):
        tables += 1
        assert all(copy_of(key) in item for key in list(item)), item
assert tables > 500
assert all(sys.intern(copy_of(name)) is name for name in vars(os))

for name, module in sorted(modules.items()):
    spec = module.__spec__
    print(name, spec and (spec.origin, spec.cached, spec.submodule_search_locations), sorted(vars(module)))
    print(getattr(module, "__file__", None), getattr(module, "__cached__", None))
print(sys.flags, sys.path, sys.orig_argv, sys.stdout.encoding, sys.stdout.errors, sys.warnoptions, sys.meta_path[2:])
print({name: value for name, value in os.environ.items() if name != "PYTHON_OTHER"})
