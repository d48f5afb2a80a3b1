"""A flag by which the tile loop stops a CPU kernel in the middle of a pair. What that returns is then meaningless."""

from contextvars import ContextVar

import numpy as np

_NEVER = np.zeros(1, np.int64)
flag: ContextVar[np.ndarray] = ContextVar("halt", default=_NEVER)
