"""What Python can do in the sandbox. This runs there, under unittest."""

import asyncio
import fcntl
import getpass
import hashlib
import importlib
import os
import pwd
import resource
import shutil
import signal
import socket
import sqlite3
import stat
import subprocess
import sys
import tempfile
import threading
import time
import traceback
import unittest
from datetime import datetime
from pathlib import Path
from unittest import mock
from zoneinfo import ZoneInfo


def output(command: str | list[str], **options: object) -> str:
    return subprocess.check_output(command, shell=isinstance(command, str), text=True, **options)


class InFolder(unittest.TestCase):
    def setUp(self) -> None:
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(self.enterContext(tempfile.TemporaryDirectory()))


class Library(InFolder):
    def test_compression_agrees_with_the_utilities(self) -> None:
        for module, utility in [("gzip", "gzip"), ("bz2", "bzip2"), ("lzma", "xz")]:
            Path("packed").write_bytes(importlib.import_module(module).compress(b"text" * 999))
            self.assertEqual(output(f"{utility} -d < packed"), "text" * 999)

    def test_hashes(self) -> None:
        self.assertEqual(output("printf a | sha256sum").split()[0], hashlib.sha256(b"a").hexdigest())
        # From RFC 6070.
        key = hashlib.pbkdf2_hmac("sha1", b"password", b"salt", 2)
        self.assertEqual(key.hex(), "ea6c014dc72d6f8ccd1ed92ace1d41f0d8de8957")
        # From RFC 7914.
        key = hashlib.scrypt(b"password", salt=b"NaCl", n=1024, r=8, p=16, dklen=16)
        self.assertEqual(key.hex(), "fdbabe1c9d3472007856e7190d01e9fe")
        with self.assertRaisesRegex(ValueError, "memory limit exceeded"):
            hashlib.scrypt(b"", salt=b"", n=1 << 15, r=8, p=1)

    def test_time_zones(self) -> None:
        self.assertEqual(datetime(2024, 7, 1, tzinfo=ZoneInfo("Europe/Paris")).isoformat()[-6:], "+02:00")
        with mock.patch.dict(os.environ, TZ="America/Chicago"):
            self.assertEqual(time.strftime("%H %Z", time.localtime(1719835200)), "07 CDT")
            self.assertEqual(time.mktime((2024, 7, 1, 7, 0, 0, 0, 0, -1)), 1719835200)

    def test_tracebacks_have_source_lines(self) -> None:
        try:
            Path("missing").read_text()
        except OSError:
            self.assertIn("return io.open(self, mode", traceback.format_exc())

    def test_two_processes_lock_each_other_out_of_a_database(self) -> None:
        database = sqlite3.connect("data.db")
        self.addCleanup(database.close)
        database.executescript("create table t (n); begin exclusive; insert into t values (7)")
        self.assertIn("database is locked", output("! sqlite3 data.db 'select * from t' 2>&1"))
        database.commit()
        self.assertEqual(output("sqlite3 data.db 'pragma journal_mode = wal; insert into t values (8)'"), "wal\n")
        self.assertEqual(database.execute("select sum(n) from t").fetchone(), (15,))

    def test_asyncio_with_timers_and_processes(self) -> None:
        async def shout(word: bytes) -> bytes:
            await asyncio.sleep(0.01)
            pipe = subprocess.PIPE
            child = await asyncio.create_subprocess_exec("tr", "a-z", "A-Z", stdin=pipe, stdout=pipe)
            return (await child.communicate(word))[0]

        async def both() -> list[bytes]:
            return await asyncio.gather(shout(b"a" * 200_000), shout(b"b"))

        self.assertEqual(asyncio.run(both()), [b"A" * 200_000, b"B"])


