import pytest

from sciforest.core.kernels import instruction_sets, kernel


@pytest.fixture(params=instruction_sets(), autouse=True)
def instruction_set(request, monkeypatch):
    """Run every equality test on every build that this machine can run."""
    monkeypatch.setenv("SCIFOREST_SIMD", request.param)
    kernel.cache_clear()
    yield
    kernel.cache_clear()
