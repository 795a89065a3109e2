"""One request, run on several hosts side by side."""

import json
import re
import secrets
import shlex
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Self

import msgspec

from aeslab.errors import AeslabError, InputError
from aeslab.hosts.address import Address, parse_address
from aeslab.hosts.archives import pack_sources
from aeslab.hosts.display import FleetDisplay
from aeslab.hosts.link import Link, LinkLostError
from aeslab.machine.processes import thread_pool
from aeslab.run.experiment import Request
from aeslab.run.resume import check_same_plan
from aeslab_runs import RunWriter, write_atomically
from aeslab_runs.futures import in_order
from aeslab_runs.reader import read_typed
from aeslab_runs.schema import HOSTS_FILE

MAX_HOSTS = 64
_RECONNECT_PAUSES_SECONDS = (2, 5)
_Hex = Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]+\Z")]


class Order(msgspec.Struct, frozen=True):
    """hosts.json. The last two become folder names on the hosts."""

    hosts: list[str]
    request: Request
    run_id: _Hex
    sources_digest: _Hex


@dataclass(frozen=True)
class Fleet:
    folder: Path
    order: Order

    @classmethod
    def begin(cls, writer: RunWriter, addresses: Sequence[Address], request: Request) -> Self:
        if len(addresses) > MAX_HOSTS or len(set(addresses)) < len(addresses):
            raise InputError(f"--host takes up to {MAX_HOSTS} hosts, each of them once")
        writer.check_unused()
        writer.claim([HOSTS_FILE])
        writer.check_unused()
        order = Order([*map(str, addresses)], request, secrets.token_hex(6), pack_sources()[0])
        text = json.dumps(msgspec.to_builtins(order), indent=1)
        write_atomically(writer.path / HOSTS_FILE, text.encode())
        return cls(writer.path, order)

    @classmethod
    def reopen(cls, writer: RunWriter, addresses: Sequence[Address] | None) -> Self:
        writer.claim([HOSTS_FILE])
        order = read_typed(Order, writer.path / HOSTS_FILE)
        if addresses:
            check_same_plan({"hosts": order.hosts}, {"hosts": [*map(str, addresses)]})
        return cls(writer.path, order)

    def run(self, jobs: int | None) -> bool:
        """Whether every host finished. One that fails is named, and the others go on."""
        digest, sources = pack_sources()
        # If aeslab has changed since the run began, each host keeps the version that it was given.
        offered = sources if digest == self.order.sources_digest else None
        addresses = [*map(parse_address, self.order.hosts)]
        count = len(addresses)
        with FleetDisplay(self.order.hosts) as display, thread_pool(count) as pool:
            run_on_host = partial(self._run_on_host, sources=offered, jobs=jobs, display=display)
            outcomes = list(in_order(pool, run_on_host, enumerate(addresses, 1), ahead=count))
        return all(outcomes)

    def _run_on_host(
        self,
        host: tuple[int, Address],
        sources: bytes | None,
        jobs: int | None,
        display: FleetDisplay,
    ) -> bool:
        number, address = host
        order, name = self.order, str(address)
        folder = self.folder / f"{number:02}-{re.sub(r'[^A-Za-z0-9]+', '-', address.name)[:60]}"
        link = Link(address, order.sources_digest, order.run_id, folder)
        label = order.request.label
        if label and len(order.hosts) > 1:
            label = f"{label} {number}"
        try:
            if sources:
                display.update(name, "setting up")
                link.set_up(sources)
            self._follow(link, replace(order.request, label=label), jobs, display)
        except (AeslabError, OSError) as error:
            display.update(name, f"failed: {error}")
            return False
        display.update(name, "collected")
        return True

    def _follow(
        self, link: Link, request: Request, jobs: int | None, display: FleetDisplay
    ) -> None:
        name = str(link.address)
        for pause in (*_RECONNECT_PAUSES_SECONDS, None):
            try:
                for line in link.follow(request, jobs):
                    display.update(name, line)
                link.collect()
                return
            except LinkLostError as error:
                if pause is None:
                    again = shlex.join(["aeslab", "run", "--resume", "--out", str(self.folder)])
                    raise AeslabError(f"{error}. Its run goes on: `{again}` collects it") from error
                display.update(name, "connection lost; trying again")
                time.sleep(pause)
