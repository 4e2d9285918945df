"""What a workflow found."""

import html
import json
from collections.abc import Iterator, Mapping
from typing import Any

from ._messages import Error, printable

MOST_ROWS = 100


class Result(Mapping[str, Any]):
    """Figures under the keys of the command's JSON, as `result["auc"]` or `result.auc`.

    It prints as the command's text, and shows as tables in a notebook.
    """

    def __init__(self, figures: str, text: str) -> None:
        self._figures: dict[str, Any] = json.loads(figures)
        self._text = text

    def __getitem__(self, key: str) -> Any:
        return self._figures[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._figures)

    def __len__(self) -> int:
        return len(self._figures)

    def __getattr__(self, key: str) -> Any:
        if key.startswith("_") or key not in self._figures:
            raise AttributeError(f"this result has no {key!r}")
        return self._figures[key]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._figures]

    def __bool__(self) -> bool:
        # Or `if verifier.same(a, b)` would always hold.
        if not {"score", "scorer"} <= self._figures.keys():
            return True
        if "same" not in self._figures:
            raise Error("this verifier is not calibrated, so it has a score and no answer; `compare` makes one that is")
        return bool(self._figures["same"])

    def __repr__(self) -> str:
        return printable(self._text.rstrip())

    def _repr_html_(self) -> str:
        return _as_html(self._figures)


def _as_html(value: Any) -> str:
    if isinstance(value, dict):
        rows = [f"<th>{html.escape(key)}</th><td>{_as_html(each)}</td>" for key, each in value.items()]
    elif not isinstance(value, list):
        return f"{value:.4g}" if isinstance(value, float) else "" if value is None else html.escape(str(value))
    elif value and isinstance(value[0], dict):
        keys = list(dict.fromkeys(key for row in value for key in row))
        rows = ["".join(f"<th>{html.escape(key)}</th>" for key in keys)]
        rows += ["".join(f"<td>{_as_html(row.get(key))}</td>" for key in keys) for row in value[:MOST_ROWS]]
        rows += [f"<td>and {len(value) - MOST_ROWS} more</td>"] * (len(value) > MOST_ROWS)
    else:
        return ", ".join(map(_as_html, value[:MOST_ROWS])) + ", ..." * (len(value) > MOST_ROWS)
    return "<table>" + "".join(f"<tr>{row}</tr>" for row in rows) + "</table>"
