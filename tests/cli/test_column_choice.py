import numpy as np
import pytest

from sciforest.files.choice import choose_columns
from sciforest.files.options import ColumnOptions
from sciforest.files.sources import open_table

rng = np.random.default_rng(0)
N = 300
LABEL = "looks like a label; see --label"
SHUFFLED = rng.permutation(N)
DAYS = np.datetime64("2024-01-01") + np.arange(N)


@pytest.fixture
def fate(save):
    """The kind of a column, or why it is left out."""

    def fate(name, cells, others=None, **options):
        columns = {name: cells, "other": SHUFFLED / 7, **(others or {})}
        with open_table(save([list(columns), *zip(*columns.values(), strict=True)])) as table:
            choice = choose_columns(table, ColumnOptions(**options))
        return choice.left_out.get(table.columns[0]) or choice.features[0].kind

    return fate


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("bytes", np.sort(rng.choice(10**6, N, replace=False)), "number"),
        ("bytes", np.sort(rng.integers(10**9, 2 * 10**9, N)), "number"),
        ("depth", 100 + np.arange(N), "number"),
        ("time", np.sort(rng.exponential(size=N)), "number"),
        ("response_time", rng.integers(40_000, 70_000, N), "number"),
        ("humid", SHUFFLED, "number"),
        ("NO", rng.random(N), "number"),
        ("anomaly", rng.normal(size=N), "number"),
        ("constant", [7] * N, "number"),
        ("", np.arange(N), "a row number"),
        ("userID", SHUFFLED + 5000, "an ID"),
        ("session", [f"s{i:x}-z" for i in SHUFFLED], "an ID"),
        ("sensor_id", SHUFFLED % 4, "category"),
        ("host", [f"10.0.0.{i % 9}" for i in SHUFFLED], "category"),
        ("ok", SHUFFLED % 2 == 0, "category"),
        ("note", [f"call number {i} ended" for i in SHUFFLED], "free text"),
        ("seen", DAYS[SHUFFLED], "the row's timestamp"),
        ("ts", 1.7e9 + np.arange(N) * 60, "the row's timestamp"),
        ("time", np.arange(N) / 10, "the row's timestamp"),
        ("label", SHUFFLED % 2, LABEL),
        ("is_malicious", SHUFFLED % 2, LABEL),
        ("attack_cat", np.where(SHUFFLED % 9, "none", "DoS"), LABEL),
        ("ground_truth", SHUFFLED % 9 == 0, LABEL),
        ("true label", SHUFFLED % 2, LABEL),
        ("Class", np.where(SHUFFLED % 9, "BENIGN", "PortScan"), LABEL),
        ("result", np.where(SHUFFLED % 9, "Normal", "Attack"), LABEL),
        ("priority", np.where(SHUFFLED % 9, "normal", "high"), "category"),
        ("class", np.where(SHUFFLED % 9, "economy", "first"), "category"),
        ("axis_label", np.where(SHUFFLED % 9, "left", "right"), "category"),
        ("dst_port", np.where(SHUFFLED % 9, 443, 8080), "category"),
        ("src_port", 40_000 + 7 * SHUFFLED, "number"),
        ("packets per port", SHUFFLED % 9, "number"),
        ("support", SHUFFLED % 9, "number"),
        ("spare", [""] * N, "empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_default_choice(fate, name, cells, expected):
    assert fate(name, cells) == expected


def test_a_label_without_a_header_is_left_out(run, save):
    rows = [[i / 7, "tcp", "normal." if i % 9 else "smurf.", i % 21] for i in SHUFFLED]
    assert f"Left out: column3 ({LABEL})" in run("score", save(rows)).stderr


def test_a_possible_label_is_named_even_among_many_columns(run, save):
    header = [f"x{j}" for j in range(20)]
    header[9] = "class"
    path = save([header, *rng.integers(5, size=(N, 20))])
    assert "class is used as a feature" in run("score", path).stderr
    assert "used as a feature" not in run("score", path, "--categorical", "class").stderr


def test_of_two_dates_only_the_one_in_order_is_the_timestamp(fate):
    assert fate("a", DAYS[::-1], {"b": DAYS[SHUFFLED]}) == "the row's timestamp"
    assert fate("a", DAYS[SHUFFLED], {"b": DAYS}) == "datetime"


def test_a_value_that_the_sample_misses_keeps_its_column(save):
    rows = [["a", "b"], *([i % 7, ""] for i in range(50_000))]
    rows[31_234][1] = "2.5"
    with open_table(save(rows)) as table:
        assert [f.kind for f in choose_columns(table, ColumnOptions()).features] == ["number"] * 2


def test_options_overrule_the_defaults(fate):
    assert fate("id", SHUFFLED, columns=("ID,other",)) == "number"
    assert fate("a", SHUFFLED, columns=("other",)) == "not in --columns"
    assert fate("a, b", SHUFFLED, ignore=("a, b",)) == "--ignore"
    assert fate("port", SHUFFLED, categorical=("port",)) == "category"
    with pytest.raises(ValueError, match=r"no column 'prot'\. Its columns are: port, other"):
        fate("port", SHUFFLED, ignore=("prot",))
