"""Every number in the abstract and the conclusion, worked out again from the CSV files alone."""

import csv
import json
import re

import pytest

from aeslab_report import load
from aeslab_report.build import make_report
from support import ROOT, STORED_RUN
from support.packets import packets_run
from support.timings import OPENSSL, OPENSSL_TABLE, metered_run

pytestmark = pytest.mark.usefixtures("text_only")

# Digits within a name, such as AES-256-GCM or x86, are no number.
NUMBER = r"(?<![\w.,-])\d[\d,]*(?:\.\d+)?(?![\w-])"
N, RANGE = f"({NUMBER})", f"({NUMBER}(?: to {NUMBER})?)"
UNITS = {"ns": 1, "µs": 1e3, "ms": 1e6}
JOBS = {"network packets": "packets", "bulk data": "bulk", "disks": "disk"}


class Checker:
    """Each method checks the numbers of one kind of sentence, which is its docstring."""

    def __init__(self, files):
        self.files = files
        self.hosts = json.loads(files["summary.json"])["hosts"]
        self.real = [host["host"] for host in self.hosts if not host["emulated"]]

    def rows(self, table, **wanted):
        rows = csv.DictReader(self.files.get(f"tables/{table}.csv", b"").decode().splitlines())
        return [row for row in rows if all(row[k] == str(v) for k, v in wanted.items())]

    def column(self, table, name, **wanted):
        return [float(row[name]) for row in self.rows(table, **wanted)]

    def named_in(self, sentence):
        opening = sentence.partition(", we ")[0].partition(", ship ")[0]
        return [host for host in self.real if host in opening] or self.real

    def check_hosts(self, _, count):
        """on {N} computers"""
        shows(count, [len(self.hosts)])

    def check_libraries(self, _, count):
        """AES in {N} libraries"""
        subjects = (row["subject"] for name in ("packets", "leaks") for row in self.rows(name))
        ours = {"table", "aesni", "vaes256", "vaes512", "armv8"}
        shows(count, [len({subject.partition("@")[2] for subject in subjects} - ours)])

    def check_advice(self, before, job, gain):
        """The choice for ([a-z ]+) is on average {RANGE} times as fast"""
        uses = self.rows("choice", advice="use", job=JOBS[job])
        shows(gain, [float(row["gain"]) for row in uses if row["host"] in self.named_in(before)])

    def check_cost(self, before, job, size, time, unit):
        """The choice for ([a-z ]+) encrypts {N} bytes in {N} (ns|µs|ms)"""
        (host,) = self.named_in(before)
        (use,) = self.rows("choice", host=host, advice="use", job=JOBS[job])
        own = self.rows("packets", host=host, subject=use["subject"], job=JOBS[job])
        encrypting = (row for row in own if row["direction"] == "encrypt")
        longest = max(encrypting, key=lambda row: int(row["size_bytes"]))
        shows(size, [int(longest["size_bytes"])])
        shows(time, [float(longest["ns_per_message"]) / UNITS[unit]])

    def speed_ups(self, code, size):
        """From the two speeds, and not from the table of ratios."""
        pair = (OPENSSL, OPENSSL_TABLE)
        if code != "OpenSSL":
            pair = ("aes-256-cbc@aesni", "aes-256-cbc@table")
        work = {"direction": "encrypt", "threads": 1, "size_bytes": size.replace(",", "")}
        fast, slow = (self.column("speed", "mb_per_s", subject=name, **work) for name in pair)
        return [over / under for over, under in zip(fast, slow, strict=True)]

    def check_gain(self, _, code, ratio, size):
        """make (OpenSSL|aeslab’s own code) encrypt {RANGE} times [^.]* messages of {N} bytes"""
        shows(ratio, self.speed_ups(code, size))

    def check_loss(self, _, code, ratio, size):
        """(OpenSSL|aeslab’s own code) takes {RANGE} times as long to encrypt [a-z ]* {N} bytes"""
        shows(ratio, self.speed_ups(code, size))

    def check_peak(self, _, published, host, peak):
        """published speed-up of {N} times .* peak in encryption(?: on (.*))? is {N} times"""
        (row,) = self.rows("claims", host=host or self.real[0], claim=BEST)
        shows(published, [float(row["published"])])
        sizes = {each["size_bytes"] for each in self.rows("speed", subject=OPENSSL_TABLE)}
        at = self.real.index(row["host"])
        shows(peak, [max(self.speed_ups("OpenSSL", size)[at] for size in sizes)])

    def check_saving(self, _, saving):
        """meter shows that AES instructions save {RANGE}% of the energy that OpenSSL"""
        fast, slow = (
            self.column("energy", "net_j_per_gb", subject=name) for name in (OPENSSL, OPENSSL_TABLE)
        )
        shows(saving, [100 * (1 - own / base) for own, base in zip(fast, slow, strict=True)])

    def check_estimate(self, _, low, high):
        """estimate that AES instructions save {N} to {N}%"""
        row = self.rows("gain_energy")[0]
        ends = [100 - float(row[f"net_saving_percent_{end}"]) for end in ("low", "high")]
        most, least = 100 - float(low), 100 - float(high)
        # What is left is rounded outwards, to one digit.
        assert ends[0] <= most < 2 * ends[0]
        assert ends[1] / 2 < least <= ends[1]

    def of_both(self, table, column, size):
        work = {"subject": OPENSSL, "size_bytes": size.replace(",", "")}
        return [self.column(table, column, host=host, **work)[0] for host in ("laptop", "pi")]

    def check_cores(self, _, size, core, cycle):
        """Encrypting {N} bytes [^.]* is {N} times as fast as one of .*?does {N} times"""
        x86, arm = self.of_both("speed", "mb_per_s", size)
        shows(core, [arm / x86])
        x86, arm = self.of_both("speed", "cycles_per_byte", size)
        shows(cycle, [x86 / arm])

    def check_joules(self, _, size, ratio):
        """Encrypting {N} bytes [^.]* for each joule on [^.]* is {N} times"""
        x86, arm = self.of_both("energy", "net_j_per_gb", size)
        shows(ratio, [x86 / arm])

    def check(self, text):
        """Returns the kinds of sentence that it found. No number may be left over."""
        kinds, unread = set(), text
        for name in (each for each in dir(self) if each.startswith("check_")):
            method = getattr(self, name)
            for found in re.finditer(method.__doc__.format(N=N, RANGE=RANGE), text):
                method(text[: found.start()].rstrip(". ").rpartition(". ")[2], *found.groups())
                kinds.add(name.removeprefix("check_"))
                for start, end in (found.span(n + 1) for n, g in enumerate(found.groups()) if g):
                    unread = unread[:start] + "#" * (end - start) + unread[end:]
        assert re.findall(NUMBER, unread) == [], unread
        return kinds


