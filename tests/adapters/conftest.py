import pytest


@pytest.fixture(scope="module")
def pm():
    """Interpreting graphs this small is quicker than compiling them."""
    with pytest.importorskip("pytensor").config.change_flags(mode="FAST_COMPILE", cxx=""):
        yield pytest.importorskip("pymc")
