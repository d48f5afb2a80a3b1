"""Files that NumPy reads or maps: .npy, .npz, .fvecs and raw numbers."""

import zipfile
from functools import partial
from pathlib import Path
from tokenize import TokenError

import numpy as np

from ..errors import InputError
from ..inputs import as_count
from ..series.archive import Archive
from ..series.recording import Recording, take_channels
from .arrays import Variable, from_array, from_variables
from .columns import choose_columns
from .libraries import reading, require_room
from .options import Options, option


def is_npy(path: Path) -> bool:
    return path.suffix.lower() == ".npy"


def open_npy(path: Path) -> np.ndarray:
    if not path.is_file():
        raise InputError(f"{path} is not a file; check the path")
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except (ValueError, SyntaxError, TokenError) as error:
        raise InputError(f"{path} is not a whole .npy file of numbers ({error}); save it with numpy.save") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error}") from None


def read_npy(path: Path, options: Options) -> Recording | Archive:
    return from_array(path, open_npy(path), options)


def read_npz(path: Path, options: Options) -> Recording | Archive:
    def load(member: zipfile.ZipInfo) -> np.ndarray:
        require_room(path, member.file_size)
        with folder.open(member) as file:
            return np.lib.format.read_array(file, allow_pickle=False)

    with reading(path, ".npz"), zipfile.ZipFile(path) as folder:
        variables = []
        for member in (member for member in folder.infolist() if member.filename.endswith(".npy")):
            with folder.open(member) as file:
                first = np.lib.format.read_magic(file) == (1, 0)
                shape, _, dtype = (
                    np.lib.format.read_array_header_1_0 if first else np.lib.format.read_array_header_2_0
                )(file)
            if not dtype.hasobject:
                variables.append(Variable(member.filename[:-4], shape, dtype.kind in "biuf", partial(load, member)))
        return from_variables(path, variables, options)


def read_fvecs(path: Path, options: Options) -> Archive:
    """Each vector follows its length."""
    with reading(path, ".fvecs"):
        words = np.memmap(path, "<i4", "r")
    length = int(words[0])
    # Checking a sample leaves a large file unread; a vector of another length would shift all that follow.
    if (
        length < 1
        or len(words) % (length + 1)
        or (words[:: (length + 1) * (len(words) // (length + 1) // 64 + 1)] != length).any()
        or words[-length - 1] != length
    ):
        raise InputError(f"{path} is not a whole .fvecs file of vectors that have one length")
    return Archive(words.view("<f4").reshape(-1, length + 1)[:, 1:])


def read_raw(path: Path, options: Options) -> Recording | Archive:
    """Rows of `width` numbers: the channels at one time, or in an archive one series."""
    try:
        dtype = np.dtype(options.dtype)
    except (TypeError, ValueError, SyntaxError):
        dtype = np.dtype(object)
    if dtype.kind not in "iuf":
        raise InputError(
            f"dtype must be a type of real numbers, such as float32, int16 or '>i4', not {options.dtype!r}"
        )
    if options.wants_archive and options.width is None:
        raise InputError(f"{path} does not say how long its series are; pass {option('width', 'LENGTH')}")
    width, size = 1 if options.width is None else as_count(options.width, "width", 1), path.stat().st_size
    if size == 0 or size % (width * dtype.itemsize):
        raise InputError(f"{path} has {size:,} bytes, which are no whole rows of {width:,} {dtype.name} value(s)")
    rows = np.memmap(path, dtype, "r").reshape(-1, width)
    if options.wants_archive:
        return from_array(path, rows, options)
    places = choose_columns(path, options, list(map(str, range(width))), range(width), named=False, noun="channel")
    return Recording(take_channels(rows.T, places), channels=list(map(str, places)))
