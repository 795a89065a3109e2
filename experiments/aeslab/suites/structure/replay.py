"""Puts a witness through a subject again."""

import functools
import operator

import msgspec
import numpy as np

from aeslab.errors import InputError
from aeslab.subjects import Subject
from aeslab.suites.structure import bias
from aeslab.suites.structure.checks import outputs_of
from aeslab_runs.structure import Witness


def replay(subject: Subject, witness: Witness) -> Witness:
    """The same inputs, with what the subject makes of them now."""
    if tally := witness.tally:
        counts = bias.count_values(subject, tally.seed, tally.keys, tally.message_bytes)
        count = bias.matching(counts, tally.position, tally.mask, tally.value)
        return Witness(tally=msgspec.structs.replace(tally, count=count))
    columns = zip(*((call.key, call.iv, call.plaintext) for call in witness.calls), strict=True)
    inputs = [np.array([bytearray.fromhex(cell) for cell in each], np.uint8) for each in columns]
    if [each.shape[1] for each in inputs[:2]] != [
        subject.cipher.key_bytes,
        subject.cipher.iv_bytes,
    ]:
        raise InputError(f"{subject.name} no longer takes a key and an IV of the witness's sizes")
    outputs = outputs_of(subject, inputs) if witness.mask else subject.decrypted(*inputs)
    calls = (
        msgspec.structs.replace(call, output=bytes(output)[: len(call.output) // 2].hex())
        for call, output in zip(witness.calls, outputs, strict=True)
    )
    return msgspec.structs.replace(witness, calls=tuple(calls))


def relation_holds(witness: Witness) -> bool:
    """For a witness with calls."""
    if not witness.mask:
        return witness.calls[0].output != witness.calls[0].plaintext
    xor = functools.reduce(operator.xor, (int(call.output, 16) for call in witness.calls))
    return xor & int(witness.mask, 16) == int(witness.xor, 16)
