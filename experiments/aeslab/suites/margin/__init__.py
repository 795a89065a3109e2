"""A block cipher with fewer rounds, on structured inputs, through both batteries and avalanche."""

from typing import Any

from aeslab.batteries import nist
from aeslab.batteries.dieharder.observations import ROW_COLUMNS, row_cells
from aeslab.batteries.dieharder.program import find_dieharder
from aeslab.batteries.dieharder.running import run_seeded
from aeslab.errors import UnavailableError
from aeslab.lab import Lab
from aeslab.sources import SubjectSource
from aeslab.subjects import Subject, builtin
from aeslab.suites.base import Readiness, Running, Suite
from aeslab.suites.bits import STRICT_COLUMNS, count_flips
from aeslab.suites.bits import changed_bits as changed_bits
from aeslab.suites.margin import diagonals
from aeslab.suites.margin.planning import is_aes, plan, shards_of
from aeslab.suites.margin.settings import MarginSettings as MarginSettings
from aeslab_runs import Table
from aeslab_runs.nist import EXTREMES_COLUMNS, extremes_by_test
from aeslab_runs.schema import CellType

_CIPHER: dict[str, CellType] = {"subject": str, "rounds": int, "full_rounds": int}
_POINT: dict[str, CellType] = {**_CIPHER, "input": str, "repeat": int}
DIEHARDER = Table("margin_dieharder", {**_POINT, **ROW_COLUMNS})
NIST = Table("margin_nist", {**_POINT, "bits": int, **EXTREMES_COLUMNS})
AVALANCHE = Table("margin_avalanche", {**_CIPHER, **STRICT_COLUMNS})
DIAGONALS = Table("margin_diagonals", {**_CIPHER, "blocks": int, "agreeing_pairs": int})


def check(lab: Lab, settings: MarginSettings) -> Readiness:
    try:
        program = find_dieharder()
    except UnavailableError as error:
        return Readiness(True, f"NIST and avalanche only: {error.reason}", error.remedy)
    return Readiness(True, "both batteries and avalanche", tools={"dieharder": program.version})


def run(running: Running[MarginSettings]) -> None:
    params, settings = running.task.params, running.settings
    cipher, rounds = params["cipher"], params["rounds"]
    name = f"{cipher}-ecb@auto" if is_aes(cipher) else cipher
    subject = running.subject(f"{name}/rounds={rounds}")
    full = subject.full_rounds or builtin.full_rounds(subject.cipher.key_bytes)
    cells = {"subject": cipher, "rounds": rounds, "full_rounds": full}
    if "input" in params:
        _run_batteries(running, subject, cells | {key: params[key] for key in ("input", "repeat")})
    elif running.task.name.endswith("/diagonals"):
        # One round more is the control, in which the property is gone.
        for count in (rounds, rounds + 1):
            reduced = running.subject(f"{name}/rounds={count}")
            pairs = diagonals.agreeing_pairs(reduced, running.generator(count))
            cells |= {"rounds": count, "blocks": diagonals.BLOCKS, "agreeing_pairs": pairs}
            running.output.add(DIAGONALS, **cells)
    else:
        trials = params.get("trials", settings.avalanche_trials)
        counts = count_flips(subject, "block", trials, running.generator(), running.progress)
        running.output.add(AVALANCHE, **cells, **counts)


def _run_batteries(
    running: Running[MarginSettings], subject: Subject, cells: dict[str, Any]
) -> None:
    params, parameters = running.task.params, nist.Parameters()
    source = SubjectSource(subject, params["input"], running.lab.seed)
    sequences = params.get("sequences", running.settings.nist_sequences)
    with source.open(running.task.id, "nist") as reader:
        values = nist.p_values(reader, sequences, parameters)
    for extremes in extremes_by_test(nist.tally(values, parameters)):
        running.output.add(NIST, **cells, bits=parameters.bits, **extremes._asdict())
    shards = shards_of(running.settings) if params["dieharder"] else []
    if (fitted := params.get("psamples")) is not None:
        shards = [each.with_psamples(fitted[each.key]) for each in shards if each.key in fitted]
    for done, shard in enumerate(shards, start=1):
        running.progress(done / (len(shards) + 1))
        result = run_seeded(find_dieharder(), shard, source, (running.task.id, shard.key))
        for row in row_cells(shard, result):
            running.output.add(DIEHARDER, **cells, **row)


SUITE = Suite("margin", MarginSettings, check, plan, run, tests_ciphertext=True)
