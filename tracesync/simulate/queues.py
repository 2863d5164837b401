"""The queues that background traffic builds at the links.

A large machine moves billions of packets during a round. So one long history is played for each load that occurs,
and the links with that load live through it, each from places of its own.
"""

import numpy as np
from numpy.typing import NDArray

from tracesync.clocks.arrays import Floats, Ints
from tracesync.simulate.queue_loops import play_queue

# A thousand times as many packets as a full queue of the default depth takes to forget its state. A power of two.
_HISTORY_PACKETS = 2**19


def queue_histories(loads: Floats, depth: int, chance: np.random.Generator) -> tuple[NDArray[np.float32], Ints]:
    """Backlogs in packets, a row for each load and a column for each packet's time; and each link's row."""
    distinct, row_of_link = np.unique(loads.round(9), return_inverse=True)
    histories = np.empty((len(distinct), _HISTORY_PACKETS), np.float32)
    for load, history in zip(distinct, histories, strict=True):
        if load < 1:
            arrivals = chance.uniform(0, len(history), chance.poisson(load * len(history)))
            play_queue(np.sort(arrivals), depth, history)
        else:  # sources wait to fill each place that comes free
            history[:] = depth - chance.random(len(history))
    return histories, row_of_link
