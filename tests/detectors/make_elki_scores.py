"""Write elki-wdbc.csv: what ELKI 0.7.1 returns for the standardised wdbc rows, unconverted.

Needs Java and Debian's `elki` package. Run `python tests/detectors/make_elki_scores.py`.
"""

import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from sciforest import datasets

JAR = "/usr/share/java/elki.jar"
K = 10
START_ROWS = [30, 130, 230]  # of k-means
LINEAR = "-abod.kernelfunction kernel.LinearKernelFunction"


def elki(path, algorithm):
    command = (
        f"java -cp {JAR} de.lmu.ifi.dbs.elki.application.KDDCLIApplication -dbc.in {path} "
        f"-dbc.filter FixedDBIDsFilter -dbc.startid 0 -algorithm outlier.{algorithm} "
        "-evaluator NoAutomaticEvaluation -resulthandler ResultWriter"
    )
    output = subprocess.run(command.split(), capture_output=True, text=True, check=True).stdout
    scores = dict(re.findall(r"^ID=(\d+) .*=(\S+)\s*$", output, re.MULTILINE))
    return [float(scores[str(row)]) for row in range(len(scores))]


def main():
    X = datasets.load("wdbc")[0]
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    means = ":".join(",".join(map(repr, row)) for row in Z[START_ROWS].tolist())
    algorithms = {
        "KNN": f"distance.KNNOutlier -knno.k {K}",
        "ORCA": f"distance.KNNWeightOutlier -knnwod.k {K}",
        "ODIN": f"distance.ODIN -odin.k {K}",
        "LOF": f"lof.LOF -lof.k {K}",
        "COF": f"lof.COF -cof.k {K}",
        "ABOD": f"anglebased.ABOD {LINEAR}",
        "FastABOD": f"anglebased.FastABOD -fastabod.k {K} {LINEAR}",
        "KMeansOutlier": (
            "clustering.KMeansOutlierDetection -kmeans.algorithm KMeansLloyd "
            f"-kmeans.k {len(START_ROWS)} -kmeans.initialization PredefinedInitialMeans "
            f"-kmeans.means {means}"
        ),
    }
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(path := Path(folder, "rows.csv"), Z, "%.17g", ",")
        scores = np.transpose([elki(path, algorithm) for algorithm in algorithms.values()])
    target = Path(__file__).with_name("elki-wdbc.csv")
    np.savetxt(target, scores, "%.13g", ",", header=",".join(algorithms), comments="")


if __name__ == "__main__":
    main()
