"""Real code: Debian 12's libraries and our back ends, and what Valgrind says of the same."""

import re
import subprocess
from pathlib import Path

import pytest

from aeslab.lab import Lab
from aeslab.run.planner import plan_run
from aeslab.run.profile import load_profile
from aeslab_report.build import make_report
from support import ROOT, hardware_backends, missing
from support.traces import require_ptrace, traced, verdicts

pytestmark = pytest.mark.usefixtures("with_aes_instructions")

# Sites in key set-up and in a message, as an independent prototype counted them on whole blocks.
# wolfSSL has 15 more for associated data and tails.
DEBIAN_12 = {
    "openssl": (0, 0),
    "libgcrypt": (0, 0),
    "libsodium": (0, 0),
    "mbedtls": (0, 0),
    "nettle": (8, 0),
    "wolfssl": (232, 248 + 15),
    "openssl-simd": (24, 111),
}


@pytest.fixture
def with_aes_instructions():
    if not hardware_backends():
        pytest.skip("this CPU has no AES instructions")


@pytest.fixture
def on_debian_12():
    if "aesni" not in hardware_backends():
        pytest.skip("the libraries run other code on this CPU")
    if "bookworm" not in Path("/etc/os-release").read_text():
        missing("these are the libraries of Debian 12")


def test_our_table_code_leaks_and_the_hardware_back_ends_do_not(tmp_path):
    hardware = [f"aes-256-gcm@{name}" for name in hardware_backends()]
    study = traced(tmp_path, ["aes-128-cbc@table", *hardware], trace={"longer_sizes": [255]})
    assert set(verdicts(study, "aes-128-cbc@table").values()) == {"leak"}
    assert set(study["trace_sites"]["subject"]) == {"aes-128-cbc@table"}
    assert set(study["trace_sites"]["kind"]) == {"address"}
    rows = study.rows("trace", operation="decrypt").set_index("subject")
    assert (rows.loc[hardware, "verdict"] == "no-evidence").all()
    assert (rows["aes_instructions"] > 0).tolist() == [False, *[True] * len(hardware)]


@pytest.mark.parametrize("profile", ["quick", "libraries"])
def test_whatever_may_be_advised_is_traced_and_every_library_is_timed(profile):
    require_ptrace()
    tasks = plan_run(Lab(load_profile(profile), 1), ["packets", "trace", "leakage"]).tasks
    raced = {name for task in tasks if task.suite == "packets" for name in task.params["sizes"]}
    trace, leakage = (
        {task.params["subject"] for task in tasks if task.suite == suite}
        for suite in ("trace", "leakage")
    )
    assert {name for name in raced if not name.endswith("@kernel")} <= trace
    assert {name for name in raced if name.startswith("aes-256-gcm@")} <= leakage


@pytest.mark.slow
def test_the_libraries_of_debian_12(tmp_path, on_debian_12, monkeypatch):
    study = traced(tmp_path, [f"aes-256-gcm@{name}" for name in DEBIAN_12])
    for name, (in_key_setup, in_a_message) in DEBIAN_12.items():
        rows = study.rows("trace", subject=f"aes-256-gcm@{name}").set_index("operation")
        assert rows["secret_addresses"].tolist() == [in_key_setup, *[in_a_message] * 3], name
        assert not rows["secret_branches"].any() and "inconclusive" not in set(rows["verdict"]), (
            name
        )
    found = {each.subject.partition("@")[2]: each.verdict for each in study.findings}
    assert (found["nettle"], found["wolfssl"]) == ("leak in key set-up", "leak")
    monkeypatch.setattr("aeslab_report.build.render_pdfs", lambda *_, meanwhile: meanwhile())
    assert "_nettle_aes_set_key" in make_report(study).files["report.html"].decode()
    assert study.problems == []


@pytest.fixture(scope="module")
def memcheck(require_tool, tmp_path_factory):
    """Gives the instructions that Valgrind reports, as offsets within their pages."""
    valgrind, program = require_tool("valgrind"), tmp_path_factory.mktemp("valgrind") / "memcheck"
    build = ROOT / "experiments/native/build/ciphers"
    folders = ("include", "src", "common", "engines", "harness", "cli")
    command = ["cc", "-D_GNU_SOURCE", *(f"-I{ROOT}/ciphers/{each}" for each in folders)]
    command += [ROOT / "tests/support/memcheck.c", build / "shared.a", build / "libaeslab.a"]
    subprocess.run([*command, "-pthread", "-ldl", "-o", program], check=True)

    def run(subject, operation):
        probe = subject.keyless_engine.command("check", "--operation", operation)
        words = [valgrind, "-q", "--num-callers=1", "--error-limit=no", program, *probe.argv[1:]]
        done = subprocess.run(words, env=probe.environment(), capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return {int(each, 16) % 4096 for each in re.findall(r" at (0x\w+):", done.stderr)}

    return run


@pytest.mark.slow
@pytest.mark.xdist_group("valgrind")
@pytest.mark.parametrize(
    "name",
    [
        *(f"aes-256-gcm@{library}" for library in (*DEBIAN_12, "table", "aesni")),
        "aes-128-cbc@nettle",
        "aes-128-xts@wolfssl",
        "chacha20-poly1305@wolfssl",
    ],
)
def test_valgrind_agrees(tmp_path, memcheck, on_debian_12, name):
    """It would also report the branch on a tag's result, and it loses a secret in a lookup."""
    study = traced(tmp_path, [name], trace={"sizes": [272], "longer_sizes": []})
    subject = Lab(load_profile("quick"), 1).subject(name)
    for operation in ("key-setup", "encrypt", "decrypt")[: 2 if subject.cipher.tag_bytes else 3]:
        theirs = memcheck(subject, operation)
        assert verdicts(study)[operation] == ("leak" if theirs else "no-evidence"), operation
        if theirs and not subject.is_builtin:  # Ours is linked anew, at other offsets.
            sites = study.rows("trace_sites", operation=operation)
            ours = {int(offset, 16) % 4096 for offset in sites["offset"]}
            assert theirs <= ours, operation
