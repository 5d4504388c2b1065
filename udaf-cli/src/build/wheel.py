"""Makes a wheel, and prints its path: NAME VERSION SUMMARY LIBRARY FOLDER [JAR]."""

import os
import re
import sys
import sysconfig
from base64 import urlsafe_b64encode
from hashlib import sha256
from importlib.machinery import ExtensionFileLoader
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path
from unittest.mock import MagicMock
from zipfile import ZIP_DEFLATED, ZipFile


def stubs(name: str, library: str) -> str:
    """The module needs pyarrow only when it is called, so a build need not have it."""
    sys.modules["pyarrow"] = sys.modules["pyarrow.compute"] = MagicMock()
    spec = spec_from_loader(name, ExtensionFileLoader(name, library))
    assert spec and spec.loader  # noqa: PT018
    module = sys.modules[name] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return str(module.type_stubs())


def recorded(name: str, contents: bytes) -> str:
    digest = urlsafe_b64encode(sha256(contents).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(contents)}\n"


def main(name: str, version: str, summary: str, library: str, folder: str, *jars: str) -> None:
    tag = "cp310-abi3-" + re.sub(r"\W", "_", sysconfig.get_platform())
    # Python spells 1.0.0-rc.1 as 1.0.0rc1.
    version = re.sub(r"-(\w+)\.?", r"\1", version)
    about = f"{name}-{version}.dist-info"
    texts = {
        f"{name}/__init__.py": f"from .{name} import *\nfrom .{name} import __all__\n",
        f"{name}/__init__.pyi": stubs(name, library),
        f"{name}/py.typed": "",
        f"{about}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        f"Summary: {' '.join(summary.split())}\nRequires-Python: >=3.10\n"
        "Requires-Dist: pyarrow>=16\n",
        f"{about}/WHEEL": "Wheel-Version: 1.0\nGenerator: udaf\nRoot-Is-Purelib: false\n"
        f"Tag: {tag}\n",
    }
    module = f"{name}.pyd" if os.name == "nt" else f"{name}.abi3.so"
    files = {f"{name}/{module}": Path(library).read_bytes()}
    files |= {f"{name}/{name}.jar": Path(jar).read_bytes() for jar in jars}
    files |= {file: text.encode() for file, text in texts.items()}
    record = "".join(map(recorded, files, files.values())) + f"{about}/RECORD,,\n"

    path = Path(folder, f"{name}-{version}-{tag}.whl")
    with ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as wheel:
        for file, contents in files.items():
            wheel.writestr(file, contents)
        wheel.writestr(f"{about}/RECORD", record)
    print(path)


if __name__ == "__main__":
    main(*sys.argv[1:])
