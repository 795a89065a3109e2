import pytest

from aeslab.batteries.dieharder.program import find_dieharder
from aeslab.batteries.dieharder.shards import all_shards, select_shards


@pytest.fixture(scope="session")
def stock(require_tool):
    require_tool("dieharder")
    return find_dieharder(with_buffer=False)


@pytest.fixture(scope="session")
def buffered(stock):
    program = find_dieharder()
    assert program.buffered, program.warnings
    return program


@pytest.fixture
def short_shards(monkeypatch):
    """The tests of `tiny`, with a tenth of their first-level p-values."""
    for shard in select_shards("tiny"):
        monkeypatch.setitem(all_shards(), shard.key, shard.shortened(0.1))
