"""`aeslab replay`: puts the witnesses of the structure suite through the cipher again."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from aeslab.errors import AeslabError, CrashError, ExitStatus, InputError
from aeslab.lab import Lab
from aeslab.machine.kinds import FASTEST
from aeslab.run.profile import load_profile, profile_from_json
from aeslab.suites.structure.replay import relation_holds, replay
from aeslab_report import load
from aeslab_report.stats.nist_stars import printable
from aeslab_report.stats.structure import is_biased
from aeslab_runs.structure import Witness

EXAMPLE = """\
aeslab replay my-run
aeslab replay my-run --profile mended.toml"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", type=Path, metavar="RUN", help="a run folder")
    parser.add_argument(
        "--profile",
        metavar="FILE",
        help="take the ciphers from this profile (default: the run's own, whose files it runs)",
    )


def run(arguments: argparse.Namespace) -> int:
    study = load(arguments.run)
    if "structure" not in study:
        raise InputError(f"{arguments.run} has no result of the structure suite")
    given = load_profile(arguments.profile) if arguments.profile else None
    found, holding = study.rows("structure", verdict="found").to_dict("records"), 0
    for row in found:
        stored = study.hosts[row["host"]].run.manifest.profile | {"cores": FASTEST}
        before = Witness.from_text(row["witness"])
        try:
            subject = Lab(given or profile_from_json(stored), 0).verified_subject(row["subject"])
            now = replay(subject, before)
        except AeslabError as error:
            raise error if isinstance(error, InputError) else CrashError(str(error)) from None
        holds = is_biased(now.tally, row["trials"]) if now.tally else relation_holds(now)
        holding += holds
        print(printable(f"{row['subject']}, {row['check']}: {row['evidence']}"))
        print(*_lines(now), f"  It {'holds' if holds else 'no longer holds'}.\n", sep="\n")
    print(f"{holding} of {len(found)} witnesses hold." if found else "The run found no flaw.")
    return ExitStatus.FAILED if holding else ExitStatus.DONE


def _lines(witness: Witness) -> Iterator[str]:
    if tally := witness.tally:
        yield f"  keys        {tally.keys:,} pieces of SHAKE-256({tally.seed!r})"
        yield f"  counted     byte[{tally.position}] & {tally.mask:#04x} == {tally.value:#04x}"
        yield f"  count       {tally.count:,}"
    for call in witness.calls:
        cells = {"key": call.key, "IV": call.iv, "plaintext": call.plaintext}
        cells["ciphertext" if witness.mask else "decrypted"] = call.output
        yield from (f"  {name:12}{value}" for name, value in cells.items() if value)
    if witness.mask:
        yield f"  in the bits {witness.mask}"
        yield f"  they XOR to {witness.xor}"
