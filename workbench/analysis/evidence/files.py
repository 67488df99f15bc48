"""A bundle as files. Reading is strict: whatever is not understood is a difference, never passed over."""

import hashlib
import io
import re
from collections.abc import Iterable, Iterator
from itertools import batched

import msgspec
from msgspec.structs import replace

from workbench import __version__
from workbench.analysis.evidence.differences import require_same
from workbench.records.bundles import FORMAT, Bundle, Files, Manifest, MismatchError, RunHeader, SharedCase, SharedRun
from workbench.records.cases import Case
from workbench.records.digests import digest
from workbench.records.jsontext import to_json
from workbench.records.selection import SELECTION_FILE, Selection

MANIFEST = "bundle.json"

_RUN_ID = r"[A-Za-z0-9_-]{1,64}"
_HEADER = re.compile(rf"runs/({_RUN_ID})/header\.json")
_UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
_BATCH_CASES = 1024
_BATCH_BYTES = 2**19
_encode_lines = msgspec.json.Encoder().encode_lines
_decode_case = msgspec.json.Decoder(SharedCase).decode


def header_path(run_id: str) -> str:
    return f"runs/{run_id}/header.json"


def cases_path(run_id: str) -> str:
    return f"runs/{run_id}/measurements.jsonl"


def files_of(bundle: Bundle, includes: frozenset[str]) -> Files:
    files = {SELECTION_FILE: _readable(bundle.selection)} if bundle.selection else {}
    for each in bundle.runs:
        files[header_path(each.header.run.run_id)] = _readable(each.header)
        files[cases_path(each.header.run.run_id)] = each.measurements
    return {MANIFEST: _readable(_manifest(bundle, files, tuple(sorted(includes)), __version__))} | files


def measurements_of(shared: Iterator[SharedCase]) -> tuple[bytes, list[Case]]:
    """The text of a measurements file, and the cases as it has them."""
    text, cases = io.BytesIO(), []
    for batch in batched(shared, _BATCH_CASES, strict=False):
        text.write(_encode_lines(batch))
        cases += cases_of(batch)
    return text.getvalue(), cases


def batches_in(run: SharedRun) -> Iterator[tuple[int, list[SharedCase]]]:
    """The cases of its measurements file, each batch with the position of its first."""
    text, start = io.BytesIO(run.measurements), 0
    while lines := text.readlines(_BATCH_BYTES):
        batch: list[SharedCase] = []
        try:
            for line in lines:
                batch.append(_decode_case(line))
        except _UNREADABLE as error:
            place = f"{cases_path(run.header.run.run_id)}, line {start + len(batch) + 1}"
            raise MismatchError(f"{place}: it cannot be read ({error}).") from error
        yield start, batch
        start += len(batch)


def cases_of(shared: Iterable[SharedCase]) -> list[Case]:
    return [Case(each.id, each.input, each.expected, each.metadata, each.group_id) for each in shared]


def manifest_in(files: Files) -> Manifest:
    manifest = _document(files, MANIFEST, Manifest)
    if manifest.format != FORMAT:
        raise MismatchError(
            f"{MANIFEST}: format is {manifest.format}, and this workbench reads {FORMAT}. "
            "If a newer one wrote it, upgrade oloproof-workbench."
        )
    return manifest


def bundle_in(files: Files, manifest: Manifest) -> Bundle:
    run_ids = [match[1] for path in manifest.files if (match := _HEADER.fullmatch(path))]
    selection = _document(files, SELECTION_FILE, Selection) if manifest.kind == "selection" else None
    if not selection and len(run_ids) != 1:
        raise MismatchError(f"{MANIFEST}: a run's bundle holds one run, and this lists {len(run_ids)}.")
    known = {MANIFEST, *map(header_path, run_ids), *map(cases_path, run_ids), *([SELECTION_FILE] if selection else [])}
    if others := files.keys() - known:
        raise MismatchError(f"{min(others)}: this file is no part of the bundle. Move it out if it is your own.")
    return Bundle([_run(files, run_id) for run_id in run_ids], selection)


def check_seal(files: Files, manifest: Manifest, bundle: Bundle) -> None:
    """Catches an edit of what cannot be recomputed, such as a name or a time."""
    others = {path: text for path, text in files.items() if path != MANIFEST}
    found = _manifest(bundle, others, manifest.includes, manifest.workbench_version)
    for path, stated in manifest.files.items():
        if path in found.files and found.files[path] != stated:
            raise MismatchError(f"{path}: its SHA-256 is not the one in {MANIFEST}, so one of them was edited.")
    require_same(f"{MANIFEST}: ", manifest, found)


def _manifest(bundle: Bundle, files: Files, includes: tuple[str, ...], version: str) -> Manifest:
    manifest = Manifest(
        kind="selection" if bundle.selection else "run",
        id=bundle.selection.id if bundle.selection else bundle.runs[0].header.run.run_id,
        workbench_version=version,
        includes=includes,
        files={path: f"sha256:{hashlib.sha256(text).hexdigest()}" for path, text in files.items()},
    )
    return replace(manifest, digest=digest("bundle", manifest))


def _readable(record: object) -> bytes:
    return msgspec.json.format(to_json(record).encode(), indent=2) + b"\n"


def _text(files: Files, path: str) -> bytes:
    if path not in files:
        raise MismatchError(f"{path}: this file is missing.")
    return files[path]


def _document[T](files: Files, path: str, kind: type[T]) -> T:
    try:
        record = msgspec.json.decode(_text(files, path), type=kind)
        # Written out again, the record shows any field that it did not take, or that the file lacked.
        require_same(f"{path}: ", msgspec.json.decode(files[path]), record, "the format has")
    except _UNREADABLE as error:
        raise MismatchError(f"{path}: it cannot be read ({error}).") from error
    return record


def _run(files: Files, run_id: str) -> SharedRun:
    header = _document(files, header_path(run_id), RunHeader)
    require_same(f"{header_path(run_id)}: run.run_id", header.run.run_id, run_id, "its folder is named")
    return SharedRun(header, _text(files, cases_path(run_id)))
