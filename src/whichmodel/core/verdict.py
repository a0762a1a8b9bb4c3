"""The answer."""

from dataclasses import dataclass

from whichmodel.core.notebook import fragment


@dataclass(frozen=True)
class Verdict:
    """`best` has the top reliable score, `contenders` could be the best, and `recommended` is the one to use.

    `recommended` is None where no reliable score supports a choice, and `best` too where nothing could be
    ranked. `text` then says why.
    """

    recommended: str | None
    best: str | None
    contenders: tuple[str, ...]
    text: str

    def __str__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        return fragment(self.text)
