"""Type stubs, with each aggregate's constants and doc comment."""

import keyword
from inspect import getdoc
from textwrap import indent

from .calls import Call
from .functions import describe
from .native import engine
from .query import aggregate, register


def definition(head: str, doc: str | None) -> str:
    text = (doc or "").replace("\\", "\\\\").replace('"', '\\"')
    return f"{head}:\n" + indent(f'"""{text}\n"""' if "\n" in text else f'"""{text}"""', "    ")


def function(name: str) -> str:
    constants = dict.fromkeys(key for each in engine.overloads(name) for key in each.constants)
    keywords = "".join(f", {key}: Any = ..." for key in constants if not keyword.iskeyword(key))
    return definition(f"def {name}(*operands: Any{keywords}) -> Any", describe(name))


def type_stubs() -> str:
    """The text of this module's `.pyi` file."""
    methods = [
        definition("def alias(self, name: str) -> Call", getdoc(Call.alias)),
        definition("def filter(self, column: str) -> Call", getdoc(Call.filter)),
        definition(
            "def order_by(self, *columns: str, descending: bool = False) -> Call",
            getdoc(Call.order_by),
        ),
    ]
    options = (
        "by: str | Sequence[str] = (), threads: int | None = None, memory_limit: int | None = None"  # noqa: E501
    )
    parts = [
        "# Written by `type_stubs()`.",
        "from collections.abc import Sequence\nfrom typing import Any",
        "class Error(RuntimeError): ...",
        definition("class Call", getdoc(Call)),
        *(indent(method, "    ") for method in methods),
        definition(f"def aggregate(data: Any, *calls: Call, {options}) -> Any", getdoc(aggregate)),
        definition("def register(target: Any) -> None", getdoc(register)),
        definition("def type_stubs() -> str", getdoc(type_stubs)),
        *(function(name) for name in engine.names() if not keyword.iskeyword(name)),
    ]
    return "\n\n".join(parts) + "\n"
