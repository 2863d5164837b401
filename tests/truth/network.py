"""How long messages take, and when a collective made of such messages lets each rank go."""

NEAR_LATENCY_NS = 300  # within a host
JITTER = 0.3  # the mean of the exponential delay of every message, as a share of its least latency
CONGESTION_NS = 20_000  # the mean of the further exponential delay of a congested one


class Network:
    def __init__(self, run, random):
        self._run, self._random, self._least_ns = run, random, {}

    def _least_latency_ns(self, source, target):
        if source == target:
            return NEAR_LATENCY_NS
        if (source, target) not in self._least_ns:
            fast = self._run.latency_ns * (1 + self._run.latency_spread * self._random.random())
            both = self._random.sample([fast, fast + self._run.asymmetry_ns], 2)
            self._least_ns[source, target], self._least_ns[target, source] = both
        return self._least_ns[source, target]

    def arrival(self, sender, receiver, sent_ns):
        latency = self._least_latency_ns(self._run.host_of(sender), self._run.host_of(receiver))
        latency *= 1 + JITTER * self._random.expovariate(1)
        if self._random.random() < self._run.congested_share:
            latency += CONGESTION_NS * self._random.expovariate(1)
        return sent_ns + round(latency)

    def released(self, operation, ranks, root, entered_ns):
        """When each of `ranks` may leave: binomial trees for rooted operations, dissemination for the others."""
        size, ready = len(ranks), list(entered_ns)
        distances = [1 << level for level in range((size - 1).bit_length())]
        if operation in ("BCAST", "SCATTER"):
            stages = [[(i, i + d) for i in range(0, size - d, 2 * d)] for d in reversed(distances)]
        elif operation in ("REDUCE", "GATHER"):
            stages = [[(i + d, i) for i in range(0, size - d, 2 * d)] for d in distances]
        else:
            stages = [[(i, i + d) for i in range(size)] for d in distances]
        for stage in stages:
            before = list(ready)
            for pair in stage:
                source, target = ((i + (root or 0)) % size for i in pair)
                ready[target] = max(ready[target], self.arrival(ranks[source], ranks[target], before[source]))
        return ready
