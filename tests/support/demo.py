"""The demo project, built once and copied for each test."""

import shutil

import pytest

from tests.support.browser import serving


@pytest.fixture(scope="session")
def built_demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(folder / "cache"))
        with serving(folder, "--keep", "demo", subcommand="demo"):
            return folder / "demo"


@pytest.fixture
def demo(built_demo, tmp_path):
    return shutil.copytree(built_demo, tmp_path / "demo")
