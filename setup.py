"""Compile the kernels for each instruction set; `sciforest._kernels` chooses at run time."""

import os
import sys
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

MSVC = sys.platform == "win32"
CHECKED = os.environ.get("SCIFOREST_CHECKED") == "1"
SOURCES = Path("sciforest", "_kernels")
GENERATED = Path("build", "checked" if CHECKED else "cython")
# On macOS, one build may be for two kinds of processor.
MACHINES = (sys.platform == "darwin" and os.environ.get("ARCHFLAGS")) or sysconfig.get_platform()
UNIVERSAL = "universal2" in MACHINES or ("x86_64" in MACHINES and "arm64" in MACHINES)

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
elif UNIVERSAL or "x86_64" in MACHINES:
    TARGETS["avx2"] = (4, ["-mavx2"])
    TARGETS["avx512"] = (
        8,
        ["-mavx512f", "-mavx512bw", "-mavx512dq", "-mavx512vl", "-mprefer-vector-width=512"],
    )


def kernel(name: str, target: str) -> Extension:
    lanes, flags = TARGETS[target]
    source = SOURCES / f"{name}.pyx"
    if target != "baseline":
        if UNIVERSAL:  # the arm64 half would reject them
            flags = [word for flag in flags for word in ("-Xarch_x86_64", flag)]
        wrapper = GENERATED / f"{name}_{target}.pyx"
        if not wrapper.exists():
            wrapper.write_text(f'include "{source.name}"\n')
        source = wrapper
    return Extension(
        f"sciforest._kernels.{source.stem}",
        [source.as_posix()],
        define_macros=[("LANES", str(lanes))],
        extra_compile_args=COMMON_FLAGS + flags,
    )


GENERATED.mkdir(parents=True, exist_ok=True)
extensions = [kernel(name, target) for name in ("forests", "points") for target in TARGETS]
extensions.append(kernel("scalar", "baseline"))
setup(
    ext_modules=cythonize(
        extensions,
        build_dir=str(GENERATED),
        include_path=[".", str(SOURCES)],
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKED,
            "initializedcheck": CHECKED,
            "wraparound": False,
            "cdivision": True,
            "auto_pickle": False,
            "binding": False,  # or each module compiles a function type of its own
            "show_performance_hints": not CHECKED,
        },
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
