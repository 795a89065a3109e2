"""Files are compared by what they are, not by how they are spelled."""

import subprocess

import pytest

KEY = bytes(range(16)).hex()
ECB = "aestool enc --mode ecb"


@pytest.fixture
def shell(tool, tmp_path):
    (tmp_path / "key").write_text(KEY)
    (tmp_path / "data").write_bytes(b"some data")
    (tmp_path / "log").write_bytes(b"before ")
    (tmp_path / "link").symlink_to("/dev/fd/1")

    def run(line):
        script = f'aestool() {{ "$0" "$@"; }}; {line}'
        command = ["bash", "-c", script, tool.path]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, stdin=subprocess.DEVNULL)

    return run


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--key-file - -i data -o key < key", "the key file and the output are the same"),
        (
            "--key-file /dev/stdin -i data -o ./key < key",
            "the key file and the output are the same",
        ),
        ("--key-file - -i data < key >> key", "the key file and the output are the same"),
        ("--key-file - -o key < key", "cannot both come from"),
        ("--key-file /dev/stdin < <(cat key)", "cannot both come from"),
        ("--key-file /dev/fd/0 < key", "cannot both come from"),
        ("--key-file - -i /dev/stdin < <(cat key)", "cannot both come from"),
        ("--key-file /dev/fd/3 < <(cat key) 3<&0", "cannot both come from"),
        (f"--key {KEY} -i key >&-", "standard output: it is not open"),
        (f"--key {KEY} -i key -o /dev/fd/3", "/dev/fd/3: it is not open"),
        (f"--key {KEY} -i key -o /dev/fd/3 3>> key", "the input and the output are the same"),
    ],
)
def test_nothing_is_lost_or_read_twice(shell, tmp_path, options, cause):
    done = shell(f"{ECB} {options}")
    assert (done.returncode, done.stdout, cause in done.stderr.decode()) == (2, b"", True)
    assert (tmp_path / "key").read_text() == KEY


@pytest.mark.parametrize(
    "line",
    [
        f"{ECB} --key-file key -i data -o /dev/fd/1 >> log; printf ' after' >> log",
        f"{ECB} --key-file key -i data -o /proc/self/fd/3 3>> log; printf ' after' >> log",
        f"{ECB} --key-file key -i data -o /dev/stderr 2>> log; printf ' after' >> log",
        f"{{ printf 'before '; {ECB} --key-file key -i data -o link; printf ' after'; }} > log",
    ],
)
def test_an_open_descriptor_is_written_where_it_stands(shell, tmp_path, openssl, line):
    shell(line)
    sealed = openssl("ecb", KEY, None, b"some data")
    assert (tmp_path / "log").read_bytes() == b"before " + sealed + b" after"


def test_a_key_file_may_be_encrypted_with_itself(shell, openssl):
    assert shell(f"{ECB} --key-file key < key").stdout == openssl("ecb", KEY, None, KEY.encode())
