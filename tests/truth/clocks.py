"""The hosts' clocks, and the ClockOffsets that a tracer would measure between them."""

import numpy as np

DAY_NS = 86_400 * 10**9
GRID_POINTS = 20_000  # the rate is constant between two of them
WILD_NS = 5_000_000


class Clock:
    def __init__(self, run, random, end_ns):
        self._ticks_per_ns = run.ticks_per_second / 1e9
        self._origin_ticks = int(random.uniform(1, 40) * DAY_NS * self._ticks_per_ns)
        self._grid_ns = np.linspace(0, end_ns, GRID_POINTS + 1)
        seconds, interval = self._grid_ns[:-1] / 1e9, end_ns / 1e9 / GRID_POINTS
        ppm = np.full(GRID_POINTS, random.uniform(-run.drift_ppm, run.drift_ppm))
        if run.rates != "linear":
            ppm += np.cumsum(random.normal(0, run.walk_ppb * 1e-3 * np.sqrt(interval), GRID_POINTS))
            ppm += random.uniform(-1, 1) * run.warm_up_ppm * np.exp(-seconds / random.uniform(200, 600))
        if run.rates == "ntp":
            poll = (seconds / run.ntp_poll_seconds + random.random()).astype(int)
            ppm += random.normal(0, run.ntp_step_ppm, poll[-1] + 1)[poll]
        self._gain_ns = np.concatenate([[0], np.cumsum(ppm * 1e3 * interval)])

    def local_ticks(self, true_ns):
        elapsed_ns = true_ns + np.interp(true_ns, self._grid_ns, self._gain_ns)
        return self._origin_ticks + np.rint(elapsed_ns * self._ticks_per_ns).astype(np.int64)


def clock_offsets(run, random, clocks, rank, first_ns, last_ns):
    """Pairs of local time and offset to rank 0, both in ticks."""
    true_ns = np.array({"none": [], "start": [first_ns]}.get(run.offsets, [first_ns, last_ns]), np.int64)
    error_ns = random.normal(0, run.offset_noise_ns if rank else 0, len(true_ns))
    if run.offsets == "wild" and run.host_of(rank) == run.hosts - 1:
        error_ns[-1] += WILD_NS
    local = clocks[run.host_of(rank)].local_ticks(true_ns)
    offsets = clocks[0].local_ticks(true_ns) - local + np.rint(error_ns * run.ticks_per_second / 1e9).astype(np.int64)
    return list(zip(local.tolist(), offsets.tolist(), strict=True))
