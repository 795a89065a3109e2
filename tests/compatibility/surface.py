"""Lists all that a program may rely on. `python -m compatibility.surface` prints released.txt."""

import argparse
import dataclasses
import importlib
import inspect
import re
import subprocess

import aeslab_report
import aeslab_runs
from aeslab.cli import COMMANDS
from aeslab.native import native_file
from aeslab.profile import load_profile, profile_to_json
from aeslab_report.mismatches import flattened
from aeslab_report.study import Study
from support import ROOT, STORED_RUN

HEADERS = ("ciphers/include/aeslab.h", "experiments/native/include/aeslab_plugin.h")


def aeslab_flags():
    for name in COMMANDS:
        parser = argparse.ArgumentParser(add_help=False)
        importlib.import_module(f"aeslab.cli.{name.replace('-', '_')}").configure(parser)
        yield f"aeslab {name}"
        for action in parser._actions:
            for flag in action.option_strings:
                yield f"aeslab {name} {flag}"
                yield from (f"aeslab {name} {flag} {choice}" for choice in action.choices or ())


def aestool_flags():
    def aestool(*words):
        return subprocess.check_output([native_file("aestool"), *words], text=True)

    for name in ("info", "enc", "dec", "stream", "bench", "bound", "count", "selftest"):
        yield f"aestool {name}"
        flags = re.findall(r"(?<![\w-])--?[a-z][a-z-]*", aestool(name, "--help"))
        yield from (f"aestool {name} {flag}" for flag in flags)
    header = aestool("bench", "--mode=ctr", "--seconds=0.01").splitlines()[0]
    yield from (f"aestool bench column {column}" for column in header.split(","))


def settings():
    return (f"setting {name}" for name, _ in flattened(profile_to_json(load_profile("quick"))))


def columns():
    for name, table in aeslab_report.load(STORED_RUN).items():
        yield from (f"column {name}.{column}" for column in table)


def python_names():
    public = {f"aeslab_runs.{name}": getattr(aeslab_runs, name) for name in aeslab_runs.__all__}
    public |= {"aeslab_report.load": aeslab_report.load, "aeslab_report.study.Study": Study}
    for name, value in public.items():
        yield from _describe(name, value)


def _describe(name, value):
    yield f"python {name}"
    if inspect.isfunction(value) or dataclasses.is_dataclass(value):
        for place, parameter in enumerate(inspect.signature(value).parameters):
            yield f"python {name} argument {place} {parameter}"
    if inspect.isclass(value):
        for member, own in vars(value).items():
            if not member.startswith("_"):
                yield from _describe(f"{name}.{member}", own)


def c_declarations():
    """Whole prototypes and types, so that a changed argument or a reordered enum is seen."""
    for header in HEADERS:
        text = re.sub(r"/\*.*?\*/", "", (ROOT / header).read_text(), flags=re.DOTALL)
        yield from (f"c {line}" for line in re.findall(r"^#define \w+ \d+$", text, re.MULTILINE))
        text = re.sub(r'^(#.*|extern "C" \{|\})$', "", text, flags=re.MULTILINE)
        for declaration in re.findall(r"(?:[^;{]|\{[^}]*\})+;", text):
            if "enum" in declaration.split()[:2]:
                members = re.findall(r"\w+(?: = [^,}\n]+)?", re.split("[{}]", declaration)[1])
                yield from (f"c enum member {at} {name}" for at, name in enumerate(members))
            else:
                yield f"c {' '.join(declaration.split())}"


def c_symbols():
    listing = subprocess.check_output(["nm", "-D", "--defined-only", native_file("libaeslab.so")])
    return (f"symbol {name}" for name in re.findall(r" T (aeslab_\w+)", listing.decode()))


def surface():
    parts = aeslab_flags, aestool_flags, settings, columns, python_names, c_declarations, c_symbols
    return sorted({line for part in parts for line in part()})


if __name__ == "__main__":
    print(*surface(), sep="\n")
