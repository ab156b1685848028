"""KDD Cup 99, its revision NSL-KDD, and the SA and SF subsets."""

import os
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sciforest.datasets.connections import UNUSED, find_start, read_records
from sciforest.datasets.traffic import FilePath, Traffic, plain_word

KDD_99, NSL_KDD = "KDD Cup 99", "NSL-KDD"
FEATURES = """
    duration protocol_type service flag src_bytes dst_bytes land wrong_fragment urgent hot
    num_failed_logins logged_in num_compromised root_shell su_attempted num_root num_file_creations
    num_shells num_access_files num_outbound_cmds is_host_login is_guest_login count srv_count
    serror_rate srv_serror_rate rerror_rate srv_rerror_rate same_srv_rate diff_srv_rate
    srv_diff_host_rate dst_host_count dst_host_srv_count dst_host_same_srv_rate
    dst_host_diff_srv_rate dst_host_same_src_port_rate dst_host_srv_diff_host_rate
    dst_host_serror_rate dst_host_srv_serror_rate dst_host_rerror_rate dst_host_srv_rerror_rate
""".split()  # noqa: SIM905
_NUMBERS = set(FEATURES) - {"protocol_type", "service", "flag"}
_FLAGS = {"sf", "s0", "s1", "s2", "s3", "sh", "rej", "rsto", "rstos0", "rstr", "oth"}
_TEN_PERCENT = "kddcup.data_10_percent.gz"
_SA_ATTACKS = 3377


def read_kdd99(path: FilePath) -> Traffic:
    """Read a labelled KDD Cup 99 file, such as ``corrected.gz``: 41 features and a label."""
    return _read(path, KDD_99)


def read_nsl_kdd(path: FilePath) -> Traffic:
    """Read an NSL-KDD file, such as ``KDDTest+.txt``. Its difficulty score is dropped."""
    return _read(path, NSL_KDD)


def is_kdd(columns: list[list[str]]) -> bool:
    """Whether a table's first four columns mostly hold the protocols and flags of these sets."""
    pairs = zip(map(plain_word, columns[1]), map(plain_word, columns[3]), strict=True)
    return bool(
        np.mean([p in ("tcp", "udp", "icmp") and flag in _FLAGS for p, flag in pairs]) > 0.9
    )


def _read(path: FilePath, name: str) -> Traffic:
    start = find_start(path)
    if (width := len(start.headings) if start else 0) - len(FEATURES) not in (1, 2) or not start:
        found = f"{width} columns" if start else "no such line"
        raise ValueError(
            f"{path} is not {name} data, whose lines hold 41 features, a label and perhaps a "
            f"difficulty score: it has {found}"
        )
    names = [*FEATURES, "label", UNUSED][:width]
    if start.has_header:
        names = _named_by(start.headings, names, path)
    columns = read_records(path, start, names, _NUMBERS)
    if len(rows := np.flatnonzero(columns["label"] == "")):
        raise ValueError(f"{path}, row {rows[0] + 1}: it has no label")
    return Traffic(name, {feature: columns[feature] for feature in FEATURES}, columns["label"])


def _named_by(header: list[str], published: list[str], path: FilePath) -> list[str]:
    """Copies that add a header name the label as they like, and some misspell a feature."""
    if all(
        name == own or name not in FEATURES for name, own in zip(header, published, strict=True)
    ):
        return published
    others = [name for name in header if name not in FEATURES]
    if len(set(header)) < len(header) or len(others) != len(header) - len(FEATURES):
        missing = ", ".join(name for name in FEATURES if name not in header)
        raise ValueError(f"{path} has its columns in another order, and lacks {missing}")
    others.sort(key=lambda name: any(word in name for word in ("diff", "level", "score")))
    role = dict(zip(others, published[len(FEATURES) :], strict=True))
    return [role.get(name, name) for name in header]


def load_kdd_subset(
    name: str, path: FilePath | None = None, *, random_state: int = 0
) -> tuple[dict[str, np.ndarray], NDArray[np.int64]]:
    """Make the SA or SF subset of KDD Cup 99, as scikit-learn's ``fetch_kddcup99`` defines them.

    Parameters
    ----------
    name : {"SA", "SF"}
        SA is every normal row, then 3,377 attacks drawn with replacement. SF is the rows with
        ``logged_in`` set, as ``service`` and log(x + 0.1) of the duration and both byte counts.
    path : path, optional
        A KDD Cup 99 file; by default ``$SCIFOREST_DATA/intrusion/kddcup.data_10_percent.gz``.
    random_state : int
        Seed of SA's draw. The same seed gives scikit-learn's rows.

    Returns
    -------
    X : dict of str to ndarray
        The columns, as float64 or as text.
    y : ndarray
        1 for an attack, 0 for a normal row.
    """
    if name.upper() not in ("SA", "SF"):
        raise ValueError(f"there is no KDD subset {name!r}; choose SA or SF")
    if path is None:
        root = os.environ.get("SCIFOREST_DATA")
        path = Path(root or "$SCIFOREST_DATA").expanduser() / "intrusion" / _TEN_PERCENT
        if not path.is_file():
            raise FileNotFoundError(
                f"{name} needs {_TEN_PERCENT} from the UCI KDD Archive. "
                f"Pass its path, or save it as {path}"
            )
    traffic = read_kdd99(path)
    X, y = traffic.X, traffic.y
    if name.upper() == "SA":
        attacks = np.flatnonzero(y)
        if not len(attacks):
            raise ValueError(f"{path} has no attacks to draw")
        drawn = attacks[np.random.RandomState(random_state).randint(0, len(attacks), _SA_ATTACKS)]
        rows = np.concatenate([np.flatnonzero(y == 0), drawn])
        return {column: values[rows] for column, values in X.items()}, y[rows]
    rows = np.flatnonzero(X["logged_in"] == 1)
    return {
        column: X[column][rows] if column == "service" else np.log(X[column][rows] + 0.1)
        for column in ("duration", "service", "src_bytes", "dst_bytes")
    }, y[rows]
