"""Starting a project from one of the packaged examples."""

import shutil
from pathlib import Path

from workbench import examples
from workbench.project.config import PROJECT_FILE
from workbench.project.yamlfile import did_you_mean
from workbench.records.errors import UsageError

_FOLDER = Path(examples.__file__).parent
_OPTIONAL = "README.md"


def example_names() -> list[str]:
    return sorted(file.parent.name for file in _FOLDER.glob(f"*/{PROJECT_FILE}"))


def start_project(folder: Path, example: str) -> list[Path]:
    """Copy the example into the folder, overwriting nothing, and return the files written."""
    if example not in example_names():
        raise UsageError(f'There is no example "{example}". {did_you_mean(example, example_names())}')
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is a file. Name a folder for the project.")
    source = _FOLDER / example
    names = sorted(file.relative_to(source) for file in source.rglob("*") if file.is_file())
    names = [name for name in names if not {"__pycache__", ".oloproof"} & set(name.parts)]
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
