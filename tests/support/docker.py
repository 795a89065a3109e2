"""Drives Docker and the project's container scripts."""

import os
import subprocess
import time

from support import ROOT

IMAGE = "aeslab-test"


def docker(*words, **options):
    done = subprocess.run(["docker", *map(str, words)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def has_image(*names):
    return any(docker("image", "ls", "--quiet", name) for name in names)


def script(name, *words, image=IMAGE, root=ROOT):
    done = subprocess.run(
        ["sh", root / "scripts" / name, *words],
        env={**os.environ, "AESLAB_IMAGE": image},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr


def wait_until(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.1)
