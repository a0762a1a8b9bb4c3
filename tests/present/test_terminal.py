import numpy as np
import pandas as pd
import pytest
from rich.cells import cell_len
from toy_result import Toy

from whichmodel.present.summary import Summary, Table
from whichmodel.present.terminal import as_text


def test_the_order_is_heading_table_verdict_warnings_notes():
    text = as_text(Toy(["a", "b"]).summary())
    parts = [
        "Six models",
        "-100.3",
        "* recommended",
        "Use a.",
        "Warning (a and b): High k. Refit.",
        "Note: A note.",
    ]
    assert sorted(parts, key=text.index) == parts
    assert text.count("High k.") == 1


def test_names_are_neither_markup_nor_control_codes():
    text = as_text(Toy().summary())
    assert "[red]x[/red]" in text
    assert "\\x1b[31m" in text
    assert "\x1b" not in text


@pytest.mark.parametrize("seed", range(12))
def test_every_number_and_every_letter_of_a_name_survives_any_width(seed):
    rng = np.random.default_rng(seed)
    width = rng.choice([40, 80, 132])
    names = ["Q" * rng.integers(1, 120), "界 " * rng.integers(1, 40)]
    values = pd.DataFrame(rng.uniform(-9999, 9999, (2, rng.integers(1, 16))), index=names).add_prefix("c")
    table = Table(values, dict.fromkeys(values.columns, 2), {names[0]: "*"})
    text = as_text(Summary("Heading", [table], "word " * 50, []), width)
    assert max(map(cell_len, text.splitlines())) <= width
    assert {f"{value:,.2f}" for value in values.to_numpy().flat} <= set(text.split())
    assert text.count("Q") == text.count("*") * len(names[0])
    assert "…" not in text


def test_long_formulas_share_their_response_and_keep_their_words_whole():
    names = [f"body_mass_g ~ poly(flipper_length_mm, {degree})" for degree in (1, 2)]
    values = pd.DataFrame(123_456, index=names, columns=list("abcdefg"))
    narrower = Summary("", [Table(values[list("abcde")])], "", [])
    text = as_text(Summary("", [Table(values)], "", [], narrower=lambda: narrower))
    assert text.count("body_mass_g ~") == 1
    assert "poly(flipper_length_mm, 1)" in text and "poly(flipper_length_mm, 2)" in text
