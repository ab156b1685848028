"""Load the compiled kernels that suit this processor."""

import os
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType


@cache
def instruction_sets() -> list[str]:
    """The builds that this machine can run, narrowest first."""
    if not find_spec("sciforest._cpu"):
        raise ImportError(
            "sciforest's compiled kernels are not built. Run `pip install -e .` in the checkout, "
            "or, if sciforest is installed already, start Python outside the checkout."
        )
    supported = import_module("sciforest._cpu").instruction_sets()
    return [
        name for name in supported if name == "baseline" or find_spec(f"sciforest._tree_{name}")
    ]


@cache
def kernel(name: str) -> ModuleType:
    """The widest build of a kernel, or the one that `$SCIFOREST_SIMD` names at its first use."""
    target = os.environ.get("SCIFOREST_SIMD") or instruction_sets()[-1]
    if target not in instruction_sets():
        choices = ", ".join(instruction_sets())
        raise ValueError(f"SCIFOREST_SIMD is {target!r}, but this machine runs only: {choices}")
    return import_module(
        f"sciforest.{name}" if target == "baseline" else f"sciforest.{name}_{target}"
    )
