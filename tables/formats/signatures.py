"""Tells what a file is by its bytes, and says so when it is not a table."""

import mmap
import re
import zipfile
from pathlib import Path
from typing import NoReturn

import chardet

from kume.algorithms.specs.errors import Unsupported
from kume.tables.formats.damage import refusing_damage
from kume.tables.options import Format

ZIP = b"PK\x03\x04", b"PK\x05\x06"
ENCRYPTED_WORKBOOK = "an encrypted workbook", "save a copy without its password"

_OFFICE = b"\xd0\xcf\x11\xe0"  # the container of Office's older files, and of its encrypted ones
_EXPORT = "export the table as CSV or Parquet"
_TABLES: dict[Format, tuple[bytes, ...]] = {
    "npy": (b"\x93NUMPY",),
    "parquet": (b"PAR1\x15",),
    "arrow": (b"ARROW1\0\0", b"\xff\xff\xff\xff", b"FEA1\0\0\0\0"),
}
_OTHERS_BY_START = {
    rb"\x80[\x02-\x05][\x95c(\]}]": ("a Python pickle", f"reading one can run any code, so {_EXPORT}"),
    rb"\$FL[23]@\(#\)": ("an SPSS file", _EXPORT),
    rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB": ("a SAS file", _EXPORT),
    rb"<stata_dta>|[\x69-\x73][\x01\x02]\x01": ("a Stata file", _EXPORT),
    rb"RD[ABX][23]\n[ABX]\n|X\n\0\0\0[\x02\x03]": ("an R data file", "save the table with write.csv"),
    rb"ORC[\0-\x08\x11]|ORC\n[\0-\x08]": ("an ORC file", _EXPORT),
    rb"(?s).{8}DUCK.\0\0\0": ("a DuckDB database", _EXPORT),
    rb"version https://git-lfs\.": ("a Git LFS pointer", "fetch the file itself with git lfs pull"),
    rb"\{\\rtf": ("an RTF document", _EXPORT),
}
_OTHERS_BY_MEMBER = {
    r"word/document\d*\.xml": ("a Word document (.docx)", _EXPORT),
    r"ppt/presentation\.xml": ("a PowerPoint presentation (.pptx)", _EXPORT),
    r"META-INF/manifest\.xml": ("an OpenDocument text, drawing or presentation", _EXPORT),
    r"Index/Document\.iwa": ("an Apple Numbers, Pages or Keynote document", _EXPORT),
    r"[^/]+/data\.pkl": ("a PyTorch file", "save the tensor with numpy.save"),
    r"indptr\.npy": ("a sparse matrix of SciPy's", "save its toarray() with numpy.save"),
}
_OTHERS_BY_STREAM = {
    "EncryptedPackage": ENCRYPTED_WORKBOOK,
    "WordDocument": ("a Word document (.doc)", _EXPORT),
    "PowerPoint Document": ("a PowerPoint presentation (.ppt)", _EXPORT),
}
_OTHERS_BY_MEDIA_TYPE = {
    "image/png": "a PNG image",
    "image/jpeg": "a JPEG image",
    "application/pdf": "a PDF document",
    "application/x-sqlite3": "an SQLite database",
    "application/x-msaccess": "an Access database",
    "application/vnd.hdfgroup.hdf5": "an HDF5 file",
    "application/x-matlab-data": "a MATLAB file",
}
_PROLOGUE = rb"(?is)\s*+(?:<\?xml.*?\?>\s*+|<!--.*?-->\s*+)*+"
# A table's first cell may be markup too, so a mere part of a page must also end with a tag.
_HTML = re.compile(
    _PROLOGUE + rb"<(?:!doctype\s+html|html(?:\s|>(?![,;|]))|(?:head|body|meta|script|table|div)\b.*>\s*+$)"
)
_XML = re.compile(rb"(?s)\s*+<(?:\?xml|!DOCTYPE|([\w:.-]++)[\s>].*</\1>\s*+$)")


def binary_format(path: Path) -> Format | None:
    start = first_bytes(path)
    if start.startswith(ZIP):
        return zipped_format(path)
    if start.startswith(_OFFICE):
        return _office_format(path)
    return next((name for name, signatures in _TABLES.items() if start.startswith(signatures)), None)


def zipped_format(path: Path) -> Format | None:
    """None for an archive of files, as against a document that is kept as a zip."""
    with refusing_damage("zip archive or workbook"), zipfile.ZipFile(path) as archive:
        names = [name.replace("\\", "/") for name in archive.namelist()]
        if "mimetype" in names:
            with archive.open("mimetype") as file:
                if b"opendocument.spreadsheet" in file.read(100):
                    return "ods"
    if workbook := {"xl/workbook.xml", "xl/workbook.bin"} & set(map(str.lower, names)):
        return "xlsx" if "xl/workbook.xml" in workbook else "xlsb"
    for pattern, other in _OTHERS_BY_MEMBER.items():
        if any(map(re.compile(pattern).fullmatch, names)):
            refuse(*other)
    return None


def refuse_other_file(path: Path) -> None:
    start = first_bytes(path)
    for pattern, other in _OTHERS_BY_START.items():
        if re.match(pattern, start):
            refuse(*other)
    media_type = chardet.detect(start)["mime_type"] or "text/plain"
    if not media_type.startswith("text/") and media_type != "application/octet-stream":
        refuse(_OTHERS_BY_MEDIA_TYPE.get(media_type, f"a file of the type {media_type}"), _EXPORT)


def refuse_other_text(text: bytearray) -> None:
    if _HTML.match(text):
        refuse("an HTML page", f"if a download gave a login or error page, fetch the file again, or else {_EXPORT}")
    if _XML.match(text):
        refuse("an XML document", _EXPORT)


def refuse(what: str, fix: str) -> NoReturn:
    raise Unsupported(f"this is {what}, and not a table that can be read; {fix}")


def first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(1024)


def _office_format(path: Path) -> Format:
    """By the names of the container's streams. A workbook may have other documents inside it."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        for stream in ("Workbook", *_OTHERS_BY_STREAM):
            if content.find(f"{stream}\0".encode("utf-16-le")) >= 0:
                return "xls" if stream == "Workbook" else refuse(*_OTHERS_BY_STREAM[stream])
    return "xls"
