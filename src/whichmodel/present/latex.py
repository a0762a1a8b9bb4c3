"""A summary as LaTeX."""

from whichmodel.present.summary import Summary


def as_latex(summary: Summary) -> str:
    raise NotImplementedError
