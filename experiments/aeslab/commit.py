"""The commit that the code came from. The build hook runs this file without the package."""

import shutil
import subprocess
from pathlib import Path

STAMP = "COMMIT"


def commit_of(sources: Path) -> str:
    """Ends in -dirty if tracked files differ from it. Empty for a copy that keeps no record."""
    if (sources / STAMP).is_file():
        return (sources / STAMP).read_text().strip()
    if not (sources / ".git").exists() or not shutil.which("git"):
        return ""
    words = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    return subprocess.run(words, cwd=sources, capture_output=True, text=True).stdout.strip()
