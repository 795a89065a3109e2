"""aestool and openssl, as the tests of aestool's command line run them."""

import csv
import json
import subprocess

import pytest


class Tool:
    def __init__(self, path):
        self.path = path

    def command(self, *arguments):
        return [str(self.path), *map(str, arguments)]

    def run(self, *arguments, data=b"", **options):
        if "stdin" not in options:
            options["input"] = data
        options.setdefault("stdout", subprocess.PIPE)
        return subprocess.run(self.command(*arguments), stderr=subprocess.PIPE, **options)

    def output(self, *arguments, **options):
        done = self.run(*arguments, **options)
        assert (done.returncode, done.stderr) == (0, b"")
        return done.stdout

    def rows(self, *arguments):
        return list(csv.DictReader(self.output(*arguments).decode().splitlines()))

    def refusal(self, *arguments, status=2, **options):
        """The one line with which bad input is refused."""
        done = self.run(*arguments, **options)
        assert done.returncode == status, done.stderr
        assert not done.stdout
        assert len(done.stderr.splitlines()) == 1, done.stderr
        return done.stderr.decode()


@pytest.fixture(scope="session")
def tool(aestool):
    return Tool(aestool)


@pytest.fixture(scope="session")
def info(tool):
    return json.loads(tool.output("info", "--json"))


@pytest.fixture(scope="session")
def backends(info):
    return [backend["name"] for backend in info["backends"] if backend["available"]]


@pytest.fixture(scope="session")
def openssl(require_tool):
    program = require_tool("openssl")

    def enc(mode, key, iv, data, *options):
        command = [program, "enc", f"-aes-{len(key) * 4}-{mode}", "-K", key, *options]
        command += [] if mode == "ecb" else ["-iv", iv]
        return subprocess.run(command, input=data, capture_output=True, check=True).stdout

    return enc
