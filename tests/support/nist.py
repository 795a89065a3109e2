"""The reference program's cases, and ways to put bytes through our tests."""

import csv
import hashlib
import io
import json
import subprocess

import numpy as np

from aeslab.batteries.nist import ROWS, Parameters, p_values
from aeslab.sources import Reader, good_control


def random_bytes(count, seed=1):
    with good_control(seed).open("test") as reader:
        return reader.read(count)


def p_values_of(data, sequences, **parameters):
    return p_values(Reader("data", io.BytesIO(data).read), sequences, Parameters(**parameters))


def golden_case(shared, name, folder):
    """The case's description, and its input, made in `folder`."""
    cases = json.loads((shared / "nist/golden/cases.json").read_text())
    case = next(each for each in cases if each["name"] == name)
    subprocess.run(["sh", "-c", case["recipe"]], cwd=folder, check=True)
    path = folder / "input.bin"
    assert hashlib.sha256(path.read_bytes()).hexdigest() == case["sha256"]
    return case, path


def read_p_values(path, sequences):
    values = np.full((sequences, len(ROWS)), np.nan)
    with path.open() as file:
        for line in csv.DictReader(file):
            column = ROWS.index((line["test"], int(line["subtest"])))
            values[int(line["sequence"]), column] = float(line["p_value"])
    return values
