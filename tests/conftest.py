import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick",
    max_examples=15,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile("brief", settings.get_profile("quick"), max_examples=5)
settings.register_profile("thorough", settings.get_profile("quick"), max_examples=300)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))

# A shell's background job ignores Ctrl-C, and tests of endless loops rely on it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    """Tests neither read nor fill the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("INTERP_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("INTERP_CACHE_MB", "0")
        yield


@pytest.fixture(scope="session", autouse=bool(os.environ.get("INTERP_TEST_GUARDS")))
def _guard_pages():
    from tests.safety.guards import guarding

    with guarding():
        yield


@pytest.fixture(scope="session")
def models():
    """The folder of outside models, which has `real/`, `small/` and `inputs/`."""
    folder = os.environ.get("INTERP_TEST_MODELS")
    if not folder:
        pytest.skip("INTERP_TEST_MODELS does not name a folder of models")
    return Path(folder)
