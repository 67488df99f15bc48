"""What a source file imports, read from its text: for code that we cannot watch as it loads."""

import re
from pathlib import Path

ANY_MODULE = "*"
_IMPORTS = re.compile(r"(?:\bfrom\s+\S+\s+)?\bimport\b[ \t]*(?:\([^)]*\)|.*)")


def imported_names(path: Path) -> set[str]:
    """The words of its import statements; where it imports by a computed name, all its words and any module."""
    try:
        source = path.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return set()
    if "import_module" in source or "__import__" in source:
        return {ANY_MODULE, *re.findall(r"\w+", source)}
    return set(re.findall(r"\w+", " ".join(_IMPORTS.findall(source))))


def modules_beside(script: Path, *folders: Path) -> set[Path]:
    """The modules and packages in a script's folder, or in those named, that it imports, directly or not."""
    found: set[Path] = set()
    pending = [script]
    while pending:
        for name in imported_names(pending.pop()) - {ANY_MODULE}:
            for folder in {script.parent, *folders}:
                files = {*folder.glob(f"{name}.py"), *folder.glob(f"{name}/**/*.py")} - found
                found |= files
                pending += files
    return found
