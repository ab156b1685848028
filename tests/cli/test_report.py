import os
import re
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest

from sciforest.jobs import grouping, report
from sciforest.report.contrasts import contrast_with


class Page(HTMLParser):
    """The elements of report.html, each as its tag, its attributes and the text inside."""

    def __init__(self):
        super().__init__()
        self.elements, self._open = [], []
        self.feed(Path("report.html").read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.elements.append([tag, dict(attributes), ""])
        if tag != "meta":
            self._open.append(self.elements[-1])

    def handle_endtag(self, tag):
        assert self._open.pop()[0] == tag

    def handle_data(self, data):
        for element in self._open:
            element[2] += data

    def texts(self, tag):
        return [text for name, _, text in self.elements if name == tag]

    def group(self, title):
        (text,) = [t for t in self.texts("details") if re.match(rf"\d+{title}Rows", t)]
        return text

    def bar_counts(self, kind):
        found = (re.match(rf"([\d,]+) {kind}", text) for text in self.texts("rect"))
        return [int(match[1].replace(",", "")) for match in found if match]


@pytest.fixture
def bursts():
    """2,000 rows of noise, with a high `a` in rows 301-330 and a low `b` and `c` in 1501-1520."""
    X = np.random.default_rng(1).normal(size=(2000, 8)).round(3)
    X[300:330, 0] += 12
    X[1500:1520, 1:3] -= 12
    start = np.datetime64("2024-03-01T00:00")
    return [["when", *"abcdefgh"], *([start + i, *row] for i, row in enumerate(X.tolist()))]


@pytest.mark.parametrize("method", ["sciforest", "iforest"])
def test_each_burst_is_one_group(run, save, bursts, method):
    options = ["--method", method, "--contamination", "15%"]
    run("score", save(bursts), "--report", "report.html", *options)
    page = Page()
    assert "Rows 301 to 330 (2024-03-01T05:00 to 2024-03-01T05:29)" in page.group("30 rows: a high")
    assert "Rows 1,501 to 1,520" in page.group("20 rows: [bc] low, [bc] low")
    median = np.quantile([row[1] for row in bursts[301:331]], 0.5, method="nearest")
    assert f"a{median:.5g} (" in page.group("30 rows: a high")
    assert (sum(page.bar_counts("normal")), sum(page.bar_counts("flagged"))) == (1700, 300)


def test_a_new_category_and_its_labels(run, log, save):
    rows = [[*row, "normal" if i else "truth"] for i, row in enumerate(log)]
    run("fit", save(rows), "--model", "m.npz", "--label", "truth")
    for row in rows[100:110]:
        row[2], row[-1] = "icmp", "probe"
    run("score", save(rows), "--model", "m.npz", "--label", "truth", "--report", "report.html")
    assert "Labels: probe (100%)" in Page().group("10 rows: protocol = icmp")


def test_sizes_are_estimated_when_many_rows_are_flagged(run, save, bursts, monkeypatch):
    monkeypatch.setattr(grouping, "EXAMINED_ROWS", 200)
    monkeypatch.setattr(report, "_HISTOGRAM_BATCH", 300)
    run("fit", save(bursts[:1] + bursts[400:1400]), "--model", "m.npz")
    for row in bursts[500:1400]:
        row[4] += 20
    run("score", save(bursts), "--model", "m.npz", "--report", "report.html")
    page = Page()
    size = re.search(r"about (\d+) rows", page.group(r"about \d+ rows: d high"))[1]
    assert int(size) == pytest.approx(900, rel=0.1)
    assert sum(page.bar_counts("normal") + page.bar_counts("flagged")) == 2000


def test_a_detector_with_heavy_tailed_scores_and_no_explanation(run, save, bursts, nearest_row):
    bursts[77][3] = 1e12
    run("score", save(bursts[:300]), "--report", "report.html")
    page = Page()
    assert "Most unusual values" in page.texts("th")
    assert any(
        row.startswith("771e+12") and "c = 1000000000000.0" in row for row in page.texts("tr")
    )
    assert len(page.bar_counts("normal")) > 3


def test_text_stays_text_and_nothing_is_loaded(run, log, save):
    markup = '</title><script>x</script><img src="a">'
    log[0][1:4] = [f"{markup}{i}" for i in range(3)]
    run("fit", save(log), "--model", "m.npz")
    for row in log[100:110]:
        row[2] = markup
    run("score", save(log, "a&amp;b.csv"), "--model", "m.npz", "--report", "report.html")
    page = Page()
    assert page.texts("h1") == ["Anomalies in a&amp;b.csv"]
    assert page.group(re.escape(f"10 rows: {markup}1 = {markup}"))
    assert not {"script", "img", "link"} & {tag for tag, _, _ in page.elements}
    assert all(pairs.get("href", "#").startswith("#") for _, pairs, _ in page.elements)


@pytest.mark.parametrize("tomorrow", [[[0.1, 0.2]], [[99, ""]], [[1e308, -1e308]] * 5])
def test_tiny_files_with_none_or_all_flagged(run, save, bursts, tomorrow):
    run("fit", save([row[1:3] for row in bursts[:200]]), "--model", "m.npz")
    result = run(
        "score", save([["a", "b"], *tomorrow]), "--model", "m.npz", "--report", "report.html"
    )
    page = Page()
    assert "Warning" not in result.stderr
    assert sum(page.bar_counts("flagged")) == (0 if tomorrow[0][0] < 1 else len(tomorrow))
    assert "nan" not in Path("report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--report link.html", "it is an input"),
        ("--model m.html --report m.html", "it is an input"),
        ("-o out.csv --report ./out.csv", "the same file"),
        ("--report other.csv", "end its name with .html"),
        ("--report nowhere/report.html", "folder does not exist"),
    ],
)
def test_a_report_replaces_no_other_file(run, log, save, arguments, message):
    os.link(save(log), "link.html")
    Path("m.html").write_text("model")
    assert message in run("score", "log.csv", *arguments.split(), fails=True).stderr
    assert sorted(os.listdir()) == ["link.html", "log.csv", "m.html"]


def test_the_unflagged_part_of_a_burst_does_not_make_it_look_normal():
    normal = np.random.default_rng(0).normal(size=1000)
    normal[:50] += 9
    assert contrast_with(normal).shared_deviation(normal[:50]) > 4
