"""Turns a lack of memory in our libraries into a MemoryError.

If it gets no buffer, OpenBLAS exits with 1 or spins, and Typst aborts; all out of our reach.
"""

import mmap
import sys

_LOAD_OPENBLAS = ("numpy", "scipy.linalg", "scipy.special")
_BYTES_TO_LOAD = 100_000_000


def check_room(size_bytes: int) -> None:
    """Against a cap such as `ulimit -v`. No page is touched, so this costs nothing."""
    try:
        mmap.mmap(-1, size_bytes, access=mmap.ACCESS_COPY).close()
    except OSError as error:
        raise MemoryError from error


class _BeforeImport:
    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name not in _LOAD_OPENBLAS:
            return
        check_room(_BYTES_TO_LOAD)
        if name != "numpy":
            import numpy as np

            np.linalg.inv(np.eye(2))  # Takes the buffer for its first use, while there is room.


_BEFORE_IMPORT = _BeforeImport()


def check_room_before_imports() -> None:
    if _BEFORE_IMPORT not in sys.meta_path:
        sys.meta_path.insert(0, _BEFORE_IMPORT)


def is_lack_of_memory(error: Exception) -> bool:
    signs = ("failed to map segment", "can't start new thread")
    return isinstance(error, MemoryError) or any(sign in str(error) for sign in signs)
