"""What Murthy and Narayana print."""

METHODS = ("LOF", "IForest", "One-Class SVM", "AM_IForest", "AM_C_IForest")

# Table 1: rows, columns and the percentage of anomalies.
TABLE_1 = {
    "HTTP": (96_554, 27, 1.2),
    "SMTP": (623_091, 25, 0.65),
    "SA": (976_158, 41, 1.0),
    "SF": (699_691, 4, 0.3),
    "Forest Cover": (286_048, 10, 0.96),
    "Glass": (214, 9, 4.2),
    "WDBC": (378, 30, 5.6),
    "Cardiotocography": (1831, 21, 9.6),
}
SETS = tuple(TABLE_1)


def _by_set(*rows: tuple[float, ...]) -> dict[str, dict[str, float]]:
    return {
        name: dict(zip(METHODS, row, strict=True)) for name, row in zip(SETS, rows, strict=True)
    }


# Tables 3 and 4.
AREAS = {
    "roc": _by_set(
        (0.994, 0.989, 0.995, 0.999, 0.999),
        (0.692, 0.863, 0.667, 0.938, 0.840),
        (0.817, 0.990, 0.573, 0.797, 0.979),
        (0.944, 0.880, 0.987, 0.972, 0.834),
        (0.674, 0.948, 0.500, 0.907, 0.990),
        (0.607, 0.749, 0.609, 0.837, 0.776),
        (0.941, 0.949, 0.860, 0.944, 0.971),
        (0.619, 0.154, 0.500, 0.469, 0.723),
    ),
    "pr": _by_set(
        (0.509, 0.422, 0.532, 0.747, 0.997),
        (0.472, 0.006, 0.667, 0.008, 0.667),
        (0.087, 0.747, 0.521, 0.095, 0.440),
        (0.276, 0.163, 0.611, 0.620, 0.608),
        (0.014, 0.123, 0.505, 0.097, 0.872),
        (0.131, 0.119, 0.281, 0.150, 0.235),
        (0.812, 0.723, 0.632, 0.623, 0.854),
        (0.035, 0.014, 0.513, 0.021, 0.062),
    ),
}

# The means that the abstract and the conclusion give.
STATED_MEANS = {
    "roc": {"LOF": 0.81, "IForest": 0.85, "One-Class SVM": 0.78, "AM_C_IForest": 0.92},
    "pr": {"LOF": 0.74, "IForest": 0.79, "One-Class SVM": 0.69, "AM_C_IForest": 0.88},
}

# The values of Fig. 3 that §5.3 quotes.
F1 = {
    "AM_C_IForest": {
        "HTTP": 0.96,
        "SA": 0.69,
        "SF": 0.72,
        "Forest Cover": 0.82,
        "Glass": 0.59,
        "WDBC": 0.90,
    },
    "IForest": {"SF": 0.47, "Forest Cover": 0.33, "Cardiotocography": 0.19},
    "LOF": {"SA": 0.40, "Forest Cover": 0.20, "Glass": 0.35, "Cardiotocography": 0.21},
}

# The values of Fig. 4 that §5.3 quotes.
OVERALL_F1 = {"LOF": 0.39, "One-Class SVM": 0.42, "AM_C_IForest": 0.94}
SECONDS = {"IForest": 10, "AM_IForest": 10, "AM_C_IForest": 2.3}
