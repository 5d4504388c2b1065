"""Copies a wheel with more files in its package: DRAFT WHEEL [FILE...]."""

import sys
from base64 import urlsafe_b64encode
from hashlib import sha256
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile


def recorded(name: str, contents: bytes) -> str:
    digest = urlsafe_b64encode(sha256(contents).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(contents)}\n"


def main(draft: str, wheel: str, *files: str) -> None:
    with ZipFile(draft) as old, ZipFile(wheel, "w", ZIP_DEFLATED, compresslevel=1) as new:
        [record] = (name for name in old.namelist() if name.endswith(".dist-info/RECORD"))
        package = min((n for n in old.namelist() if n.endswith("/__init__.py")), key=len).split(
            "/"
        )[0]
        added = {f"{package}/{Path(file).name}": Path(file).read_bytes() for file in files}
        kept = {name: old.read(name) for name in old.namelist() if name != record}
        for name, contents in (kept | added).items():
            new.writestr(old.getinfo(name) if name in kept else name, contents, compresslevel=1)
        lines = (recorded(name, contents) for name, contents in (kept | added).items())
        new.writestr(record, "".join(lines) + f"{record},,\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