BEST = "Best speed-up from AES instructions"


def shows(printed, values):
    """The least and the greatest, each to its last printed digit."""
    ends = printed.replace(",", "").split(" to ")
    for text, value in ((ends[0], min(values)), (ends[-1], max(values))):
        assert float(text) == round(value, len(text.partition(".")[2])), (printed, values)


def checked(*runs):
    files = make_report(load(*runs)).files
    summary = json.loads(files["summary.json"])
    return Checker(files).check(f"{summary['abstract']} {summary['conclusion']}")


def test_the_example():
    kinds = checked(*(ROOT / "reports/example" / name for name in ("run", "board")))
    assert kinds == {"hosts", "libraries", "advice", "cost", "gain", "loss", "estimate", "peak"}


def test_a_stored_version_1_run():
    assert checked(STORED_RUN) == {"gain", "loss"}


def test_x86_and_arm_with_meters(tmp_path):
    x86 = {OPENSSL: {256: 900, 1024: 930}, OPENSSL_TABLE: {256: 70, 1024: 160}}
    arm = {OPENSSL: {256: 310, 1024: 325}, OPENSSL_TABLE: {256: 33, 1024: 34}}
    laptop = metered_run(tmp_path / "a", x86, label="laptop", watts=9)
    pi = metered_run(tmp_path / "b", arm, label="pi", hertz=1.4e9, architecture="aarch64")
    assert checked(laptop, pi) == {"hosts", "gain", "loss", "saving", "peak", "cores", "joules"}


def test_hosts_with_different_advice(tmp_path):
    names = [f"aes-256-gcm@{name}" for name in ("openssl", "nettle", "libsodium")]
    times = {"desk": (3100, 1234, 2000), "rack": (300, 200, 107)}
    runs = (
        packets_run(tmp_path / host, dict(zip(names, own, strict=True)), label=host)
        for host, own in times.items()
    )
    assert checked(*runs) == {"hosts", "libraries", "advice", "cost"}


@pytest.mark.parametrize("text", ["We used 3 things.", "We studied it on 2 computers."])
def test_a_number_without_a_source_or_a_wrong_one_is_caught(text):
    with pytest.raises(AssertionError):
        Checker({"summary.json": '{"hosts": [{"host": "a", "emulated": false}]}'}).check(text)
