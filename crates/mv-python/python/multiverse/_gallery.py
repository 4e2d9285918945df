"""Who is this?"""

from typing import Any

from . import _inputs, _native
from ._inputs import Labels, Path, settings, source
from ._messages import Error
from ._result import Result


class Gallery:
    """A file of known classes, which the first `enrol` makes. Its labels are text.

    It stays open, so its model and its templates are read only once. That first `enrol` settles the model, from
    `options` such as `model=...` or `faces=True`, and any `scorer`. Without one the gallery chooses its own.

    An image that cannot be used gets a warning and an `error` of its own, and the rest of its batch goes on. If no
    image can be used, that is an `Error`. `classes` and `ids` each select by one value or a list, and `strangers=True`
    selects the samples that are kept as strangers. With `ids`, only those samples of the others are selected.
    """

    def __init__(self, path: Path, scorer: Any = None, **options: Any) -> None:
        self.path = _inputs.path(path)
        self._scorer = _inputs.scorer(scorer)
        self._options = options
        self._native = _native.Gallery(self.path, self._scorer)

    def __repr__(self) -> str:
        return f"Gallery({self._native.name()!r})"

    def __getstate__(self) -> dict[str, Any]:
        """A copy opens the file for itself."""
        return {key: value for key, value in vars(self).items() if key != "_native"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._native = _native.Gallery(self.path, self._scorer)

    def enrol(
        self,
        data: Any = None,
        labels: Labels = None,
        *,
        name: Any = None,
        ids: Labels = None,
        strangers: Any = None,
        stranger_labels: Labels = None,
        **options: Any,
    ) -> Result:
        """Adds a folder or a file, or images or vectors with their `labels`, or with one `name` for all.

        `strangers` are samples that are known not to be enrolled. The gallery keeps them, and sets its threshold by
        them. `stranger_labels` may say which of them are of one person or thing.
        """
        if labels is not None and name is not None:
            raise Error("give labels or a name, and not both")
        if (data is None and labels is not None) or (strangers is None and stranger_labels is not None):
            raise Error("labels need the samples that they are for")
        options = {**self._options, "name": None if name is None else _inputs.name(name), **options}
        known = _samples(data, labels, ids)
        return Result(*self._native.enrol(known, _samples(strangers, stranger_labels), settings(options)))

    enroll = enrol

    def identify(
        self,
        data: Any,
        *,
        false_matches: float = 0.01,
        threshold: float | None = None,
        k: int = 3,
        all_faces: bool = False,
        **options: Any,
    ) -> Result:
        """Gives `queries`, each with a `label` or `None`, a `score` and `k` `candidates`.

        `false_matches` is the share of strangers who may be given a name. A `threshold` of your own takes its place.
        """
        question = {"false_matches": false_matches, "threshold": threshold, "k": k, "all_faces": all_faces}
        options = {**self._options, **question, **options}
        return Result(*self._native.identify(source(data, expects_images=None), settings(options)))

    def list(self, classes: Any = None, ids: Any = None, *, strangers: bool = False) -> Result:
        """Its `members` and its `rule`, or the `samples` that are selected."""
        return self._manage(classes, ids, strangers=strangers)

    def remove(self, classes: Any = None, ids: Any = None, *, strangers: bool = False) -> Result:
        """Erases the selection."""
        return self._manage(classes, ids, strangers=strangers, remove=True)

    def rename(self, classes: Any = None, ids: Any = None, *, to: Any) -> Result:
        """Gives the selection another class, which may be one that is there."""
        return self._manage(classes, ids, to=_inputs.name(to))

    def export(
        self, out: Path, classes: Any = None, ids: Any = None, *, strangers: bool = False, force: bool = False
    ) -> Result:
        """Writes the selection, or all that is enrolled, as a file of embeddings."""
        return self._manage(classes, ids, strangers=strangers, out=out, force=force)

    def _manage(self, classes: Any, ids: Any, **action: Any) -> Result:
        return Result(*self._native.manage(_selected(classes), _selected(ids), settings(action)))


def _selected(given: Any) -> Any:
    """The names in one value or in a list. An empty list is refused, since to the gallery no names mean everything."""
    if given is None:
        return []
    values = [given] if isinstance(given, str | bytes | tuple) or not hasattr(given, "__iter__") else given
    names = _inputs.names(value for value in values if value is not None)
    if not names:
        raise Error("the selection is empty; give a class or an id, or None")
    return names


def _samples(data: Any, labels: Labels, ids: Labels = None) -> _native.Source | None:
    return None if data is None else source(data, labels, ids=ids, expects_images=None if labels is None else False)
