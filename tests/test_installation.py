"""The package works away from the checkout, whether it came as a wheel or from a git URL."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import httpx
import pytest

from tests.support.browser import serving
from tests.support.published import PublishedStore

CHECKOUT = Path(__file__).resolve().parents[1]
SHIPPED = ("workbench", "templates", "static")
UV = [sys.executable, "-m", "uv", "--quiet"]


def run(*command, cwd):
    subprocess.run(list(map(str, command)), cwd=cwd, check=True)


@pytest.fixture
def source(tmp_path):
    copy = tmp_path / "source"
    for folder in SHIPPED:
        shutil.copytree(CHECKOUT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__", ".oloproof"))
    for file in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(CHECKOUT / file, copy)
    return copy


def as_wheel(source):
    run(*UV, "build", "--wheel", cwd=source)
    return next((source / "dist").glob("*.whl"))


def as_git_url(source):
    run("git", "init", "--quiet", cwd=source)
    run("git", "add", ".", cwd=source)
    run("git", "-c", "user.name=test", "-c", "user.email=test@example.test", "commit", "-qm", "Test", cwd=source)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [as_wheel, as_git_url])
def test_it_serves_its_pages_and_files_once_installed(package, source, tmp_path):
    wanted = {
        file.relative_to(source).as_posix().removeprefix("workbench/")
        for folder in SHIPPED
        for file in (source / folder).rglob("*")
        if file.is_file()
    }
    environment = tmp_path / "environment"
    run(*UV, "venv", "--python", sys.executable, environment, cwd=tmp_path)
    run(*UV, "pip", "install", "--python", environment, "--no-deps", package(source), cwd=tmp_path)
    shutil.rmtree(source)
    installed = next(environment.rglob("site-packages"))
    # It borrows the libraries of this environment. A path file adds that folder without its editable install.
    (installed / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    assert [name for name in wanted if not (installed / "workbench" / name).exists()] == []
    assert not (installed / "oloproof").exists()

    with PublishedStore(tmp_path) as published:
        published.whole_run(10)
    scripts = environment / ("Scripts" if os.name == "nt" else "bin")
    run(scripts / "oloproof-workbench", "runs", cwd=tmp_path)
    with serving(tmp_path, command=[scripts / "oloproof"]) as served, httpx.Client(trust_env=False) as client:
        page = client.get(served.sign_in, follow_redirects=True)
        assert "desk" in page.text
        files = re.findall(r'="(/static/[^"]+)"', page.text)
        assert len(files) >= 6
        assert {client.get(served.url + file).status_code for file in files} == {200}
