"""Who is this?"""

from typing import Any

from . import _inputs, _native
from ._inputs import Labels, Path, settings, source
from ._messages import Error
from ._result import Result


class Gallery:
    """A file of known classes, which the first `enrol` makes. Its labels are text.

    That first `enrol` settles the `scorer`, cosine by default, and the model, from `options` such as `model=...` or
    `faces=True`. `classes` and `ids` each select by one value or a list.
    """

    def __init__(self, path: Path, scorer: Any = None, **options: Any) -> None:
        self.path, self._scorer, self._options = _inputs.path(path), _inputs.scorer(scorer), options

    def __repr__(self) -> str:
        return f"Gallery({self.path!r})"

    def enrol(
        self, data: Any, labels: Labels = None, *, name: Any = None, ids: Labels = None, **options: Any
    ) -> Result:
        """Adds a folder or a file, or images or vectors with their `labels`, or with one `name` for all."""
        if labels is not None and name is not None:
            raise Error("give labels or a name, and not both")
        given = source(data, labels, ids=ids, expects_images=None if labels is None else False)
        options = {**self._options, "name": None if name is None else _inputs.name(name), **options}
        return Result(*_native.enrol(self.path, given, self._scorer, settings(options)))

    enroll = enrol

    def identify(
        self, data: Any, *, false_matches: float = 0.01, k: int = 3, all_faces: bool = False, **options: Any
    ) -> Result:
        """Gives `queries`, each with a `label` or `None`, a `score` and `k` `candidates`.

        `false_matches` is the share of strangers who may be given a name.
        """
        options = {**self._options, "false_matches": false_matches, "k": k, "all_faces": all_faces, **options}
        return Result(*_native.identify(self.path, source(data, expects_images=None), settings(options)))

    def list(self, classes: Any = None, ids: Any = None) -> Result:
        """Its `members`, and the `samples` that are selected."""
        return self._manage(classes, ids)

    def remove(self, classes: Any = None, ids: Any = None) -> Result:
        """Erases the selection."""
        return self._manage(classes, ids, remove=True)

    def rename(self, classes: Any = None, ids: Any = None, *, to: Any) -> Result:
        """Gives the selection another class, which may be one that is there."""
        return self._manage(classes, ids, to=_inputs.name(to))

    def export(self, out: Path, classes: Any = None, ids: Any = None, *, force: bool = False) -> Result:
        """Writes the selection, or all, as a file of embeddings."""
        return self._manage(classes, ids, out=out, force=force)

    def _manage(self, classes: Any, ids: Any, **action: Any) -> Result:
        listed = (
            [it] if isinstance(it, str | bytes | tuple) or not hasattr(it, "__iter__") else it for it in (classes, ids)
        )
        classes, ids = (_inputs.names(it for it in each if it is not None) for each in listed)
        return Result(*_native.manage(self.path, classes, ids, settings(action)))
