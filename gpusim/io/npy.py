"""Mapping a .npy file."""

from pathlib import Path
from tokenize import TokenError

import numpy as np

from ..errors import InputError


def open_npy(path: Path) -> np.ndarray:
    if not path.is_file():
        raise InputError(f"{path} is not a file; check the path")
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except (ValueError, SyntaxError, TokenError) as error:
        raise InputError(f"{path} is not a whole .npy file of numbers ({error}); save it with numpy.save") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error}") from None
