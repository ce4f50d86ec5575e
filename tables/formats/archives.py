"""Unpacks a compressed file, or the one table in an archive, into a temporary folder."""

import bz2
import gzip
import lzma
import re
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from compression import zstd
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any

from kume.algorithms.specs.errors import InvalidInput, Unsupported, listing
from kume.tables.formats.damage import refusing_damage
from kume.tables.formats.signatures import ZIP, first_bytes, refuse, zipped_format
from kume.tables.limits import check

_MOST_LAYERS = 4
_COMPRESSIONS: dict[str, tuple[bytes, Callable[[Path], Any]]] = {
    "gzip": (rb"\x1f\x8b\x08", gzip.open),
    "zstd": (rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18", zstd.open),
    "bzip2": (rb"BZh[1-9](1AY&SY|\x17rE8P)", bz2.open),
    "xz": (rb"\xfd7zXZ\0", lzma.open),
}
_LITTER = re.compile(r"(?i)(^|/)(__MACOSX/|\.(?!\.?/)|(thumbs\.db|desktop\.ini|_SUCCESS)$|~\$)")
_DOCUMENTATION = re.compile(
    r"(?i)(^|/)(read_?me|licen[cs]e|copying|citation|changelog)(\.\w+)?$|\.(md|rst|pdf|html?|docx?|png|jpe?g|names)$"
)


@dataclass
class Unpacked:
    path: Path
    read_as: dict[str, Any] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


@contextmanager
def unpacked(path: Path, member: str | None) -> Iterator[Unpacked]:
    """A file that is not packed is given as it is. No name from an archive is ever used as a path."""
    found = Unpacked(path)
    with ExitStack() as folders:
        for layer in range(_MOST_LAYERS + 1):
            if not (packing := _packing_of(found.path)):
                break
            if layer == _MOST_LAYERS:
                raise Unsupported(f"the file is packed more than {_MOST_LAYERS} times over; unpack it first")
            target = Path(folders.enter_context(TemporaryDirectory(prefix="kume-"))) / "table"
            with refusing_damage(f"{packing} file"), _opened(packing, found, member) as content:
                _copy(content, target)
            if layer:
                found.path.unlink()
            found.path = target
        if member and found.read_as.get("member", member) != member:
            raise InvalidInput(
                f"there is no member {member!r}; the archive holds {found.read_as['member']!r}", "member"
            )
        yield found


def _packing_of(path: Path) -> str | None:
    start = first_bytes(path)
    if start.startswith(ZIP):
        return None if zipped_format(path) else "zip"
    if start.startswith((b"ustar\0", b"ustar  \0"), 257):
        return "tar"
    return next((name for name, (signature, _) in _COMPRESSIONS.items() if re.match(signature, start)), None)


@contextmanager
def _opened(packing: str, found: Unpacked, member: str | None) -> Iterator[Any]:
    if packing == "zip":
        with zipfile.ZipFile(found.path) as archive:
            entry = _choose({each.filename: each for each in archive.infolist() if each.file_size}, member, found)
            if entry.flag_bits & 1:
                refuse("an encrypted zip archive", "unpack it first")
            with archive.open(entry) as content:
                yield content
    elif packing == "tar":
        with tarfile.open(found.path, "r:", errors="replace") as tar:
            yield tar.extractfile(
                _choose({each.name: each for each in tar if each.isfile() and each.size}, member, found)
            )
    else:
        with _COMPRESSIONS[packing][1](found.path) as content:
            yield content


def _choose[Entry](entries: dict[str, Entry], member: str | None, found: Unpacked) -> Entry:
    """Notes the choice in `found`. In nested archives, `member` applies to whichever one has it."""
    names = [name for name in entries if not _LITTER.search(name)]
    named = [name for name in entries if name == member] or [
        name for name in names if member in (PurePosixPath(name).name, PurePosixPath(name).stem)
    ]
    tables = named or [name for name in names if not _DOCUMENTATION.search(name)] or names
    if not tables:
        raise InvalidInput("the archive holds no file with anything in it")
    if len(tables) > 1:
        cause = f"there is no member {member!r}" if member and not named else "the archive holds several files"
        raise InvalidInput(f"{cause}; set member to one of: {listing(map(repr, tables))}", "member")
    if named or "member" not in found.read_as:
        found.read_as["member"] = member if named else tables[0]
    if not named and (others := [repr(name) for name in names if name != tables[0]]):
        found.warnings.append(f"Read {tables[0]!r} from the archive; set member to read another: {listing(others)}.")
    return entries[tables[0]]


def _copy(content: Any, target: Path) -> None:
    """Counts the bytes as they come, since the sizes that an archive declares may be false."""
    with target.open("wb") as file:
        while block := content.read(1 << 20):
            size = file.tell() + len(block)
            check("max_unpacked_size", size, f"the file unpacks to at least {size:,} bytes")
            file.write(block)
