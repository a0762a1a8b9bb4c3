"""HTML for the small objects that are no results, but that users look at in a notebook."""

from html import escape


def fragment(text: str, table: str = "") -> str:
    """`table` is HTML already. The classes keep a notebook from reading dollar signs as mathematics."""
    return f'<div class="tex2jax_ignore mathjax_ignore"><p>{escape(text)}</p>{table}</div>'
