"""What `aestool` says about itself."""

import functools
import json
from typing import Any

from aeslab.native import native_file
from aeslab.processes import Command, capture


def aestool(*arguments: object) -> Command:
    return Command((str(native_file("aestool")),)).with_arguments(*arguments)


@functools.cache
def aestool_info() -> dict[str, Any]:
    info: dict[str, Any] = json.loads(capture(aestool("info", "--json"), timeout=60).stdout)
    return info


def hardware_backends() -> list[str]:
    """Those that this CPU can run, narrowest first."""
    backends = aestool_info()["backends"]
    return [each["name"] for each in backends if each["available"] and each["name"] != "table"]
