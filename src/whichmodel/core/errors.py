"""The errors that a user can mend."""


class InputError(ValueError):
    """Something in the input must change. The message names the cause and the remedy.

    >>> import whichmodel as wm
    >>> try:
    ...     wm.compare(["y ~ x^2"], {"x": [1, 2, 3], "y": [1, 4, 9]})
    ... except wm.InputError as error:
    ...     print("poly(x, 2)" in str(error))
    True
    """


class FitError(InputError):
    """One candidate cannot be fitted. A comparison reports it and goes on with the others."""


class Undefined(InputError):
    """One quantity does not exist for one fit. Its cell stays empty, and a finding gives this reason."""

    def __init__(self, reason: str, code: str = "undefined") -> None:
        super().__init__(reason)
        self.code = code


class Lacking(Undefined):
    """A model of this kind never has the quantity, so it needs no finding, and is no basis for ranking."""
