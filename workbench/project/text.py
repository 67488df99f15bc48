"""A file's text. A code page cannot be told from the bytes, so it is named by the user and never guessed."""

import codecs
import json
import re
from dataclasses import dataclass
from pathlib import Path

from workbench.project.files import read_bytes
from workbench.records.errors import UsageError

CODE_PAGES = {
    "cp1252": "Western European",
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp1257": "Baltic",
    "cp1258": "Vietnamese",
    "cp874": "Thai",
    "cp932": "Japanese",
    "gb18030": "Simplified Chinese",
    "cp950": "Traditional Chinese",
    "cp949": "Korean",
    "mac-roman": "Western European, on a Mac",
}
"""Those in which Excel saves plain CSV."""


@dataclass(frozen=True)
class Encoding:
    name: str | None = None
    """As the user wrote it. None is Unicode."""
    how_to_name: str | None = None
    """For messages: "with --encoding"."""


UNICODE = Encoding()


class EncodingError(UsageError):
    """Naming the right encoding would mend it."""


def read_text(path: Path, encoding: Encoding = UNICODE) -> str:
    content = read_bytes(path)
    try:
        # detect_encoding tells UTF-8, UTF-16 and UTF-32 apart by their first bytes.
        text = content.decode(encoding.name or json.detect_encoding(content))
    except UnicodeDecodeError as error:
        raise _undecodable(path, error, encoding) from error
    except (LookupError, ValueError) as error:
        raise EncodingError(f'{path}: "{encoding.name}" is not an encoding. Name one such as cp1252.') from error
    if encoding.name:
        _check_is_not_unicode(path, content, encoding.name)
    return text.removeprefix("\ufeff")


def _check_is_not_unicode(path: Path, content: bytes, name: str) -> None:
    """A name outlives the file that it was given for, and most code pages would garble Unicode without an error."""
    if codecs.lookup(name).name.startswith("utf") or content.isascii():
        return
    if json.detect_encoding(content) != "utf-8" or content.decode(errors="ignore").encode() == content:
        raise EncodingError(f"{path} is Unicode, and reading it as {name} would garble it. Name no encoding for it.")


def _undecodable(path: Path, error: UnicodeDecodeError, encoding: Encoding) -> EncodingError:
    before = error.object[: error.start].decode(encoding.name or error.encoding, errors="replace")
    line = 1 + before.count("\n") + before.count("\r") - before.count("\r\n")
    start = re.split(r"[\r\n]", before[-30:])[-1]
    place = f"after {start!r}" if start else "at its start"
    saved_as = "CSV UTF-8" if path.suffix.lower() == ".csv" else "UTF-8"
    remedy = f"Save the file as {saved_as}."
    if encoding.how_to_name:
        remedy = (
            f"Save the file as {saved_as}, or name its encoding {encoding.how_to_name}. "
            "Excel's plain CSV is cp1252 in Western Europe and the Americas."
        )
    return EncodingError(
        f"{path}, line {line}: the text {place} is not {encoding.name or error.encoding.upper()}. {remedy}"
    )
