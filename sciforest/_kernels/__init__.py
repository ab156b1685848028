"""Load the compiled kernels that suit this processor."""

import os
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sciforest._kernels import forests, points, scalar


class Kernels:
    """Every kernel of one instruction set's build."""

    def __init__(self, target: str) -> None:
        for name in f"forests_{target}", f"points_{target}", "scalar":
            module = import_module(f"{__name__}.{name.removesuffix('_baseline')}")
            for key, value in vars(module).items():
                if getattr(value, "__module__", None) == module.__name__:
                    setattr(self, key, value)

    if TYPE_CHECKING:
        draw_subsamples = staticmethod(forests.draw_subsamples)
        grow_trees = staticmethod(forests.grow_trees)
        Walker = forests.Walker
        blame = staticmethod(forests.blame)
        Attender = forests.Attender
        Router = forests.Router
        attention_keys = staticmethod(forests.attention_keys)
        nearest = staticmethod(forests.nearest)
        k_means = staticmethod(forests.k_means)
        group_totals = staticmethod(forests.group_totals)

        extremes = staticmethod(points.extremes)
        is_within = staticmethod(points.is_within)
        distinct_rows = staticmethod(points.distinct_rows)
        screened_nearest = staticmethod(points.screened_nearest)
        screened_covering = staticmethod(points.screened_covering)
        Leaves = points.Leaves
        chaining_distances = staticmethod(points.chaining_distances)
        log_abof_among = staticmethod(points.log_abof_among)
        log_abof = staticmethod(points.log_abof)
        tail_lengths = staticmethod(points.tail_lengths)
        landmark_distances = staticmethod(points.landmark_distances)

        instruction_sets = staticmethod(scalar.instruction_sets)
        bin_counts = staticmethod(scalar.bin_counts)
        Checker = scalar.Checker
        total_costs = staticmethod(scalar.total_costs)


@cache
def instruction_sets() -> list[str]:
    """The builds that this machine can run, narrowest first."""
    if not find_spec(f"{__name__}.scalar"):
        raise ImportError(
            "sciforest's compiled kernels are not built. Run `pip install -e .` in the checkout, "
            "or, if sciforest is installed already, start Python outside the checkout."
        )
    supported = import_module(f"{__name__}.scalar").instruction_sets()
    return [
        name for name in supported if name == "baseline" or find_spec(f"{__name__}.forests_{name}")
    ]


@cache
def load() -> Kernels:
    """The widest build, or the one that `$SCIFOREST_SIMD` names at the first call."""
    target = os.environ.get("SCIFOREST_SIMD") or instruction_sets()[-1]
    if target not in instruction_sets():
        choices = ", ".join(instruction_sets())
        raise ValueError(f"SCIFOREST_SIMD is {target!r}, but this machine runs only: {choices}")
    return Kernels(target)
