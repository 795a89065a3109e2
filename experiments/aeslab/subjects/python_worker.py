"""Runs a block cipher that is written in Python, as a program with the probe's subcommands.

It is started by its path and imports nothing of aeslab, so that it starts quickly. Whatever the
cipher does wrong ends it with one line on stderr, which names the file and the line.
"""

import argparse
import io
import json
import os
import signal
import subprocess
import sys
import time
import traceback
from collections.abc import Callable, Iterable
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any, BinaryIO, NoReturn

_TICKS = 10
_PIECE_BLOCKS = 256
_TIMING_SECONDS = 0.1

Places = Iterable[tuple[FrameType, int]]


class Cipher:
    """The user's file, with every call to it watched."""

    def __init__(self, options: argparse.Namespace, errors: BinaryIO) -> None:
        self._options, self._errors = options, errors
        self._path, self._rounds, self._length = options.file, options.rounds, options.block_bytes
        self._watched: FrameType | None = None
        self._ticks = self.first_line = 0
        self._module = ModuleType("aeslab_cipher")

    def load(self) -> None:
        said = "printed, or asked for input; print only under `if __name__ == '__main__':`"
        sys.stdout = _Refusing(lambda: self.fail(said, _stack()))
        sys.path.insert(0, str(Path(self._path).parent))
        self._module.__file__, sys.modules[self._module.__name__] = self._path, self._module
        # Ticks, not a deadline, so that a pause of the whole program is no hang.
        signal.signal(signal.SIGALRM, self._tick)
        signal.setitimer(signal.ITIMER_REAL, *[self._options.timeout / _TICKS] * 2)
        self._call(SourceFileLoader(self._module.__name__, self._path).exec_module, self._module)
        if not self.has("encrypt_block"):
            self.fail("it has no function encrypt_block(key, block, rounds)")
        code = getattr(self._module.encrypt_block, "__code__", None)
        self.first_line = code.co_firstlineno if code and code.co_filename == self._path else 0

    def has(self, name: str) -> bool:
        return callable(getattr(self._module, name, None))

    def keyed(self, name: str, key: bytes) -> Callable[[bytes], bytes]:
        function, call, rounds = getattr(self._module, name), self._call, self._rounds

        def crypt(block: bytes) -> bytes:
            result = call(function, key, block, rounds)
            if not isinstance(result, bytes | bytearray) or len(result) != self._length:
                self._refuse(name, result, lambda: call(function, key, block, rounds))
            return bytes(result)

        return crypt

    def fail(self, what: str, places: Places = (), line: int | None = None) -> NoReturn:
        """It exits at once, since the cipher might catch an exception."""
        own = (number for frame, number in places if frame.f_code.co_filename == self._path)
        line = line or next(own, self.first_line)
        place = Path(self._path).name + (f", line {line}" if line else "")
        message = " ".join(f"{self._options.prefix}{place}: {what}".split())[:280]
        self._errors.write(f"{message}\n".encode(errors="backslashreplace"))
        os._exit(1)

    def _call(self, function: Callable[..., Any], *arguments: object) -> Any:
        try:
            return function(*arguments)
        except BaseException as error:
            places = [*traceback.walk_tb(error.__traceback__)][::-1]
            if isinstance(error, SyntaxError) and error.filename == self._path:
                self.fail(f"{type(error).__name__}: {error.msg}", line=error.lineno)
            hint = ""
            if isinstance(error, TypeError) and len(places) == 1:
                hint = "; it is called with key, block and rounds"
            elif isinstance(error, NotImplementedError):
                hint = "; decrypt_block may be left out"
            raised = f"raised {type(error).__name__}: {error}".rstrip(": ")
            self.fail(raised + hint, places)

    def _tick(self, number: int, frame: FrameType | None) -> None:
        places = [*traceback.walk_stack(frame)]
        call = next((f for f, _ in places if f.f_code is Cipher._call.__code__), None)
        self._ticks = self._ticks + 1 if call and call is self._watched else 0
        self._watched = call
        if self._ticks == _TICKS:
            limit = f"{self._options.timeout:g} s (timeout_seconds)"
            self.fail(f"hung: it was still running here after {limit}", places)

    def _refuse(self, name: str, result: Any, again: Callable[[], object]) -> NoReturn:
        """The call is repeated, to learn from which line it returns."""
        returns: list[tuple[FrameType, int]] = []
        sys.setprofile(lambda frame, *_: returns.append((frame, frame.f_lineno)))
        again()
        sys.setprofile(None)
        is_bytes = isinstance(result, bytes | bytearray)
        got = f"{len(result)} bytes" if is_bytes else type(result).__name__.removesuffix("Type")
        self.fail(f"{name} returned {got}, not {self._length} bytes", reversed(returns))


