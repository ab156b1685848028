import csv
import os
import re
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest

from sciforest.files import file_table
from sciforest.jobs import report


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


@pytest.fixture
def quiet_model(run, save):
    """Fits m.npz to rows like those of `bursts`, but wider and with no burst."""

    def fit(method="blend"):
        X = np.random.default_rng(2).normal(size=(2000, 8)) * 1.5
        run("fit", save([[*"abcdefgh"], *X.tolist()]), "--model", "m.npz", "--method", method)

    return fit


@pytest.mark.parametrize("method", ["blend", "sciforest", "knn"])
def test_each_burst_is_one_group(run, save, bursts, quiet_model, monkeypatch, method):
    quiet_model(method)
    monkeypatch.setattr(file_table, "_PIECE_ROWS", 310)
    monkeypatch.setattr(report, "_HISTOGRAM_BATCH", 300)
    shown = run("score", save(bursts), "--model", "m.npz", "--report", "report.html").stdout
    page = Page()
    assert "Rows 301 to 330 (2024-03-01T05:00 to 2024-03-01T05:29)" in page.group("30 rows: a high")
    assert "Rows 1,501 to 1,520" in page.group("20 rows: [bc] low, [bc] low")
    assert sum(page.bar_counts("normal") + page.bar_counts("flagged")) == 2000
    assert sorted(line.split()[1] for line in shown.splitlines()[3:5]) == ["20", "30"]
    assert "moved" not in shown

    run("score", "log.csv", "--model", "m.npz", "-o", "out.csv")
    rows = list(csv.DictReader(Path("out.csv").read_text().splitlines()))
    for burst in range(300, 330), range(1500, 1520):
        group = rows[burst[0]]["anomaly_group"]
        assert [i for i, row in enumerate(rows) if row["anomaly_group"] == group] == list(burst)


def test_labels_give_precision_recall_and_hits(run, save, bursts, quiet_model):
    quiet_model("knn")
    marks = {0: "truth"} | dict.fromkeys([*range(301, 331), *range(1, 11)], "probe")
    rows = [[*row, marks.get(i, "normal")] for i, row in enumerate(bursts)]
    arguments = "score", save(rows), "--model", "m.npz", "--label", "truth"
    lines = run(*arguments, "--report", "report.html").stdout.splitlines()
    assert lines[2].startswith(
        "Precision 0.6000, recall 0.7500; labelled anomalies: 0 of the top 10"
    )
    assert [line.split()[:3] for line in lines[5:]] == [["1", "20", "0"], ["2", "30", "30"]]
    assert "Labels: probe (100%)" in Page().group("30 rows: a high")
    assert "anomalies: 5 of the top 25\n" in run(*arguments, "--top", "25").stdout


def test_moved_data_is_described_against_the_training_rows(run, save):
    today, tomorrow = np.random.default_rng(0).uniform([120, 0], [130, 1], (2, 500, 2))
    run("fit", save([["flow", "heat"], *today.tolist()]), "--model", "m.npz")
    tomorrow[:, 0] = 32
    rows = [["flow", "heat"], *tomorrow.tolist()]
    shown = run("score", save(rows), "--model", "m.npz", "--report", "report.html").stdout
    assert re.search(
        r"moved, in these columns:\n  flow: now 32; in training 12[01] to 1(29|30)\n\n", shown
    )
    page = Page()
    (alert,) = [text for _, pairs, text in page.elements if pairs.get("class") == "alert"]
    assert re.search(r"has moved.*flow3212[01] to 1(29|30)low in 100%$", alert)
    places = {text[:4]: float(pairs["x"]) for tag, pairs, text in page.elements if tag == "text"}
    assert places["thre"] - places["rows"] > 60


def test_a_top_row_is_shown_whole_whatever_the_scale_of_its_score(run, save, bursts):
    bursts[77][3] = 1e12
    run("score", save(bursts[:300]), "--method", "knn", "--no-context", "--report", "report.html")
    page = Page()
    first = page.texts("article")[0]
    assert re.match(r"Row 77, .*group 1\. c = 1e\+12, usually -1\.\d+ to 1\.\d+", first)
    assert first.endswith("".join(f"{k} {v}" for k, v in zip(bursts[0], bursts[77], strict=True)))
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
    assert f"{markup}1 = {markup}, never seen" in page.group(re.escape(f"10 rows: {markup}1 rare"))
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
        ("-o out.csv --report ./out.csv", "end its name with .html"),
        ("--report other.csv", "end its name with .html"),
        ("--report nowhere/report.html", "folder does not exist"),
    ],
)
def test_a_report_replaces_no_other_file(run, log, save, arguments, message):
    os.link(save(log), "link.html")
    Path("m.html").write_text("model")
    assert message in run("score", "log.csv", *arguments.split(), fails=True).stderr
    assert sorted(os.listdir()) == ["link.html", "log.csv", "m.html"]
