import shutil
from types import SimpleNamespace

import pytest

from tests.support.sharing import canary_selection, outgoing, workspace_at
from workbench.store.paths import Paths
from workbench.store.store import Store


@pytest.fixture(scope="session")
def _made(tmp_path_factory):
    root = tmp_path_factory.mktemp("project")
    with Store(Paths(root)) as store:
        selection, runs = canary_selection(store)
        return SimpleNamespace(root=root, selection=selection, runs=runs, files=outgoing(store, selection))


@pytest.fixture
def project(_made, tmp_path):
    """Three runs full of canaries and their saved selection. `files` is what a default push of it sends."""
    root = shutil.copytree(_made.root, tmp_path / "project")
    with Store(Paths(root)) as store:
        yield SimpleNamespace(**vars(_made) | {"root": root, "store": store})


@pytest.fixture
def workspace(tmp_path):
    with workspace_at(tmp_path / "team") as workspace:
        yield workspace