class _Refusing(io.TextIOBase):
    def __init__(self, refuse: Callable[[], NoReturn]) -> None:
        self._refuse, self.buffer = refuse, self

    def write(self, text: str) -> int:
        self._refuse()


def _stack() -> Places:
    return traceback.walk_stack(sys._getframe())


class Mode:
    """One message, continued by each call. It matches ciphers/engines/block_modes.c."""

    def __init__(self, cipher: Cipher, options: argparse.Namespace, key: bytes, iv: bytes) -> None:
        self._cipher, self._key, self._chain = cipher, key, int.from_bytes(iv)
        self._mode, self._length = options.mode, options.block_bytes

    def crypt(self, text: bytes, decrypts: bool = False) -> bytes:
        size, chain, output = self._length, self._chain, []
        is_inverse = decrypts and self._mode != "ctr"
        crypt = self._cipher.keyed("decrypt_block" if is_inverse else "encrypt_block", self._key)
        for block in (text[start : start + size] for start in range(0, len(text), size)):
            if self._mode == "ecb":
                output.append(crypt(block))
            elif self._mode == "ctr":
                keystream = int.from_bytes(crypt(chain.to_bytes(size))[: len(block)])
                output.append((int.from_bytes(block) ^ keystream).to_bytes(len(block)))
                chain = (chain + 1) % (1 << 8 * size)
            elif decrypts:
                output.append((int.from_bytes(crypt(block)) ^ chain).to_bytes(size))
                chain = int.from_bytes(block)
            else:
                output.append(crypt((int.from_bytes(block) ^ chain).to_bytes(size)))
                chain = int.from_bytes(output[-1])
        self._chain = chain
        return b"".join(output)


def describe(cipher: Cipher, options: argparse.Namespace, _: BinaryIO, out: BinaryIO) -> None:
    decrypts = options.mode == "ctr" or cipher.has("decrypt_block")
    out.write(json.dumps([decrypts, cipher.first_line]).encode())


def batch(cipher: Cipher, options: argparse.Namespace, records: BinaryIO, out: BinaryIO) -> None:
    iv_bytes = 0 if options.mode == "ecb" else options.block_bytes
    while key := records.read(options.key_bytes):
        iv = records.read(iv_bytes)
        text = Mode(cipher, options, key, iv).crypt(records.read(options.size))
        out.write(Mode(cipher, options, key, iv).crypt(text, True) if options.decrypted else text)


def stream(cipher: Cipher, options: argparse.Namespace, _: BinaryIO, out: BinaryIO) -> None:
    mode = Mode(cipher, options, bytes.fromhex(options.key), bytes.fromhex(options.iv))
    block = options.block_bytes
    words = [options.probe, "plaintext", "--key", options.key, "--input", options.input]
    words += [] if options.mode == "ctr" else ["--block-bytes", str(block)]
    with subprocess.Popen(words, stdout=subprocess.PIPE) as plaintext:
        assert plaintext.stdout
        for start in range(0, options.bytes, _PIECE_BLOCKS * block):
            wanted = min(_PIECE_BLOCKS * block, options.bytes - start)
            if not (text := plaintext.stdout.read(wanted + -wanted % block)):
                return
            out.write(mode.crypt(text)[:wanted])
            out.flush()


def time_message(cipher: Cipher, options: argparse.Namespace, _: BinaryIO, out: BinaryIO) -> None:
    """The shortest of several times, each under a new key."""
    times: list[float] = []
    while sum(times) < _TIMING_SECONDS and len(times) < 100:
        key, iv, text = map(os.urandom, (options.key_bytes, options.block_bytes, options.size))
        start = time.perf_counter()
        Mode(cipher, options, key, iv).crypt(text)
        times.append(time.perf_counter() - start)
    out.write(str(min(times)).encode())


def main() -> None:
    jobs = {"describe": describe, "batch": batch, "stream": stream, "time": time_message}
    parser = argparse.ArgumentParser()
    parser.add_argument("job", choices=jobs)
    for name in ("file", "prefix", "probe", "mode", "key", "iv", "input"):
        parser.add_argument(f"--{name}", default="")
    for name in ("key-bytes", "block-bytes", "rounds", "size", "bytes"):
        parser.add_argument(f"--{name}", type=int, default=sys.maxsize)
    parser.add_argument("--timeout", type=float)
    parser.add_argument("--decrypted", action="store_true")
    options = parser.parse_args()
    # The cipher gets none of the three standard streams, which carry our data.
    records, out = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    cipher = Cipher(options, os.fdopen(os.dup(2), "wb", buffering=0))
    for descriptor in range(3):
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    cipher.load()
    with suppress(BrokenPipeError):
        jobs[options.job](cipher, options, records, out)
        out.flush()
    os._exit(0)  # Whatever threads or exit handlers the cipher has left.


if __name__ == "__main__":
    main()
