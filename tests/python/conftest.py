import pytest
import ringlet
from helpers import DEVICES


@pytest.fixture(autouse=True)
def fresh_start(tmp_path, monkeypatch):
    """Every test works in a folder of its own, with an empty plan cache."""
    monkeypatch.chdir(tmp_path)
    limit = ringlet.cache_info().limit
    ringlet.AzimuthalIntegrator().reset()
    yield
    ringlet.set_cache_limit(limit)


@pytest.fixture(params=DEVICES)
def device(request):
    """The native engine, and every OpenCL device."""
    return request.param


@pytest.fixture(params=DEVICES[1:])
def opencl(request):
    """Every OpenCL device, as ringlet.algo's default."""
    ringlet.algo.set_default_device(request.param)
    yield ringlet.algo.default_device()
    ringlet.algo.set_default_device(None)
