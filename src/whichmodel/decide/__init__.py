"""From a `Record` to a `Decision`. Nothing here reads a fit or writes a sentence."""
