"""Keep long formulas from crowding a verdict."""

import re
from collections.abc import Collection, Sequence

from whichmodel.present.labels import LONGEST, labels_for

# A name has not ended if a term, a family or another predictor follows.
_ENDS = r"(?=$|[,.:]\s|\.$|;\s(?!\w+\s*~)|\s[^\W\d_]|\s\()"
_ADVICE = ("Use ", "use ", "add ")  # What follows these is there to be copied.
_VERBS = ("beat ", "prefer ", "prefers ")  # After these, words can stand in for a name.
_ADVISED = "the recommended model"


def abridged(paragraphs: Sequence[str], names: Collection[str], chosen: str | None) -> list[str]:
    """With the models' labels and a key to them, if that is shorter. The `chosen` one is in full once."""
    text = "\n".join(paragraphs)
    present = sorted((name for name in names if name in text), key=len, reverse=True)
    if not present or len(present[0]) <= LONGEST:
        return list(paragraphs)
    mentions = list(re.finditer(rf"(?<!\S)({'|'.join(map(re.escape, present))}){_ENDS}", text, re.MULTILINE))
    whole = [each for each in mentions if text.endswith(_ADVICE, 0, each.start())]
    # With advice for two questions, "the recommended model" could be either.
    advised = chosen if {each[0] for each in whole} == {chosen} else None
    if all(each[0] != chosen for each in whole):
        whole += [each for each in mentions if each[0] == chosen][:1]
    in_words = {
        each: _ADVISED
        for each in mentions
        if each[0] == advised and len(each[0]) > LONGEST and text.endswith(_VERBS, 0, each.start())
    }
    labels = labels_for(names)
    labelled = {
        each: labels.quoted(each[0])
        for each in mentions
        if each not in whole and "…" in labels.short.get(each[0], "")
    }
    key = f" Here “…” stands for {_ADVISED if labels.stem == advised else labels.stem}."
    return min(_replaced(text, in_words), _replaced(text, labelled | in_words) + key, key=len).split("\n")


def _replaced(text: str, changes: dict[re.Match[str], str]) -> str:
    for mention in sorted(changes, key=re.Match.start, reverse=True):
        text = text[: mention.start()] + changes[mention] + text[mention.end() :]
    return text
