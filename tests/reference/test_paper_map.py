"""The manual's table from paper to code names real things, and leaves nothing out."""

import pkgutil
import re
from pathlib import Path

import pytest

from sciforest import study

ROOT = Path(__file__).parents[2]
NUMBERED = {
    "SCiForest": {"Eq": "1–3", "Algorithm 1": "1–13", "Algorithm 2": "1–9"},
    "AM_C_IForest": {
        "Eq": "1–11, 13–15",
        "Algorithm 1": "1–9",
        "Algorithm X": "1–5, 4.1, 4.2, 4.3",
    },
    "Falcão et al.": {},
}


def rows(paper):
    """The paper's rows, as (place, functions, test)."""
    page = (ROOT / "docs/paper-map.md").read_text(encoding="utf-8")
    (part,) = (part for part in page.split("\n| **[") if part.startswith(f"{paper}]"))
    for line in part.splitlines()[1:]:
        place, _, functions, test = (cell.strip() for cell in line.strip("|").split("|"))
        yield place, re.findall(r"`~(.+?)`", functions), test.strip("`")


def numbers(text):
    found = set()
    for part in text.split(", "):
        first, _, last = part.partition("–")
        found |= set(map(str, range(int(first), int(last) + 1))) if last else {first}
    return found


@pytest.mark.parametrize("paper", NUMBERED)
def test_every_function_and_test_exists(paper):
    source = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("tests/*/test_*.py"))
    tests = set(re.findall(r"^def (test_\w+)", source, re.MULTILINE))
    for place, functions, test in rows(paper):
        assert functions and all(callable(pkgutil.resolve_name(name)) for name in functions), place
        assert test in tests, place


@pytest.mark.parametrize("paper", NUMBERED)
def test_every_equation_and_algorithm_line_appears(paper):
    listed = {}
    for place, _, _ in rows(paper):
        if not place.startswith("§"):
            kind, given = re.fullmatch(r"(Eq|Algorithm \w)(?:s?\.|, \w+) (.+)", place).groups()
            listed.setdefault(kind, set()).update(numbers(given))
    assert listed == {kind: numbers(given) for kind, given in NUMBERED[paper].items()}


def test_all_twelve_detectors_appear():
    listed = {pkgutil.resolve_name(name) for _, names, _ in rows("Falcão et al.") for name in names}
    assert len(listed & {type(each.detector) for each in study.paper_contenders()}) == 12
