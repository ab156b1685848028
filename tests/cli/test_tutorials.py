"""Run the commands in the README and the tutorials, and check the output that they show."""

import lzma
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

# The files that each page tells its reader to download, as they lie under $SCIFOREST_DATA.
DOWNLOADS = {
    "README.md": ["taxis.csv"],
    "docs/tutorials/table.md": ["taxis.csv"],
    "docs/tutorials/attacks.md": [
        "intrusion/KDDTrain+_20Percent.txt.xz",
        "intrusion/KDDTest+.txt.xz",
    ],
    "docs/tutorials/incidents.md": ["series/nab/realKnownCause/nyc_taxi.csv"],
}

pytestmark = pytest.mark.skipif(not shutil.which("bash"), reason="the pages use a Unix shell")


def commands(page):
    """Yield each command of a page's console blocks, with the lines shown under it."""
    text = (ROOT / page).read_text(encoding="utf-8")
    for block in re.findall(r"^```console\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
            command, *shown = step.splitlines()
            yield command, [line for line in shown if line not in ("", "...")]


def test_every_tutorial_is_run():
    pages = {path.relative_to(ROOT).as_posix() for path in ROOT.glob("docs/tutorials/*.md")}
    assert pages | {"README.md"} == set(DOWNLOADS)
    assert all(list(commands(page)) for page in DOWNLOADS)


@pytest.mark.real_data
@pytest.mark.parametrize("page", DOWNLOADS)
def test_commands_print_what_the_page_shows(page, tmp_path):
    for name in DOWNLOADS[page]:
        source = Path(os.environ["SCIFOREST_DATA"], name)
        if source.suffix == ".xz":
            (tmp_path / source.stem).write_bytes(lzma.decompress(source.read_bytes()))
        else:
            shutil.copyfile(source, tmp_path / source.name)

    prelude = f'sciforest() {{ {shlex.quote(sys.executable)} -m sciforest "$@"; }}; '
    for command, shown in commands(page):
        result = subprocess.run(
            ["bash", "-o", "pipefail", "-c", prelude + command],
            cwd=tmp_path,
            env=os.environ | {"COLUMNS": "120"},  # a narrower terminal gets fewer reasons
            capture_output=True,
            text=True,
            check=False,
        )
        printed = result.stderr + result.stdout
        assert result.returncode == 0, printed
        for line in shown:
            pattern = ".*".join(map(re.escape, line.split("...")))
            assert re.search(f"^{pattern}$", printed, re.MULTILINE), f"{line}\nnot in\n{printed}"
