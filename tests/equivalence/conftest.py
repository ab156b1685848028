import pytest

from sciforest._kernels import instruction_sets, load


@pytest.fixture(params=instruction_sets(), autouse=True)
def instruction_set(request, monkeypatch):
    """Run every equality test on every build that this machine can run."""
    monkeypatch.setenv("SCIFOREST_SIMD", request.param)
    load.cache_clear()
    yield
    load.cache_clear()
