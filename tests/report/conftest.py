import pytest

from aeslab_report import load
from aeslab_report.build import make_report
from support.runs import run_suites


@pytest.fixture(scope="session")
def small_run(tmp_path_factory):
    """Real results of two quick suites. Tests that change it work on a copy."""
    folder = tmp_path_factory.mktemp("report") / "run"
    return run_suites(folder, "identity", "avalanche", label="bench", avalanche={"trials": 1000})


@pytest.fixture(scope="session")
def small_report(small_run):
    return make_report(load(small_run), "A title", "An author")


@pytest.fixture(scope="session")
def tiny_run(tmp_path_factory):
    return run_suites(tmp_path_factory.mktemp("report") / "run", "identity", label="bench")


@pytest.fixture
def without_pdf(monkeypatch):
    """For tests that read the web page, which has the same content."""
    monkeypatch.setattr("aeslab_report.build.render_pdfs", lambda *_, meanwhile: meanwhile())


@pytest.fixture
def blank_figures(monkeypatch):
    """For tests that look at no figure."""
    blank = '<svg xmlns="http://www.w3.org/2000/svg" width="400" height="100"/>'
    monkeypatch.setattr("aeslab_report.build.draw_all", lambda jobs, _: [blank] * len(jobs))


@pytest.fixture
def text_only(without_pdf, blank_figures):
    """For tests that need neither."""
