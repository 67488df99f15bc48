import pytest

from workbench.actions.running import read_request, run_request


@pytest.fixture
def run_project(store, tmp_path):
    """Runs the project in tmp_path, in this process."""
    return lambda **options: run_request(store, read_request(tmp_path / "oloproof.yaml"), **options).run
