"""Compile each kernel once per instruction set; `sciforest.core.kernels` chooses at import."""

import os
import sys
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

MSVC = sys.platform == "win32"
CHECKED = os.environ.get("SCIFOREST_CHECKED") == "1"
SOURCES = Path("sciforest")
GENERATED = Path("build", "checked" if CHECKED else "cython")

GCC_FLAGS = [
    "-O3",
    "-g0",
    "-ffp-contract=off",  # fused multiply-adds round differently from the reference
    "-fno-trapping-math",
    "-fno-math-errno",
    "-fno-wrapv",
    "--param=max-completely-peel-times=1",  # or GCC unrolls lane loops in place of vectorising them
    "--param=unroll-jam-min-percent=100",  # likewise, by fusing two of them
]
COMMON_FLAGS = ["/O2", "/fp:precise"] if MSVC else GCC_FLAGS
# instruction set -> (doubles per vector, compiler flags)
TARGETS = {"baseline": (2, [])}
if CHECKED:
    # Cython checks indexed access, and AddressSanitizer the pointers. The widest lanes need no
    # wide instructions, so their logic is checked on any machine.
    TARGETS["baseline"] = (8, ["-O1", "-g1", "-fsanitize=address"])
elif sysconfig.get_platform().endswith("x86_64") and "arm64" not in os.environ.get("ARCHFLAGS", ""):
    TARGETS["avx2"] = (4, ["-mavx2"])
    TARGETS["avx512"] = (
        8,
        ["-mavx512f", "-mavx512bw", "-mavx512dq", "-mavx512vl", "-mprefer-vector-width=512"],
    )


def kernel(source: Path, target: str) -> Extension:
    lanes, flags = TARGETS[target]
    if target != "baseline":
        wrapper = GENERATED / f"{source.stem}_{target}.pyx"
        if not wrapper.exists():
            wrapper.write_text(f'include "{source.name}"\n')
        source = wrapper
    return Extension(
        f"sciforest.{source.stem}",
        [source.as_posix()],
        define_macros=[("LANES", str(lanes))],
        extra_compile_args=COMMON_FLAGS + flags,
    )


GENERATED.mkdir(parents=True, exist_ok=True)
extensions = [
    kernel(source, target)
    for source in sorted(SOURCES.glob("*.pyx"))
    for target in (["baseline"] if source.stem == "_cpu" else TARGETS)
]
setup(
    ext_modules=cythonize(
        extensions,
        build_dir=str(GENERATED),
        include_path=[str(SOURCES)],
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKED,
            "initializedcheck": CHECKED,
            "wraparound": False,
            "cdivision": True,
            "auto_pickle": False,
            "show_performance_hints": not CHECKED,
        },
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
