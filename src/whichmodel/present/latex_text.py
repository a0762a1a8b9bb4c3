"""Any text as LaTeX that needs no package."""

import re
import unicodedata

from whichmodel.present.cells import DIGIT_SPACE, POINT_SPACE

_GREEK = {
    letter: unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
    for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
}
_MATHEMATICS = {
    **{letter: f"\\{name.title() if letter.isupper() else name}" for letter, name in _GREEK.items()},
    **{sign: f"^{{{unicodedata.normalize('NFKC', sign)}}}" for sign in "⁰¹²³⁴⁵⁶⁷⁸⁹"},
    **{sign: f"_{{{digit}}}" for digit, sign in enumerate("₀₁₂₃₄₅₆₇₈₉")},
    **{sign: sign for sign in "<>|"},
    "~": r"\sim",
    "\\": r"\backslash",
    "µ": r"\mu",
    "−": "-",
    "⁻": "^{-}",
    "±": r"\pm",
    "×": r"\times",
    "÷": r"\div",
    "·": r"\cdot",
    "½": r"\frac{1}{2}",
    "√": r"\surd",
    "≤": r"\leq",
    "≥": r"\geq",
    "≠": r"\neq",
    "≈": r"\approx",
    "′": "'",
    "∞": r"\infty",
    "→": r"\rightarrow",
    "↑": r"\uparrow",
    "↓": r"\downarrow",
}
_SIGNS = str.maketrans(
    {
        **{sign: f"${command}$" for sign, command in _MATHEMATICS.items()},
        **{sign: f"\\{sign}" for sign in "_%&#${}"},
        # After \\ or \item these would be read as options.
        **{sign: f"{{{sign}}}" for sign in "[]*"},
        "^": r"\textasciicircum{}",
        "`": r"\`{}",
        '"': r"\texttt{\char34}",
        "…": r"\dots{}",
        "“": "{``}",
        "”": "{''}",
        "–": "{--}",
    }
)
_PADDING = re.compile(f"[{DIGIT_SPACE}{POINT_SPACE}]+")
_PADS = str.maketrans({DIGIT_SPACE: "0", POINT_SPACE: "."})
_MINUS = re.compile(r"(?<![^\s(])-(?=\d|inf\b| )")
_LIGATURE = re.compile(r"(?<=-)(?=-)|(?<=')(?=')|(?<=,)(?=,)")
_POWER = re.compile(r"(?<![^\s(−])(\d[\d,]*\.\d+)e\+?(-?)0*(\d+)(?![^\s),.;])")


def escaped(text: str) -> str:
    r"""Letters of other scripts stay as they are, for an engine that has them.

    >>> print(escaped("y ~ x_1^2: -3.1e-06 ± 5%"))
    y $\sim$ x\_1\textasciicircum{}2: $-$3.1${}\times10^{-6}$ $\pm$ 5\%
    """
    plain, *rest = _POWER.split(_MINUS.sub("−", text))
    parts = [_plain(plain)]
    for digits, sign, power, after in zip(*[iter(rest)] * 4, strict=True):
        parts += [rf"{digits}${{}}\times10^{{{sign}{power}}}$", _plain(after)]
    return "".join(parts)


def _plain(text: str) -> str:
    text = "{}".join(piece.translate(_SIGNS) for piece in _LIGATURE.split(text))
    return _PADDING.sub(lambda run: rf"\hphantom{{{run[0].translate(_PADS)}}}", text)
