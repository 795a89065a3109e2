"""A run records the commit of the code that made it."""

import subprocess

from aeslab.commit import STAMP, commit_of


def test_a_checkout_a_changed_one_and_a_copy(tmp_path, require_tool):
    def git(*words):
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
        return subprocess.check_output([require_tool("git"), *identity, *words], cwd=tmp_path)

    assert commit_of(tmp_path) == ""
    (tmp_path / "file").write_text("one")
    for words in (["init"], ["add", "."], ["commit", "-m", "One"], ["tag", "-am", "Tag", "v1"]):
        git(*words)
    head = git("rev-parse", "HEAD").decode().strip()
    assert commit_of(tmp_path) == head
    (tmp_path / "file").write_text("two")
    assert commit_of(tmp_path) == f"{head}-dirty"
    (tmp_path / "copy").mkdir()
    assert commit_of(tmp_path / "copy") == ""
    (tmp_path / "copy" / STAMP).write_text("abc\n")
    assert commit_of(tmp_path / "copy") == "abc"
