"""python -m fuzz.explore TARGET CORPUS [FLAGS]; without arguments, lists the targets."""

import sys
import warnings
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["aeslab", "aeslab_runs"]):
    from fuzz.targets import TARGETS

if len(sys.argv) == 1:
    print(*TARGETS)
    sys.exit()

chosen, corpus = TARGETS[sys.argv.pop(1)], Path(sys.argv[1])
corpus.mkdir(parents=True, exist_ok=True)
for number, seed in enumerate(chosen.seeds):
    (corpus / f"seed{number}").write_bytes(seed)
# A warning would be a second line on the user's terminal.
warnings.simplefilter("error")
atheris.Setup(sys.argv, chosen.try_on)
atheris.Fuzz()
