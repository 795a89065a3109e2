"""One request, run on several hosts side by side."""

import json
import re
import secrets
import shlex
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

from aeslab.errors import AeslabError, InputError
from aeslab.experiment import Request
from aeslab.hosts.address import Address, parse_address
from aeslab.hosts.archives import pack_sources
from aeslab.hosts.display import FleetDisplay
from aeslab.hosts.link import Link, LinkLostError
from aeslab.processes import thread_pool
from aeslab.resume import check_same_plan
from aeslab_runs import RunWriter, write_atomically
from aeslab_runs.futures import in_order
from aeslab_runs.schema import HOSTS_FILE

MAX_HOSTS = 64
_RECONNECT_PAUSES_SECONDS = (2, 5)


@dataclass(frozen=True)
class Fleet:
    folder: Path
    addresses: Sequence[Address]
    request: Request
    run_id: str
    sources_digest: str

    @classmethod
    def begin(cls, writer: RunWriter, addresses: Sequence[Address], request: Request) -> Self:
        if len(addresses) > MAX_HOSTS or len(set(addresses)) < len(addresses):
            raise InputError(f"--host takes up to {MAX_HOSTS} hosts, each of them once")
        writer.check_unused()
        writer.claim([HOSTS_FILE])
        writer.check_unused()
        fleet = cls(writer.path, addresses, request, secrets.token_hex(6), pack_sources()[0])
        stored = {
            "hosts": list(map(str, addresses)),
            "request": asdict(request),
            "run_id": fleet.run_id,
            "sources_digest": fleet.sources_digest,
        }
        write_atomically(writer.path / HOSTS_FILE, json.dumps(stored, indent=1).encode())
        return fleet

    @classmethod
    def reopen(cls, writer: RunWriter, addresses: Sequence[Address] | None) -> Self:
        writer.claim([HOSTS_FILE])
        file = writer.path / HOSTS_FILE
        try:
            stored = json.loads(file.read_bytes())
            hosts = [parse_address(text) for text in stored["hosts"]]
            names = [bytes.fromhex(stored[key]).hex() for key in ("run_id", "sources_digest")]
            fleet = cls(writer.path, hosts, Request(**stored["request"]), *names)
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{file} is damaged: {error}") from error
        if addresses:
            check_same_plan({"hosts": stored["hosts"]}, {"hosts": list(map(str, addresses))})
        return fleet

    def run(self, jobs: int | None) -> bool:
        """Whether every host finished. One that fails is named, and the others go on."""
        digest, sources = pack_sources()
        # If aeslab has changed since the run began, each host keeps the version that it was given.
        offered = sources if digest == self.sources_digest else None
        count = len(self.addresses)
        with FleetDisplay(list(map(str, self.addresses))) as display, thread_pool(count) as pool:
            attend = partial(self._attend, sources=offered, jobs=jobs, display=display)
            outcomes = list(in_order(pool, attend, range(count), ahead=count))
        return all(outcomes)

    def _attend(
        self, index: int, sources: bytes | None, jobs: int | None, display: FleetDisplay
    ) -> bool:
        address = self.addresses[index]
        name = str(address)
        folder = self.folder / f"{index + 1:02}-{re.sub(r'[^A-Za-z0-9]+', '-', address.name)[:60]}"
        link = Link(address, self.sources_digest, self.run_id, folder)
        label = self.request.label
        if label and len(self.addresses) > 1:
            label = f"{label} {index + 1}"
        try:
            if sources:
                display.update(name, "setting up")
                link.set_up(sources)
            self._follow(link, replace(self.request, label=label), jobs, display)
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
