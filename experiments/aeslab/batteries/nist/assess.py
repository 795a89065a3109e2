"""Drives the user's own build of NIST's sts-2.1.2, and checks all that it writes.

`assess` exits 1 after a good run and after a bad one, and makes up results for short input.
"""

import math
import os
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from aeslab.batteries.nist.parameters import Parameters, largest_prime_factor, templates
from aeslab.batteries.nist.tester import PValues, Tester
from aeslab.errors import AeslabError, InputError
from aeslab.machine.processes import Command, capture, describe_exit
from aeslab.sources.scratch import check_room, naming
from aeslab_runs.nist import ROWS, TESTS, columns_of

_RESULTS = Path("experiments/AlgorithmTesting")
_MIN_BITS = 1032
# Its transform takes time in proportion to the length times the length's largest prime factor.
_MAX_TRANSFORM_WORK = 10**11
_LARGEST_PRINTED_AS_ZERO = 4.9e-7
_TIMEOUT_SECONDS = 1800


class _ExcursionsMissingError(Exception):
    """It wrote nothing for a sequence with very many cycles, and does not say which."""


def find_build(folder: Path, parameters: Parameters) -> Path:
    """The folder that holds `assess`, once it is known to be usable with these parameters."""
    build = next((each for each in (folder, folder / "sts") if (each / "assess").is_file()), None)
    if build is None or not os.access(build / "assess", os.X_OK):
        raise InputError(f"{folder} holds no program named assess; name a build of sts-2.1.2")
    template_file = build / f"templates/template{parameters.non_overlapping}"
    if not template_file.is_file() or not template_file.stat().st_size:
        raise InputError(f"{template_file} is missing, and assess would make up its results")
    bits = parameters.bits
    least_bits = max(_MIN_BITS, parameters.block_frequency, parameters.linear_complexity)
    if bits < least_bits:
        raise InputError(f"assess needs sequences of at least {least_bits:,} bits")
    if bits * largest_prime_factor(bits) > _MAX_TRANSFORM_WORK:
        raise InputError(f"assess takes minutes for each sequence of {bits:,} bits; round it")
    return build.resolve()


class AssessTester(Tester):
    """Each batch runs in a folder of its own, so several threads may use one tester."""

    name = "sts-2.1.2"

    def __init__(self, folder: Path, parameters: Parameters) -> None:
        self._build = find_build(folder, parameters)
        super().__init__(parameters)
        self._lock = threading.Lock()

    def p_values(self, sequences: Sequence[bytes]) -> PValues:
        try:
            theirs = self._run(sequences)
        except _ExcursionsMissingError:
            theirs = np.concatenate([self._run([sequence]) for sequence in sequences])
        ours = super().p_values(sequences)
        # 0.000000 stands for "not applicable" as well as for anything small; ours says which.
        theirs = np.where(theirs == 0, np.minimum(ours, _LARGEST_PRINTED_AS_ZERO), theirs)
        with self._lock:
            self.agreement.add(theirs, ours)
        return theirs

    def _run(self, sequences: Sequence[bytes]) -> PValues:
        bits = self.parameters.bits
        with tempfile.TemporaryDirectory(prefix="aeslab-assess-") as name:
            folder = Path(name)
            (folder / "templates").symlink_to(self._build / "templates")
            for test in TESTS:
                (folder / _RESULTS / test).mkdir(parents=True)
            whole_words = (each.ljust(4 * math.ceil(bits / 32), b"\0") for each in sequences)
            with naming(folder / "input.bin"):
                (folder / "input.bin").write_bytes(b"".join(whole_words))
            command = Command((str(self._build / "assess"), str(bits)))
            answers = dialogue(self.parameters, len(sequences)).encode()
            done = capture(command, timeout=_TIMEOUT_SECONDS, stdin=answers, check=False, cwd=name)
            for path in folder.glob(f"{_RESULTS}/**/*.txt"):
                with naming(path), path.open("r+b") as file:
                    check_room(file)
            if done.returncode not in (0, 1):
                said = done.stdout + done.stderr
                raise AeslabError(describe_exit(command, done.returncode, said))
            if b"READ ERROR" in done.stdout:
                raise AeslabError("assess could not read all its input, so its results are made up")
            return read_results(folder / _RESULTS, self.parameters, len(sequences))


def dialogue(parameters: Parameters, sequences: int) -> str:
    """The answers for: a file, all tests, each changed parameter, the count and binary input."""
    # After the length, the parameters are in the order of the program's menu.
    pairs = zip(*map(msgspec.structs.astuple, (parameters, Parameters())), strict=True)
    changes = [
        f"{item}\n{value}"
        for item, (value, default) in enumerate(pairs)
        if item and value != default
    ]
    return "".join(f"{answer}\n" for answer in (0, "input.bin", 1, *changes, 0, sequences, 1))


def read_results(folder: Path, parameters: Parameters, sequences: int) -> PValues:
    if _read_text(folder / "freq.txt").count("BITSREAD") != sequences:
        raise AeslabError(f"assess did not read the {sequences:,} sequences that it was given")
    counts = TESTS | {"NonOverlappingTemplate": len(templates(parameters.non_overlapping))}
    if "Universal" in parameters.not_applicable():
        del counts["Universal"]
    values = np.full((sequences, len(ROWS)), np.nan)
    for test, count in counts.items():
        found = _read_numbers(folder / test / "results.txt", test)
        if test == "RandomExcursions" and found.size in range(0, sequences * count, count):
            if sequences > 1:
                raise _ExcursionsMissingError
            continue
        if found.size != sequences * count:
            raise AeslabError(
                f"assess wrote {found.size:,} p-values for {test}, not {sequences * count:,}"
            )
        values[:, columns_of(test)][:, :count] = found.reshape(sequences, count)
    return values


def _read_numbers(path: Path, test: str) -> PValues:
    try:
        numbers = np.array(_read_text(path).split(), dtype=np.float64)
    except ValueError:
        raise AeslabError(f"assess wrote something other than numbers for {test}") from None
    # The series for the cumulative sums is cut short, and may overshoot a little.
    leeway = 0.1 if test == "CumulativeSums" else 0
    if not np.all((numbers >= -leeway) & (numbers <= 1 + leeway)):
        raise AeslabError(f"assess wrote a value for {test} that is not a probability")
    return np.clip(numbers, 0, 1)


def _read_text(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except FileNotFoundError:
        raise AeslabError(f"assess did not write {path.parent.name}/{path.name}") from None
