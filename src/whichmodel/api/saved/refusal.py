"""What a saved result cannot do."""

from typing import NoReturn

from whichmodel.core.errors import InputError


def needs_rows(what: str, *_: object, **__: object) -> NoReturn:
    raise InputError(
        f"{what} needs the rows, which a saved result does not hold. Its report has the checks and figures "
        "as they were. For others, compare the models again."
    )
