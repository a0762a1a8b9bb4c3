"""whichmodel show"""

from whichmodel.cli.output import PLAIN, File, Output


def show(saved: File, /, *, output: Output = PLAIN) -> None:
    """Print a saved comparison or search again, or write its report.

    Parameters
    ----------
    saved
        A file that --save wrote.
    """
    output.check([saved])

    from whichmodel.api.saved.load import load

    output.show(load(saved))
