"""Builds plug-ins for tests."""

import json
import subprocess

from support import ROOT

HEADERS = ROOT / "experiments/native/include"


def compile_plugin(source, library, *flags):
    command = ["cc", "-O1", "-shared", "-fPIC", f"-I{HEADERS}", *flags, source, "-o", library]
    subprocess.run(command, check=True)
    return library


def toy_cipher(folder, fault="NONE", *flags):
    """The `[ciphers.NAME]` table of plugin.c with one of its faults."""
    library = folder / f"{fault.lower()}.so"
    compile_plugin(ROOT / "tests/support/plugin.c", library, f"-DFAULT={fault}", *flags)
    return {"library": str(library), "mode": "stream", "key_bytes": 16, "iv_bytes": 8}


def toy_profile(folder, tables):
    """Its only subject is a plug-in named `mine`, and its seed is 7."""
    keys = "".join(f"{key} = {json.dumps(value)}\n" for key, value in toy_cipher(folder).items())
    path = folder / "mine.toml"
    path.write_text(f'subjects = ["mine"]\nseed = 7\n[ciphers.mine]\n{keys}{tables}')
    return path
