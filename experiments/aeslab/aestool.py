"""What `aestool` says about itself."""

import functools
import json
import os
import shlex
from typing import Any

from aeslab.errors import InputError
from aeslab.native import native_file
from aeslab.processes import Command, capture


def aestool(*arguments: object) -> Command:
    return Command(stand_in() or (str(native_file("aestool")),)).with_arguments(*arguments)


def stand_in() -> tuple[str, ...]:
    """An emulator and an aestool built for another CPU, if the user has named them."""
    try:
        return tuple(shlex.split(os.environ.get("AESLAB_EMULATED_AESTOOL", "")))
    except ValueError as error:
        raise InputError(f"AESLAB_EMULATED_AESTOOL: {error}") from error


@functools.cache
def aestool_info() -> dict[str, Any]:
    info: dict[str, Any] = json.loads(capture(aestool("info", "--json"), timeout=60).stdout)
    return info


def hardware_backends() -> list[str]:
    """Those that this CPU can run, narrowest first."""
    backends = aestool_info()["backends"]
    return [each["name"] for each in backends if each["available"] and each["name"] != "table"]
