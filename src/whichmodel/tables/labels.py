"""The levels of a category: which are the same, which mean a gap, and which is the event."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from whichmodel.core.errors import InputError
from whichmodel.core.findings import Finding
from whichmodel.core.wording import listed
from whichmodel.tables.conventions import MISSING_AMONG_NUMBERS, Conventions
from whichmodel.tables.messages import quoted

# Spreadsheets translate TRUE and FALSE when they save.
_BOOLEANS = {
    **dict.fromkeys(["true", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar"], True),
    **dict.fromkeys(["false", "falsch", "faux", "falso", "onwaar"], False),
}
_ANSWERS = {
    **_BOOLEANS,
    **dict.fromkeys(["1", "1.0", "t", "yes", "y", "on", "ja", "oui", "si", "sí", "sì", "sim"], True),
    **dict.fromkeys(["0", "0.0", "f", "no", "n", "off", "nein", "nee", "non", "não"], False),
}
_INVISIBLE = re.compile("[\0\u00ad\u200b\ufeff]")


def plain_event(levels: Sequence[Any]) -> Any:
    """Of two levels, the one that plainly is the event, or None.

    >>> plain_event(["No", "Yes"]), plain_event([1, 0]), plain_event(["case", "control"]), plain_event([1, 2])
    ('Yes', 1, None, None)
    """
    meanings = {_ANSWERS.get(folded(str(level))): level for level in levels}
    if meanings.keys() == {True, None} and set(map(str, levels)) == {"-1", "1"}:
        return meanings[True]
    return meanings[True] if len(levels) == 2 and meanings.keys() == {True, False} else None


def tidied(text: str) -> str:
    """The same text to the eye: one Unicode form, single spaces, nothing invisible."""
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).split())


def folded(text: str) -> str:
    """What is left of a name without its letter case, width and spacing."""
    return unicodedata.normalize("NFKC", tidied(text)).casefold()


def as_typed_anyhow(level: str) -> str:
    """What the spellings of one level have in common."""
    return folded(level).removesuffix(".")


def missing_levels(levels: Collection[str], conventions: Conventions) -> set[str]:
    """The words among these levels that mark a gap."""
    missing = set(conventions.missing)
    if any(re.fullmatch("[A-Z]{2}", level) and level not in ("NA", "NO") for level in levels):
        missing.discard("NA")  # beside EU or ZA, it is a place
    return (missing | conventions.missing_in_numbers).intersection(levels)


def as_booleans(levels: Collection[str]) -> dict[str, bool] | None:
    """What each level means, if all are true and false, or a mix of ways to write yes and no.

    Plain yes and no stay words, so that results show the user's own labels.
    """
    if not 0 < len(levels) < len(_ANSWERS):
        return None
    words = {level: folded(level) for level in levels if level not in MISSING_AMONG_NUMBERS - {"None"}}
    distinct = set(words.values())
    if not distinct or not distinct <= _ANSWERS.keys():
        return None
    mixed = len(distinct) > 2 and not distinct.isdisjoint({"yes", "no", *_BOOLEANS})
    if mixed or distinct <= _BOOLEANS.keys():
        return {level: _ANSWERS[word] for level, word in words.items()}
    return None


def merge_levels(name: str, counts: Mapping[str, int]) -> tuple[dict[str, str], list[Finding]]:
    """Each level's usual spelling, given how often each occurs."""
    groups = defaultdict(list)
    for level in sorted(counts, key=lambda level: (-counts[level], level)):
        groups[as_typed_anyhow(level)].append(level)
    merged = [group for group in groups.values() if len(group) > 1]
    for group in merged:
        _check_case_is_incidental(name, group, alone=len(groups) == 1)
    usual = {level: tidied(group[0]) for group in groups.values() for level in group}
    findings = []
    if merged:
        sets = listed((" = ".join(map(quoted, group)) for group in merged), most=4)
        message = f"Merged levels of {name!r} that differ only in how they are typed: {sets}."
        findings.append(
            Finding("merged_levels", message, "warning", remedy="If they are different, rename them.")
        )
    if doubtful := sorted(MISSING_AMONG_NUMBERS.intersection(usual.values())):
        message = f"Kept {listed(map(quoted, doubtful))} as a level of {name!r}."
        findings.append(
            Finding("kept_level", message, remedy="If it marks a missing value, empty those cells.")
        )
    return usual, findings


def _check_case_is_incidental(name: str, group: list[str], alone: bool) -> None:
    """Genotypes (AA, Aa, aa) and generated codes (aB3, Ab3) are told apart by case alone."""
    spellings = {tidied(level).removesuffix(".") for level in group}
    typed = all(word in (word.lower(), word.upper(), word.title(), word.capitalize()) for word in spellings)
    genotype = re.fullmatch(r"(?:(\w)\1)+", folded(group[0]))
    if len(spellings) > 1 and (alone or genotype or not typed):
        raise InputError(
            f"Levels {listed(map(quoted, group))} of column {name!r} differ only in letter case. "
            "Spell them alike if they are one level, or rename them if they are not."
        )