class Files(InFolder):
    def test_modes(self) -> None:
        self.addCleanup(os.umask, os.umask(0o027))
        os.mkdir("folder")
        os.close(os.open("file", os.O_CREAT | os.O_WRONLY, 0o604))
        self.assertEqual(output("stat -c %a folder file"), "750\n600\n")
        os.chmod("file", 0o500)
        self.assertEqual(stat.filemode(os.stat(shutil.copy("file", "copy")).st_mode), "-r-x------")
        self.assertEqual((os.access("file", os.W_OK), os.access("file", os.X_OK)), (False, True))
        self.assertRaises(PermissionError, open, "file", "w")
        self.assertEqual(pwd.getpwuid(os.stat("file").st_uid).pw_name, getpass.getuser())

    def test_pipes_and_copies_of_descriptors(self) -> None:
        reader, writer = os.pipe()
        os.set_blocking(reader, False)
        self.assertRaises(BlockingIOError, os.read, reader, 1)
        saved = os.dup(1)
        os.dup2(writer, 1)
        status = os.system("echo redirected; exit 3")
        os.dup2(saved, 1)
        os.close(writer)
        self.assertEqual((os.read(reader, 99), os.read(reader, 99)), (b"redirected\n", b""))
        self.assertEqual(os.waitstatus_to_exitcode(status), 3)

    def test_a_lock_holds_against_the_utility(self) -> None:
        with open("lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            self.assertEqual(output("flock -n lock true || echo held"), "held\n")

    def test_a_limit_is_the_process_s_own(self) -> None:
        hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        lower = lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (99, hard))  # noqa: E731
        self.assertEqual(output("ulimit -n", preexec_fn=lower), "99\n")
        self.assertEqual(output("ulimit -n"), "1024\n")


class Processes(InFolder):
    def test_a_child_gets_its_directory_variables_and_input(self) -> None:
        code = "import os; print(os.getcwd(), os.environ['A'], input(), os.getppid())"
        printed = output([sys.executable, "-c", code], cwd="/usr", env={"A": "b"}, input="c")
        self.assertEqual(printed, f"/usr b c {os.getpid()}\n")

    def test_failures_to_start(self) -> None:
        Path("plain").touch()
        for command, options, error, name in [
            ("missing", {}, FileNotFoundError, "missing"),
            ("./plain", {}, PermissionError, "./plain"),
            ("true", {"cwd": "nowhere"}, FileNotFoundError, "nowhere"),
        ]:
            with self.assertRaises(error) as raised:
                subprocess.run([command], **options)
            self.assertEqual(raised.exception.filename, name)
        self.assertRaises(ChildProcessError, os.wait)

    def test_a_timeout_kills(self) -> None:
        with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as child:
            self.assertRaises(subprocess.TimeoutExpired, child.wait, 0.05)
            child.terminate()
        self.assertEqual(child.returncode, -signal.SIGTERM)

    def test_a_handler_interrupts_a_loop_a_sleep_and_a_read(self) -> None:
        def spin() -> None:
            while True:
                pass

        self.addCleanup(signal.signal, signal.SIGALRM, signal.signal(signal.SIGALRM, signal.default_int_handler))
        for wait in [spin, lambda: time.sleep(999), lambda: os.read(os.pipe()[0], 1)]:
            with self.assertRaises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, 0.02)
                wait()


class Limits(InFolder):
    def test_modules_load_that_cannot_work(self) -> None:
        names = "concurrent.futures.process ctypes.util http.server mmap multiprocessing.pool pdb smtplib ssl uuid"
        for name in [*names.split(), "logging.handlers", "urllib.request", "xmlrpc.client"]:
            importlib.import_module(name)

    def test_what_is_missing_is_named(self) -> None:
        import ctypes
        import urllib.request

        Path("speedy.cpython-313-x86_64-linux-gnu.so").touch()
        self.enterContext(mock.patch.object(sys, "path", [os.getcwd(), *sys.path]))
        for attempt, error, words in [
            (threading.Thread(target=print).start, RuntimeError, "no threads"),
            (socket.socket, OSError, "no sockets"),
            (lambda: urllib.request.urlopen("https://example.invalid"), OSError, "no sockets"),
            (lambda: importlib.import_module("speedy"), ImportError, "C extension"),
            (lambda: ctypes.CDLL("libc.so.6"), OSError, "only pure Python"),
        ]:
            self.assertRaisesRegex(error, words, attempt)
