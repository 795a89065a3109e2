"""The probe, as its tests run it."""

import json
import subprocess

import pytest


class Probe:
    def __init__(self, path):
        self.path = path

    def run(self, *words, data=b""):
        command = [self.path, *map(str, words)]
        return subprocess.run(command, input=data, capture_output=True)

    def output(self, *words, data=b""):
        done = self.run(*words, data=data)
        assert (done.returncode, done.stderr) == (0, b"")
        return done.stdout

    def json(self, *words):
        return json.loads(self.output(*words))

    def refusal(self, *words, status=2, data=b""):
        done = self.run(*words, data=data)
        assert done.returncode == status, done.stderr
        (line,) = done.stderr.decode().splitlines()
        assert line.startswith("probe: ")
        return line


@pytest.fixture(scope="session")
def probe(aestool):
    return Probe(aestool.with_name("probe"))
