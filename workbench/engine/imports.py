"""What a source file imports, read from its text: for code that we cannot watch as it loads."""

import hashlib
import re
import sys
from contextlib import suppress
from pathlib import Path

ANY_MODULE = "*"
_IMPORTS = re.compile(r"(?:\bfrom\s+\S+\s+)?\bimport\b[ \t]*(?:\([^)]*\)|.*)")
_SDK = ("oloproof", "workbench")


def imported_names(path: Path) -> set[str]:
    """The words of its import statements; where it imports by a computed name, all its words and any module."""
    try:
        source = path.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return set()
    if "import_module" in source or "__import__" in source:
        return {ANY_MODULE, *re.findall(r"\w+", source)}
    return set(re.findall(r"\w+", " ".join(_IMPORTS.findall(source))))


def modules_beside(script: Path) -> set[Path]:
    """The modules and packages in a script's folder that it imports, directly or not."""
    found: set[Path] = set()
    pending = [script]
    while pending:
        for name in imported_names(pending.pop()) - {ANY_MODULE}:
            files = {*script.parent.glob(f"{name}.py"), *script.parent.glob(f"{name}/**/*.py")} - found
            found |= files
            pending += files
    return found


def package_digest(name: str) -> str | None:
    """Of the hashes that installers keep of a package's files, which a fresh install of that release repeats."""
    if name in sys.stdlib_module_names or name in _SDK or not name.isidentifier():
        return None
    entry = re.compile(rb"\n%s[/.][^,\n]*,\w+=[^,\n]+" % name.encode())
    for folder in map(Path, sys.path):
        with suppress(OSError):
            if (folder / name).is_dir() or (folder / f"{name}.py").is_file():
                records = b"".join(b"\n" + each.read_bytes() for each in folder.glob("*.dist-info/RECORD"))
                entries = sorted(entry.findall(records))
                return hashlib.sha256(b"".join(entries)).hexdigest()[:32] if entries else None
    return None
