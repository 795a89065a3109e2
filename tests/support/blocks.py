"""Block ciphers for tests, as `[ciphers.NAME]` tables."""

import json
import textwrap

from aeslab.lab import Lab
from aeslab.run.profile import load_profile
from support import ROOT
from support.plugins import compile_plugin

EXAMPLE = ROOT / "examples/speck"
# What toy_block.c calls FEISTEL.
FEISTEL = """
def mix(word):
    word &= 2**64 - 1
    word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9 & 2**64 - 1
    word = (word ^ word >> 27) * 0x94D049BB133111EB & 2**64 - 1
    return word ^ word >> 31

def run(key, block, rounds):
    block, half, first = bytearray(block), len(block) // 2, block[0]
    low, high = int.from_bytes(key[:8], "little"), int.from_bytes(key[8:], "little")
    for number in rounds:
        read = range(half, len(block)) if number % 2 else range(half)
        state = mix(mix(low + number) + high)
        for i in read:
            state = mix(state + block[i])
        for i in set(range(len(block))) - set(read):
            block[i] ^= mix(state + i) & 255
    return bytes(block)

def encrypt_block(key, block, rounds):
    return run(key, block, range(rounds))

def decrypt_block(key, block, rounds):
    return run(key, block, reversed(range(rounds)))
"""
HASHED = """
import hashlib

def encrypt_block(key, block, rounds):
    return hashlib.blake2s(block + bytes([rounds]), key=key, digest_size=len(block)).digest()
"""


def in_c(folder, cipher="FEISTEL", block=8, rounds=8):
    library = folder / f"{cipher.lower()}-{block}.so"
    flags = [f"-DCIPHER={cipher}", f"-DBLOCK={block}", "-O2", "-g"]
    flags += ["-DONE_WAY"] if cipher in ("TEA", "AFFINE") else []
    compile_plugin(ROOT / "tests/support/toy_block.c", library, *flags)
    return {"library": str(library), "key_bytes": 16, "block_bytes": block, "rounds": rounds}


def in_python(folder, source, block=8, rounds=8, name="toy.py"):
    (folder / name).write_text(textwrap.dedent(source).lstrip("\n"))
    return {"python": str(folder / name), "key_bytes": 16, "block_bytes": block, "rounds": rounds}


def speck_in_c(folder):
    library = compile_plugin(EXAMPLE / "speck.c", folder / "libspeck.so", "-O2")
    return {"library": str(library), "key_bytes": 16, "block_bytes": 16, "rounds": 32}


def lab_with(profile="smoke", settings=None, **ciphers):
    return Lab(load_profile(profile, {"ciphers": ciphers, **(settings or {})}), 1)


def write_profile(folder, top="", **ciphers):
    tables = (
        f"[ciphers.{name}]\n" + "".join(f"{k} = {json.dumps(v)}\n" for k, v in table.items())
        for name, table in ciphers.items()
    )
    (folder / "mine.toml").write_text(f'extends = "smoke"\nseed = 7\n{top}\n{"".join(tables)}')
    return folder / "mine.toml"
