"""How large a formula and its design may be. Each limit is checked before the memory is asked for."""

MAX_CANDIDATES = 1_000
MAX_LENGTH = 100_000
MAX_SWEEP_LENGTH = 5_000_000
MAX_NESTING = 50
MAX_EXPONENT = 100
MAX_DEGREE = 50
MAX_SPLINE_COLUMNS = 500
MAX_ORDER = 20
MAX_TERMS = 10_000
MAX_COLUMNS = 5_000  # Fitting takes time as their cube, and memory as their square.
MAX_CELLS = 250_000_000
MAX_GROUP_EFFECTS = 12  # In one group term. Their correlations grow as the square.
MAX_SMOOTH_LEVELS = 20
