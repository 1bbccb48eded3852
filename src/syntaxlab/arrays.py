"""The type of any NumPy array, and a quicker search of a sparse one."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def true_places(marks: Array) -> Array:
    """As `np.flatnonzero`, which is slow where under a tenth are true. Then it is given only the
    groups of eight that have one."""
    if np.count_nonzero(marks) > len(marks) / 10:
        return np.flatnonzero(marks)
    groups = np.packbits(marks)
    filled = np.flatnonzero(groups != 0)
    places = np.flatnonzero(np.unpackbits(groups.take(filled)).view(bool))
    found: Array = (filled * 8).take(places >> 3) + (places & 7)
    return found
