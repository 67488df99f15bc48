"""Starting a project from one of the packaged examples."""

import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from workbench import examples
from workbench.project.config import PROJECT_FILE
from workbench.project.yamlfile import did_you_mean
from workbench.records.errors import UsageError

_FOLDER = Path(examples.__file__).parent
_OPTIONAL = "README.md"
_GENERATOR = "make_cases.py"
_NOT_PART_OF_IT = shutil.ignore_patterns("__pycache__", ".oloproof")


def example_names() -> list[str]:
    return sorted(file.parent.name for file in _FOLDER.glob(f"*/{PROJECT_FILE}"))


def start_project(folder: Path, example: str) -> list[Path]:
    """Copy the example into the folder, overwriting nothing, and return the files written."""
    if example not in example_names():
        raise UsageError(f'There is no example "{example}". {did_you_mean(example, example_names())}')
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is a file. Name a folder for the project.")
    with TemporaryDirectory() as staged:
        shutil.copytree(_FOLDER / example, staged, ignore=_NOT_PART_OF_IT, dirs_exist_ok=True)
        # A dataset that is too large to ship is written by a script.
        if Path(staged, _GENERATOR).exists():
            subprocess.run([sys.executable, "-I", _GENERATOR], cwd=staged, check=True)
        return _copy_new(Path(staged), folder)


def _copy_new(source: Path, folder: Path) -> list[Path]:
    names = sorted(file.relative_to(source) for file in source.rglob("*") if file.is_file())
    present = [name for name in names if (folder / name).exists() or (folder / name).is_symlink()]
    if clashes := [str(name) for name in present if str(name) != _OPTIONAL]:
        raise UsageError(
            f"{folder.resolve()} already has {', '.join(clashes)}, so nothing was written. "
            "Name a new folder, as in `oloproof init evals`."
        )
    written = [folder / name for name in names if name not in present]
    for file in written:
        file.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / file.relative_to(folder), file)
    return written
