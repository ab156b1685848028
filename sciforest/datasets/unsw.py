"""The training and testing parts of UNSW-NB15."""

import numpy as np

from sciforest.datasets.connections import UNUSED, find_start, read_records
from sciforest.datasets.traffic import NORMAL, FilePath, Traffic

UNSW_NB15 = "UNSW-NB15"
FEATURES = """
    dur proto service state spkts dpkts sbytes dbytes rate sttl dttl sload dload sloss dloss sinpkt
    dinpkt sjit djit swin stcpb dtcpb dwin tcprtt synack ackdat smean dmean trans_depth
    response_body_len ct_srv_src ct_state_ttl ct_dst_ltm ct_src_dport_ltm ct_dst_sport_ltm
    ct_dst_src_ltm is_ftp_login ct_ftp_cmd ct_flw_http_mthd ct_src_ltm ct_srv_dst is_sm_ips_ports
""".split()  # noqa: SIM905
COLUMNS = ["id", *FEATURES, "attack_cat", "label"]
_RAW_WIDTH = 49
WIDTHS = (len(COLUMNS), _RAW_WIDTH)
_NUMBERS = set(FEATURES) - {"proto", "service", "state"}


def read_unsw_nb15(path: FilePath) -> Traffic:
    """Read ``UNSW_NB15_training-set.csv`` or ``UNSW_NB15_testing-set.csv``.

    ``id`` is dropped with the two label columns: the files list attacks together, so it gives
    the label away.
    """
    start = find_start(path)
    if start and len(start.headings) == _RAW_WIDTH:
        raise ValueError(
            f"{path} has the {_RAW_WIDTH} columns of a raw UNSW-NB15 file; "
            "use the training or testing set, which has 45"
        )
    if start is None or not (start.has_header or len(start.headings) == len(COLUMNS)):
        raise ValueError(f"{path} is not a UNSW-NB15 training or testing set, which has 45 columns")
    header = start.headings if start.has_header else COLUMNS
    if missing := [name for name in (*FEATURES, "attack_cat") if header.count(name) != 1]:
        raise ValueError(f"{path} needs one of each UNSW-NB15 column: {', '.join(missing)}")
    names = [name if name in COLUMNS[1:] else f"{UNUSED} {j}" for j, name in enumerate(header)]
    columns = read_records(path, start, names, _NUMBERS | ({"label"} & set(names)))
    labels = np.where(columns["attack_cat"] == "", NORMAL, columns["attack_cat"])
    traffic = Traffic(UNSW_NB15, {name: columns[name] for name in FEATURES}, labels)
    if len(rows := np.flatnonzero(traffic.y != columns.get("label", traffic.y))):
        raise ValueError(f"{path}, row {rows[0] + 1}: attack_cat and label disagree")
    return traffic
