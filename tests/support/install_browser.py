"""Make sure that the tests have a Chromium: the system's, Debian's package, or Playwright's own build."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.support.browser import chromium_path


def has_chromium():
    if chromium_path():
        return True
    with sync_playwright() as playwright:
        return Path(playwright.chromium.executable_path).exists()


def install():
    # Ubuntu's package of that name is only a pointer to a snap.
    if shutil.which("apt-get") and os.geteuid() == 0 and "ID=debian" in Path("/etc/os-release").read_text():
        subprocess.run(["apt-get", "update", "-qq"], check=True)
        quietly = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
        subprocess.run(["apt-get", "install", "-y", "-qq", "chromium"], check=True, env=quietly)
    else:
        subprocess.run([sys.executable, "-m", "playwright", "install", "--with-deps", "chromium"], check=True)


if __name__ == "__main__" and not has_chromium():
    install()
