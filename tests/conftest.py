from pathlib import Path

import pytest
from hypothesis import settings

from workbench.store.paths import Paths
from workbench.store.store import Store

pytest_plugins = ["tests.support.browser", "tests.support.demo", "tests.support.peer", "tests.support.stocked"]

SHARED = Path(__file__).resolve().parents[2] / "shared"

settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def private_state(tmp_path_factory, monkeypatch):
    """No test reads or writes the real user's files or settings."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))
    monkeypatch.delenv("OLOPROOF_HOME", raising=False)


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("the real data in ../shared is not beside this checkout")
    return SHARED


@pytest.fixture
def store(tmp_path):
    """The store of an empty project in tmp_path."""
    with Store(Paths(tmp_path)) as store:
        yield store
