import os
from pathlib import Path

import pytest

import hogscan
from hogscan._core import runtime


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "simd" in item.fixturenames:
            item.add_marker(pytest.mark.kernel)


@pytest.fixture(scope="session")
def data():
    """The folder of real images and annotations, which the repository does not carry."""
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("HOGSCAN_DATA", default))
    if not folder.is_dir():
        pytest.skip(f"no research data at {folder}; set HOGSCAN_DATA")
    return folder


@pytest.fixture(params=runtime.available_simd())
def simd(request):
    """Runs a test once for each instruction set of this processor."""
    before = runtime.get_simd()
    runtime.set_simd(request.param)
    yield request.param
    runtime.set_simd(before)


@pytest.fixture(autouse=True)
def _default_threads():
    yield
    hogscan.set_num_threads()
