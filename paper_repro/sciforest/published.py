"""What Liu, Ting and Zhou print."""

DETECTORS = ("SCiForest", "iForest", "ORCA", "LOF", "SVM")
TABLES = {
    1: ("http", "Mulcross", "annthyroid", "dermatology"),
    3: ("satellite", "pima", "breastw", "ionosphere"),
}
SETS = TABLES[1] + TABLES[3]


def _by_set(*rows: tuple[float | None, ...]) -> dict[str, dict[str, float | None]]:
    return {
        name: dict(zip(DETECTORS, row, strict=True)) for name, row in zip(SETS, rows, strict=True)
    }


ROWS = dict(zip(SETS, (567_497, 262_144, 6832, 366, 6435, 768, 683, 351), strict=True))
AUC = _by_set(
    (1.00, 1.00, 0.36, None, 0.90),
    (1.00, 0.93, 0.83, 0.90, 0.59),
    (0.91, 0.84, 0.69, 0.72, 0.63),
    (0.89, 0.78, 0.77, 0.41, 0.74),
    (0.74, 0.72, 0.65, 0.52, 0.61),
    (0.65, 0.67, 0.71, 0.49, 0.55),
    (0.98, 0.98, 0.98, 0.37, 0.66),
    (0.91, 0.84, 0.92, 0.90, 0.71),
)
SECONDS = _by_set(
    (39.22, 14.13, 9487.47, None, 34979.76),
    (61.64, 8.37, 2521.55, 156044.13, 7366.09),
    (5.91, 0.39, 2.39, 121.58, 4.17),
    (1.04, 0.27, 0.04, 0.91, 0.04),
    (5.38, 0.74, 8.97, 528.58, 9.13),
    (1.10, 0.21, 2.08, 1.50, 0.06),
    (1.16, 0.21, 0.04, 2.14, 0.08),
    (4.43, 0.28, 0.04, 0.96, 0.04),
)

# Whether SCiForest is significantly better, by table (§5.1 and §5.5).
SIGNIFICANT = {
    1: {"iForest": "yes", "ORCA": "yes", "LOF": "not stated", "SVM": "yes"},
    3: {"iForest": "no", "ORCA": "no", "LOF": "yes", "SVM": "yes"},
}

# The mean over the eight sets of the variance of AUC, for τ from 5 to 30 (§5).
TAU_VARIANCE = 0.00087

# Table 2: each forest's ten highest rows of annthyroid, and the z-scores printed for them.
TOP_TEN = {
    "SCiForest": (3287, 5638, 1640, 2602, 4953, 5311, 5932, 6203, 1353, 6360),
    "iForest": (1645, 2114, 3287, 1640, 3323, 6203, 2602, 2744, 4953, 4171),
}
Z_SCORES = {
    3287: (-1.7, 21.5, -2.0, -2.9, 1.1, -3.0),
    5638: (-1.8, 20.6, -1.4, -1.8, 1.7, -2.2),
    1640: (1.5, 21.3, -2.0, -2.7, 2.2, -2.9),
    2602: (-1.4, 19.8, -2.0, -2.4, 2.1, -2.7),
    4953: (-2.6, 20.3, -0.4, -2.1, 1.0, -2.3),
    5311: (-1.4, 20.2, -1.7, -2.5, 0.6, -2.6),
    5932: (0.4, 22.9, 0.0, -2.8, 0.7, -2.9),
    6203: (-1.8, 18.9, -2.0, -2.4, 1.8, -2.6),
    1353: (0.1, 18.8, -1.4, -2.7, 0.2, -2.8),
    6360: (0.4, 17.2, -2.0, -2.7, 1.1, -2.9),
    1645: (-1.5, -0.2, 21.2, 8.9, -1.6, 14.6),
    2114: (1.3, -0.2, 15.0, 8.4, -1.0, 11.2),
    3323: (1.7, 0.4, 6.2, 4.7, -0.7, 6.0),
    2744: (-1.2, 0.4, 4.8, 4.7, -1.0, 6.7),
    4171: (-0.6, -0.2, 7.0, 8.9, 0.6, 7.8),
}
