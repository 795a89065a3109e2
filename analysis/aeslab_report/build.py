"""Makes every file of a study's report."""

from pathlib import Path

from aeslab_report.answers import answers
from aeslab_report.appendix import compose_appendix
from aeslab_report.content import Figure
from aeslab_report.document import Keys, arrange, compose_sections
from aeslab_report.gaps import find_gaps
from aeslab_report.page_one import compose_page_one
from aeslab_report.render.figures import draw_all
from aeslab_report.render.labels import Labels
from aeslab_report.render.layout import lay_out
from aeslab_report.render.pdf import render_pdfs
from aeslab_report.study import Problem, Study


def write_report(study: Study, folder: Path) -> Path:
    """Return the PDF's path."""
    labels = Labels(study.hosts)
    found = answers(study)
    composed = compose_sections(study, Keys())
    jobs = [(t, b) for t, blocks in composed.items() for b in blocks if isinstance(b, Figure)]
    svgs = {}
    for (title, figure), drawn in zip(jobs, draw_all(jobs, labels), strict=True):
        if isinstance(drawn, Problem):
            study.problems.append(drawn)
            composed[title].remove(figure)
        else:
            svgs[figure.key] = drawn
    gaps = find_gaps(study)
    chapters, full_results = arrange(study, composed, gaps)
    appendix = compose_appendix(study, found, gaps, full_results)
    layout = lay_out(compose_page_one(study, found, gaps), None, chapters, appendix, labels)
    layout |= {"title": "AES: security, speed and energy", "author": "", "footer": "aeslab"}
    files = render_pdfs(layout, svgs, "")
    files |= {f"figures/{key}.svg": svg.encode() for key, svg in svgs.items()}
    files |= {f"tables/{n}.csv": t.to_csv(index=False).encode() for n, t in study.items()}
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    for problem in study.problems:
        print(f"PROBLEM in {problem.part}: {problem.cause}")
    return folder / "report.pdf"
