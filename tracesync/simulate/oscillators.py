"""The hosts' clocks: each has an origin, a drift, and a rate that wanders as a random walk."""

import numpy as np

from tracesync.clocks.arrays import Floats, Ints
from tracesync.simulate.oscillator_loops import read_clocks
from tracesync.simulate.scenario import Scenario
from tracesync.simulate.streams import stream

_UPTIME_NS = 600 * 10**9  # a raw clock counts from the host's boot
# A clock's rate changes in steps: as many as fit in memory, and at most about one a second of an hour's job.
_STEPS_IN_ALL = 2**24
_MOST_STEPS = 4096


class Oscillators:
    """True time starts at 0. The clocks wander until `horizon_ns`, and then keep their last rate."""

    def __init__(self, scenario: Scenario, horizon_ns: float) -> None:
        hosts = scenario.hosts
        steps = min(_STEPS_IN_ALL // hosts, _MOST_STEPS)
        self._step_ns = horizon_ns / steps
        self._origin_ns = _UPTIME_NS + (stream(scenario, "origins").random(hosts) * scenario.offset_s * 1e9).astype(int)

        gain_ns: Floats = stream(scenario, "wander").standard_normal((hosts, steps + 1))
        gain_ns *= scenario.wander_ppb * 1e-9 * np.sqrt(self._step_ns / 1e9) * self._step_ns
        gain_ns[:, 0] = 0
        gain_ns[:, 1] += stream(scenario, "drifts").normal(0, scenario.drift_ppm * 1e-6, hosts) * self._step_ns
        self._gain_ns = gain_ns.cumsum(axis=1, out=gain_ns).cumsum(axis=1, out=gain_ns)

    def read(self, clocks: Ints, true_ns: Ints) -> Ints:
        """What each of the clocks shows at its row of true times. One row may serve all."""
        times = np.array(np.broadcast_to(true_ns, (len(clocks), true_ns.shape[-1])), order="C")
        self.restamp(clocks, np.arange(len(clocks)), np.ones(len(clocks), np.int64), times)
        return times

    def restamp(self, clocks: Ints, starts: Ints, counts: Ints, times: Ints) -> None:
        """Replaces true times by readings: `clocks[i]` reads the `counts[i]` rows from `starts[i]` on."""
        read_clocks(self._origin_ns, self._gain_ns, self._step_ns, clocks, starts, counts, times)
