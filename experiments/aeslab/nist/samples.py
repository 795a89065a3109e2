"""The samples that a verdict rests on, chosen alike by the suite and the command."""

from pathlib import Path

import msgspec

from aeslab.lab import Lab
from aeslab.nist.assess import AssessEngine
from aeslab.nist.battery import Engine, native_engine
from aeslab.nist.parameters import Parameters
from aeslab.sources import Source, bad_control, good_control

FIRST, RETEST = "first", "retest"
CONTROL_SEQUENCES = 2
# Controls check the battery, not luck: with a fixed seed, a file always gets the same verdict.
_CONTROL_SEED = 0
# ECB of the message repeats every 5,760 bits, and a sequence must hold that many times over.
_LEAST_CONTROL_BITS = 100_000


def create_engine(parameters: Parameters, assess: Path | None) -> Engine:
    return native_engine(parameters) if assess is None else AssessEngine(assess, parameters)


def controls(lab: Lab) -> dict[str, Source]:
    """The sources by role."""
    return {
        "good control": good_control(_CONTROL_SEED),
        "bad control": bad_control(lab, _CONTROL_SEED),
    }


def control_parameters(parameters: Parameters) -> Parameters:
    return msgspec.structs.replace(parameters, bits=max(parameters.bits, _LEAST_CONTROL_BITS))
