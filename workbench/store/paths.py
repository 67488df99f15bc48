"""Where a project keeps things."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from workbench.records.errors import UsageError

MIRROR_FILE = "mirror.sqlite"


@dataclass(frozen=True)
class Paths:
    root: Path

    @property
    def folder(self) -> Path:
        return self.root / ".oloproof"

    @property
    def published(self) -> Path:
        return self.folder / "store.sqlite"

    @property
    def evidence(self) -> Path:
        return self.folder / "workbench" / "evidence.sqlite"

    @property
    def mirror(self) -> Path:
        """Beside the evidence, unless the project is read-only."""
        return (self.evidence.parent if _writable(self.evidence.parent) else self.private) / MIRROR_FILE

    @property
    def read_only(self) -> bool:
        return not (_writable(self.evidence.parent) and _writable(self.evidence))

    @property
    def locks(self) -> Path:
        return self.evidence.parent / "locks"

    @property
    def bundles(self) -> Path:
        return self.folder / "bundles"

    @property
    def private(self) -> Path:
        """This user's folder for this project, outside it."""
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        return cache / "oloproof-workbench" / hashlib.sha256(os.fsencode(self.root)).hexdigest()[:16]

    def create(self, folder: Path) -> None:
        """Make a folder of ours, keeping the store out of version control."""
        if folder.is_relative_to(self.private):
            self.private.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(parents=True, exist_ok=True)
        ignore = self.folder / ".gitignore"
        if folder.is_relative_to(self.folder) and not ignore.exists():
            ignore.write_text("*\n", encoding="utf-8")


def find_project(directory: Path | None = None) -> Paths:
    """The folder given; or OLOPROOF_HOME; or the nearest project going up; or the current folder."""
    if named := directory or os.environ.get("OLOPROOF_HOME"):
        root = Path(os.path.expanduser(named)).resolve()  # noqa: PTH111 - Path.expanduser raises for an unknown user
        if not root.is_dir():
            raise UsageError(f"{named} is not a folder. Name the project folder, which holds .oloproof/.")
        return Paths(root.parent if root.name == ".oloproof" else root)
    here = Path.cwd().resolve()
    return next((paths for folder in (here, *here.parents) if _is_project(paths := Paths(folder))), Paths(here))


def _writable(path: Path) -> bool:
    """Whether it may be written to, or else made."""
    return os.access(next(each for each in (path, *path.parents) if each.exists()), os.W_OK)


def _is_project(paths: Paths) -> bool:
    # A bare .oloproof/ is not enough: the published engine keeps keys in the home folder's.
    return any(file.exists() for file in (paths.root / "oloproof.yaml", paths.published, paths.evidence))
