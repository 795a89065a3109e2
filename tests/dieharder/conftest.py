import pytest

from aeslab.dieharder.program import find_dieharder


@pytest.fixture(scope="session")
def stock(require_tool):
    require_tool("dieharder")
    return find_dieharder(with_buffer=False)


@pytest.fixture(scope="session")
def buffered(stock):
    program = find_dieharder()
    assert program.buffered, program.warnings
    return program
