"""Runs CPython's own tests in the sandbox: `cargo xtask conform-python [MODULE...]`.

Those tests skip most of what concerns processes and modes on WASI, so they are told that this is no such platform.
"""

import fnmatch
import os
import subprocess
import sys
import tempfile
import unittest
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from test import support

MODULES = "os subprocess pathlib shutil tempfile json re sqlite3".split()

support.is_wasi = False
support.has_subprocess_support = True
support.use_resources = []


def reasons_to_skip() -> dict[str, str]:
    """By pattern. In the file, the patterns are indented under their reason."""
    reasons, reason = {}, ""
    for line in Path(__file__).with_name("skips.txt").read_text().splitlines():
        if line.startswith(" "):
            reasons[line.strip()] = reason
        else:
            reason = line
    return reasons


def flattened(suite: unittest.TestSuite) -> Iterator[unittest.TestCase]:
    for test in suite:
        yield from flattened(test) if isinstance(test, unittest.TestSuite) else [test]


def passes(module: str) -> bool:
    skips = reasons_to_skip()
    os.chdir(tempfile.mkdtemp())
    tests = list(flattened(unittest.defaultTestLoader.loadTestsFromName(f"test.test_{module}")))
    kept = [test for test in tests if not any(fnmatch.fnmatch(test.id(), f"*.{skip}") for skip in skips)]
    result = unittest.TestResult()
    unittest.TestSuite(kept).run(result)
    failures = result.failures + result.errors
    for test, trace in failures:
        print(f"--- {test.id()}\n{trace}", file=sys.stderr)
    for reason, count in Counter(reason for _, reason in result.skipped).most_common():
        print(f"    {count:4} {reason}", file=sys.stderr)
    print(
        f"{module}: of {result.testsRun} tests, {len(result.skipped)} skipped themselves and {len(failures)} failed;",
        f"{len(tests) - len(kept)} more are on our list",
    )
    return not failures


def main() -> None:
    modules = sys.argv[1:] or MODULES
    if len(modules) == 1:
        sys.exit(not passes(modules[0]))
    # Some tests take all the memory there is, and a process never gives any back.
    sys.exit(max(abs(subprocess.call([sys.executable, __file__, module])) for module in modules))


if __name__ == "__main__":
    main()
