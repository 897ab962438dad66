"""Imports what every run of Python imports. It runs inside python.wasm while its image is made, with no files to read.

A module belongs here only if it keeps nothing of the run that imports it. `time` keeps the zone, and `site` the prefix.
"""

import _frozen_importlib as bootstrap
import sys

given = globals()
# Modules work out their `__file__` and `__cached__` from these.
sys._stdlib_dir, sys.pycache_prefix = given["library"], given["pycache_prefix"]

external = bootstrap._bootstrap_external = __import__("_frozen_importlib_external")
external._set_bootstrap_module(bootstrap)

for name, (file, _) in given["modules"].items():
    sys.modules[name] = bootstrap.module_from_spec(external.spec_from_file_location(name, file))
    package, _, member = name.rpartition(".")
    if package:
        setattr(sys.modules[package], member, sys.modules[name])
# A package may use its members.
for name, (_, code) in reversed(given["modules"].items()):
    exec(code, vars(sys.modules[name]))

for name in ("io", "os", "_sitebuiltins"):
    __import__(name)
