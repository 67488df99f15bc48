"""Where a run came from."""

import hashlib
import subprocess
from pathlib import Path

from workbench import __version__
from workbench.records.runs import Provenance


def provenance_of(folder: Path, project_file: Path | None) -> Provenance:
    commit, clean = _git_state(folder)
    return Provenance(
        workbench_version=__version__,
        git_commit=commit,
        git_clean=clean,
        source_file=project_file.name if project_file else None,
        source_digest=f"sha256:{hashlib.sha256(project_file.read_bytes()).hexdigest()}" if project_file else None,
    )


def _git_state(folder: Path) -> tuple[str | None, bool | None]:
    if not any((each / ".git").exists() for each in (folder, *folder.parents)):
        return None, None
    command = ["git", "--no-optional-locks", "status", "--porcelain=v2", "--branch"]
    try:
        done = subprocess.run(command, cwd=folder, capture_output=True, timeout=10, check=True)
    except OSError, subprocess.SubprocessError:
        return None, None
    lines = done.stdout.decode(errors="replace").splitlines()
    commit = lines[0].removeprefix("# branch.oid ")
    return (None, None) if commit == "(initial)" else (commit, all(line.startswith("#") for line in lines))
