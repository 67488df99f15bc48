"""A bundle as the body of one request: its files, by path, in gzipped MessagePack."""

import gzip
import io
import zlib

import msgspec

from workbench.records.bundles import Files
from workbench.records.errors import UsageError
from workbench.records.workspace import MAX_PUSH_BYTES, MAX_UNPACKED_BYTES


class TooLargeError(UsageError):
    kind = "too_large"

    def __init__(self) -> None:
        super().__init__(
            f"A push takes at most {MAX_UNPACKED_BYTES >> 20} MB, or {MAX_PUSH_BYTES >> 20} MB compressed, and this "
            "is more. Allow less content under `egress`, or hand over a bundle from `oloproof export`."
        )


def packed(files: Files) -> bytes:
    whole = msgspec.msgpack.encode(files)
    if len(whole) > MAX_UNPACKED_BYTES or len(body := gzip.compress(whole, 3, mtime=0)) > MAX_PUSH_BYTES:
        raise TooLargeError
    return body


def unpacked(body: bytes) -> Files:
    try:
        whole = gzip.GzipFile(fileobj=io.BytesIO(body)).read(MAX_UNPACKED_BYTES + 1)
        if len(whole) > MAX_UNPACKED_BYTES:
            raise TooLargeError
        return msgspec.msgpack.decode(whole, type=Files)
    except (OSError, EOFError, zlib.error, msgspec.DecodeError, UnicodeDecodeError) as error:
        raise UsageError(f"This is not a whole push ({error}). Send it again with `oloproof push`.") from error
