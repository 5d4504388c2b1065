"""Gives each column of a result a name of its own."""

from collections import Counter
from collections.abc import Sequence

from .calls import Call
from .native import Error


def distinct_names(planned: Sequence[str], calls: Sequence[Call]) -> list[str]:
    """`planned` has the keys, then the calls. Only a name that nobody chose is ever changed."""
    names = list(planned)
    placed = list(enumerate(calls, len(names) - len(calls)))
    unnamed = {index: call for index, call in placed if call.name is None}
    chosen = Counter(name for index, name in enumerate(names) if index not in unnamed)
    for name, count in chosen.items():
        if count > 1:
            raise Error(f"two result columns are named `{name}`; drop one, or change its `alias`")

    taken = set(chosen)
    for index, call in unnamed.items():
        stem = names[index] + (clauses(call) if planned.count(names[index]) > 1 else "")
        names[index], copies = stem, 1
        while names[index] in taken:
            copies += 1
            names[index] = f"{stem} #{copies}"
        taken.add(names[index])
    return names


def clauses(call: Call) -> str:
    order = ", ".join(name + " DESC" * descending for name, descending in call.order)
    condition = " AND ".join(call.conditions)
    return (order and f" ORDER BY {order}") + (condition and f" FILTER (WHERE {condition})")
