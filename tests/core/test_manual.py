"""The manual agrees with the product."""

import re

from aeslab.run.profile import load_profile, profile_to_json
from aeslab_report.mismatches import flattened
from support import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def default_rows():
    quick, smoke, paper = (
        dict(flattened(profile_to_json(load_profile(name)))) for name in ("quick", "smoke", "paper")
    )
    for key, value in quick.items():
        others = (other[key] for other in (smoke, paper))
        own = [cell(value), *("" if each == value else cell(each) or "unset" for each in others)]
        if any(own) and key.rpartition(".")[2] not in (
            "name",
            "subjects_chosen",
            "shared_by_hosts",
            "enabled",
        ):
            yield f"| `{key}` | {' | '.join(own)} |"


def cell(value):
    if isinstance(value, list):
        return ", ".join(map(cell, value)) or "none"
    if isinstance(value, str):
        return f"`{value}`"
    if value is None or isinstance(value, bool):
        return {None: "", True: "true", False: "false"}[value]
    return f"{value:_}".removesuffix(".0")


def test_the_table_of_defaults_is_that_of_the_profiles():
    table = (ROOT / "docs/profiles.md").read_text().partition("| `paper` |\n|---|---|---|---|\n")[2]
    assert table.splitlines() == list(default_rows())


def test_every_link_leads_to_a_file_and_a_heading():
    links = [
        (page, link) for page in PAGES for link in re.findall(r"\]\(([^):]+)\)", page.read_text())
    ]
    assert len(links) > 50
    for page, link in links:
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), (page.name, link)
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
            assert anchor in anchors, (page.name, link)
