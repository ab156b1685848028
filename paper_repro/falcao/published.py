"""What Falcão et al. print. Metrics are percentages, as median ± standard deviation."""

# Rows, attack rows and features.
TABLE_1 = {
    "KDD Cup 99": (311_028, 223_298, 41),
    "NSL-KDD": (22_542, 12_832, 42),
    "ISCX2012": (571_698, 66_813, 17),
    "ADFA-LD": (2_122_085, 238_160, 1),
    "UNSW-NB15": (175_341, 119_341, 46),
}

METRICS = ("settings_auc", "precision", "recall", "accuracy", "f_score")


def _table(text: str) -> dict[str, dict[str, str]]:
    rows = ([cell.strip() for cell in line.split("|")] for line in text.strip().splitlines())
    return {name: dict(zip(METRICS, cells, strict=True)) for name, *cells in rows}


TABLE_3 = _table("""
    IForest       | 37.2 ± 0.4 | 99.9 ± 0.3 | 99.3 ± 0.4 | 99.7 ± 0.3 | 99.6 ± 0.3
    OneClassSVM   | 53.4 ± 2.9 | 96.6 ± 3.2 | 99.3 ± 0.0 | 96.2 ± 3.2 | 98.0 ± 1.9
    COF           | 48.8 ± 1.7 | 93.6 ± 3.4 | 97.8 ± 0.1 | 91.7 ± 3.1 | 95.7 ± 2.0
    ODIN          | 49.9 ± 1.7 | 96.6 ± 2.4 | 99.9 ± 0.4 | 89.8 ± 1.6 | 94.6 ± 1.1
    HBOS          | 57.8 ± 5.5 | 92.6 ± 5.8 | 99.5 ± 4.3 | 89.2 ± 4.7 | 94.3 ± 4.8
    RPCA          | 55.0 ± 4.0 | 97.5 ± 3.4 | 95.0 ± 1.0 | 83.1 ± 3.2 | 90.6 ± 2.0
    LOF           | 50.0 ± 1.3 | 96.6 ± 3.5 | 88.0 ± 1.1 | 81.3 ± 3.1 | 89.6 ± 2.1
    LDCOF         | 49.9 ± 2.3 | 82.4 ± 1.8 | 94.4 ± 0.2 | 77.9 ± 1.5 | 87.4 ± 0.7
    KNN           | 35.9 ± 6.7 | 91.9 ± 5.8 | 75.1 ± 3.4 | 71.4 ± 4.0 | 82.8 ± 4.3
    KMeansOutlier | 54.4 ± 8.9 | 95.7 ± 5.3 | 68.5 ± 2.8 | 65.6 ± 3.4 | 78.3 ± 3.5
    ABOD          | 90.5 ± 7.8 | 69.2 ± 8.1 | 92.4 ± 8.3 | 90.0 ± 1.8 | 75.5 ± 10.2
    FastABOD      | 86.4 ± 9.2 | 90.6 ± 7.8 | 77.4 ± 5.3 | 67.6 ± 3.2 | 74.7 ± 6.1
""")

# The paper prints recall before precision in this table.
TABLE_4 = _table("""
    KDD Cup 99 | 44.1 ± 8.2 | 86.2 ± 4.9 | 95.3 ± 11.4 | 80.0 ± 7.2 | 88.8 ± 8.4
    NSL-KDD    | 48.7 ± 8.6 | 88.2 ± 2.5 | 87.6 ± 3.2  | 75.3 ± 2.6 | 84.6 ± 2.2
    ISCX2012   | 45.8 ± 3.4 | 88.6 ± 1.5 | 97.4 ± 0.5  | 86.0 ± 1.4 | 92.4 ± 0.7
    ADFA-LD    | 49.9 ± 1.4 | 99.4 ± 0.7 | 97.6 ± 1.0  | 97.5 ± 1.4 | 98.8 ± 0.5
    UNSW-NB15  | 49.8 ± 3.2 | 90.2 ± 3.1 | 84.8 ± 3.5  | 74.0 ± 3.3 | 84.5 ± 2.6
""")
