"""Opening a saved result."""

import os

from whichmodel.api.answers.contents import Contents
from whichmodel.api.answers.kinds import KINDS
from whichmodel.api.result import files_among
from whichmodel.api.saved.result import SavedComparison, SavedSearch
from whichmodel.core.errors import InputError
from whichmodel.storage.archive import read


def load(path: str | os.PathLike[str]) -> SavedComparison:
    """Open a comparison or a search that `save` wrote. It runs no code from the file, and needs no table.

    >>> import tempfile, numpy as np, whichmodel as wm
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 100))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     wm.compare("y ~ x", {"x": x, "y": 2 * x + noise}).save(f"{folder}/line.wm")
    ...     loaded = wm.load(f"{folder}/line.wm")
    >>> loaded.predict({"x": [1.0]})["mean"].round().tolist()
    [2.0]
    """
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"load takes the path of a saved result, not {type(path).__name__}.")
    contents: Contents = read(path, KINDS, Contents)
    if contents.searched:
        return SavedSearch(contents, contents.searched, files_among(path))
    return SavedComparison(contents, files_among(path))
