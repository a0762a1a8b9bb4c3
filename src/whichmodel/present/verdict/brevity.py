"""Keep long formulas from crowding a verdict."""

import re
from collections.abc import Collection, Sequence

from whichmodel.present.labels import labels_for

# A name has not ended if a term, a family or another predictor follows.
_ENDS = r"(?=$|[,.:]\s|\.$|;\s(?!\w+\s*~)|\s[^\W\d_]|\s\()"
_ADVICE = ("Use ", "use ", "add ")  # What follows these is there to be copied.


def abridged(paragraphs: Sequence[str], names: Collection[str], chosen: str | None) -> list[str]:
    """With the models' labels and a key to them, if that is shorter. The `chosen` one is in full once."""
    text, labels = "\n".join(paragraphs), labels_for(names)
    if not labels.short:
        return list(paragraphs)
    present = sorted((name for name in names if name in text), key=len, reverse=True)
    mentions = list(re.finditer(rf"(?<!\S)({'|'.join(map(re.escape, present))}){_ENDS}", text, re.MULTILINE))
    whole = [each for each in mentions if text.endswith(_ADVICE, 0, each.start())]
    if all(each[0] != chosen for each in whole):
        whole += [each for each in mentions if each[0] == chosen][:1]
    labelled = [each for each in mentions if each not in whole and "…" in labels.short.get(each[0], "")]
    shorter = text
    for mention in reversed(labelled):
        shorter = shorter[: mention.start()] + labels.quoted(mention[0]) + shorter[mention.end() :]
    is_advised = f"se {labels.stem}:" in text and len({each[0] for each in whole}) == 1
    key = f" Here “…” stands for {'the model to use' if is_advised else labels.stem}."
    return (shorter + key).split("\n") if len(shorter + key) < len(text) else list(paragraphs)
