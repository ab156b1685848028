"""Turn subsets and contenders into keyed runs, in batches that can share their work."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from sciforest.detectors.base import PointDetector
from sciforest.study.contenders import Contender
from sciforest.study.identity import describe, package_code, package_version
from sciforest.study.store import Row
from sciforest.study.subsets import Subset
from sciforest.study.workspace import Workspace


@dataclass(frozen=True)
class Run:
    """A detector, and all that is known about its result before it runs."""

    detector: Any
    facts: Row


@dataclass(frozen=True)
class Batch:
    """Runs on the same rows, which go to one worker."""

    subset: Subset
    runs: list[Run]

    def workspace(self) -> Workspace:
        facts = self.runs[0].facts
        table, y = self.subset.sample(facts["rows"], facts["seed"])
        needs = [getattr(run.detector, "n_neighbors", None) for run in self.runs]
        valid = [int(k) for k in needs if isinstance(k, Integral) and 0 < int(k) < len(y)]
        return Workspace(table, y, max(valid, default=0))


def plan(
    subsets: Sequence[Subset], contenders: Sequence[Contender], seed: int, max_rows: int | None
) -> list[Batch]:
    _refuse_twins([contender.name for contender in contenders], "detectors", "Contender a name")
    _refuse_twins([f"{s.dataset}, {s.attack}" for s in subsets], "subsets", "a dataset name")
    batches = []
    for subset in subsets:
        groups: dict[tuple[int, str], dict[str, Run]] = defaultdict(dict)
        for run in _runs(subset, contenders, seed, max_rows):
            sharers = "" if isinstance(run.detector, PointDetector) else run.facts["algorithm"]
            groups[run.facts["rows"], sharers][run.facts["key"]] = run
        batches += [Batch(subset, list(runs.values())) for runs in groups.values()]
    return batches


def _refuse_twins(names: list[str], kind: str, remedy: str) -> None:
    if not names:
        raise ValueError(f"the study has no {kind}")
    name, uses = Counter(names).most_common(1)[0]
    if uses > 1:
        raise ValueError(f"two {kind} are both called {name!r}; give each {remedy} of its own")


def _runs(
    subset: Subset, contenders: Sequence[Contender], seed: int, max_rows: int | None
) -> Iterator[Run]:
    common = {
        "dataset": subset.dataset,
        "attack": subset.attack,
        "category": subset.category,
        "seed": seed,
        "total_rows": len(subset.y),
        "data_sha256": subset.fingerprint(),
        "version": package_version("sciforest"),
    }
    for contender in contenders:
        rows = min(filter(None, [len(subset.y), contender.row_budget, max_rows]))
        for setting, detector in contender.configurations(rows, seed):
            facts = common | {
                "algorithm": contender.name,
                "family": contender.family,
                "setting": _json(describe(setting)),
                "detector": _json(describe(detector)),
                "rows": rows,
            }
            key = hashlib.sha256((_json(facts) + package_code()).encode()).hexdigest()
            yield Run(detector, facts | {"key": key})


def _json(value: Any) -> str:
    return json.dumps(value, sort_keys=True)
