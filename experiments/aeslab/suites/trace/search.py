"""Chooses the lengths and secrets at which one operation is traced, and collects its sites."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from aeslab.errors import AeslabError
from aeslab.suites.trace.inputs import ONES, ZEROS, Inputs, Operation, secret_name
from aeslab.suites.trace.settings import TraceSettings
from aeslab.tracing.differences import Kind, differences
from aeslab.tracing.recorder import Breakpoint, Call, ObstacleError, Request
from aeslab.tracing.runs import Run
from aeslab.tracing.tracer import Coverage, Place, Tracer

MIN_SECRETS = 4
_MAX_REPEATS = 6
_SHORT_STEPS = 1000
_SEVERAL_BLOCKS = 256


@dataclass(frozen=True)
class Site:
    """`size_bytes` is the first length at which it showed."""

    place: Place
    size_bytes: int
    crosses_lines: bool


@dataclass
class Search:
    """Each secret is compared with secret 0. Every choice follows from counts, never from time."""

    operation: Operation
    tracer: Tracer
    inputs: Inputs
    settings: TraceSettings
    check_in: Callable[[], None]
    thorough: bool
    """For a few subjects there is time for more lengths, secrets and breakpoints."""
    coverage: Coverage = field(default_factory=Coverage)
    sites: dict[tuple[Kind, int], Site] = field(default_factory=dict)
    obstacle: str = ""
    repeats: bool | None = None
    """Whether every secret that ran twice did the same twice."""
    traced: dict[int, Run] = field(default_factory=dict)
    """Secret 0's run at each length."""
    secrets: set[int] = field(default_factory=set)
    screened: int = 0
    steps: int = 0
    longest_bytes: int = 0
    has_failed: bool = False
    """The cipher crashed or hung, which `obstacle` describes."""
    _trying: str = ""

    def run(self, sizes: Sequence[int], longer_sizes: Sequence[int] = ()) -> None:
        try:
            for size in sizes:
                self._trace_fully(size)
            self._trace_longer(longer_sizes)
            self._screen([*sizes, *longer_sizes])
        except ObstacleError as error:
            self.obstacle = str(error)
        except AeslabError as error:
            self.obstacle, self.has_failed = f"{self._trying}: {error}", True
        if self.repeats is False:
            self.sites.clear()

    @property
    def _has_steps_to_spare(self) -> bool:
        return self.steps < self.settings.spare_steps

    def _trace_fully(self, size: int) -> None:
        self._repeat(0, size, self._reference(size))
        for secret in range(1, self.settings.secrets):
            if secret < MIN_SECRETS or self._has_steps_to_spare:
                self._compare(secret, size)

    def _trace_longer(self, sizes: Sequence[int]) -> None:
        """A loop's first turn may see only public data, so a thorough search goes one length on."""
        follows_new_code = True
        for size in sizes:
            longest = max(self.traced)
            steps = len(self.traced[longest]) * size / longest
            # Slow code that is known to leak would take long to show no more than further sites.
            if self.sites and steps > self.settings.spare_steps:
                return
            is_new = self._reaches_new_code(0, size, self._breakpoints())
            adds_turns = follows_new_code or size <= _SEVERAL_BLOCKS
            if is_new or (self.thorough and adds_turns and steps < self.settings.max_steps / 4):
                for secret in range(1, MIN_SECRETS) if self.thorough else (ZEROS,):
                    self._compare(secret, size)
            follows_new_code = is_new

    def _breakpoints(self) -> list[Breakpoint]:
        return self.tracer.breakpoints(self.coverage, on_branches=self.thorough)

    def _screen(self, sizes: Sequence[int]) -> None:
        """Many secrets run at full speed, to find one that takes a rare branch."""
        count = self.settings.screened_secrets * (4 if self.thorough else 1)
        first = self.settings.secrets
        tries = [(ONES, size) for size in sizes[1:]] if count else []
        tries += [(first + number, sizes[number % len(sizes)]) for number in range(count)]
        breakpoints = self._breakpoints()
        for secret, size in tries:
            if self.sites:
                return
            self.screened += secret != ONES
            if self._reaches_new_code(secret, size, breakpoints):
                self._compare(secret, size)
                breakpoints = self._breakpoints()

    def _reaches_new_code(self, secret: int, size: int, breakpoints: Sequence[Breakpoint]) -> bool:
        request = self._request(secret, size)
        return not self.tracer.recorder.run(request, breakpoints).returned

    def _compare(self, secret: int, size: int) -> None:
        reference, run = self._reference(size), self._trace(secret, size)
        if reference.equals(run):
            return
        if not any(site.size_bytes == size for site in self.sites.values()):
            self._confirm(secret, size, run)
        locate = partial(self.tracer.locate, reference)
        for kind, step, crosses_lines in differences(reference, run):
            key = kind, int(reference.pcs[step])
            site = self.sites.get(key) or Site(locate(step), size, crosses_lines)
            self.sites[key] = replace(site, crosses_lines=site.crosses_lines or crosses_lines)

    def _confirm(self, secret: int, size: int, run: Run) -> None:
        """Code that tosses a coin may agree with itself once, by chance."""
        self._repeat(secret, size, run)
        if size != min(self.traced):
            self._repeat(0, size, self.traced[size])
        for _ in range(_MAX_REPEATS):
            if self._has_steps_to_spare or len(run) < _SHORT_STEPS:
                self._repeat(0, size, self.traced[size])
                self._repeat(secret, size, run)

    def _repeat(self, secret: int, size: int, before: Run) -> None:
        again = self._trace(secret, size)
        self.repeats = before.equals(again)
        if not self.repeats:
            first = min(differences(before, again), key=lambda each: each.step)
            place = self.tracer.locate(before, first.step)
            raise ObstacleError(
                f"it differs from itself: with the same secret twice, the {first.kind} at"
                f" {place.object}+{place.offset} in {place.function} is not the same"
            )

    def _request(self, secret: int, size: int) -> Request:
        self.check_in()
        self.longest_bytes = max(size, self.longest_bytes)
        self._trying = f"with {secret_name(secret)}" + (f", on {size:,} bytes" if size else "")
        return self.inputs.request(self.operation, secret, size)

    def _reference(self, size: int) -> Run:
        if size not in self.traced:
            self.traced[size] = self._trace(0, size)
        return self.traced[size]

    def _trace(self, secret: int, size: int) -> Run:
        request = self._request(secret, size)
        run = self.tracer.trace(request, self.settings.max_steps)
        if request.call == Call.DECRYPT and run.authentic == (self.operation == "reject"):
            fault = "accepted a forgery" if run.authentic else "rejected its own message"
            raise ObstacleError(f"it {fault}, so another path was traced")
        self.coverage.add(run)
        self.secrets.add(secret)
        self.steps += len(run)
        return run
