"""From plain per-row scores to a `Decision`. Nothing here reads a fit or writes a sentence."""
