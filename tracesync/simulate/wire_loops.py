# mypy: disable-error-code="valid-type, untyped-decorator, no-any-return"
"""Moves messages through the queues of a network, in true nanoseconds.

Background packets reach each link at random and wait their turn. A link's arrivals are played only when a message
of ours comes by: from the last such visit if the queue may still remember it, or else from its steady state.
"""

import cython
import numpy as np
from cython.cimports.libc.math import INFINITY, llrint, log
from cython.cimports.libc.stdint import INT64_MAX, int64_t, uint64_t

# A queue this busy never drains within a round, so it is taken to be full.
SATURATED = cython.declare(cython.double, 0.99)
# The gaps between background packets come from a table of the exponential's quantiles: a logarithm each would
# take most of the time.
GAP_BITS = cython.declare(cython.int, 12)


@cython.final
@cython.cclass
class Paths:
    """Path i takes `fixed_ns[i]` when no queue is in its way, and queues at `links[starts[i] : starts[i + 1]]`."""

    fixed_ns: cython.const[cython.double][::1]
    starts: cython.const[int64_t][::1]
    links: cython.const[int64_t][::1]

    def __init__(
        self,
        fixed_ns: cython.const[cython.double][::1],
        starts: cython.const[int64_t][::1],
        links: cython.const[int64_t][::1],
    ) -> None:
        self.fixed_ns = fixed_ns
        self.starts = starts
        self.links = links


@cython.final
@cython.cclass
class Wire:
    """The queues of a network's links, and the hosts' own delay at the ends of a path."""

    load: cython.const[cython.double][::1]
    gaps: cython.const[cython.double][::1]
    visited_ns: cython.double[::1]
    backlog_ns: cython.double[::1]
    packet_ns: cython.double
    buffer_ns: cython.double
    latency_ns: cython.double
    jitter_ns: cython.double
    state: uint64_t

    def __init__(
        self,
        load: cython.const[cython.double][::1],
        packet_ns: cython.double,
        buffer_ns: cython.double,
        latency_ns: cython.double,
        jitter_ns: cython.double,
        seed: uint64_t,
    ) -> None:
        """`load` is each link's busy share. A packet, and a full buffer, are given as the time to send them."""
        self.load = load
        self.gaps = -np.log((np.arange(1 << GAP_BITS) + 0.5) / (1 << GAP_BITS))
        self.visited_ns = np.full(load.shape[0], -np.inf)
        self.backlog_ns = np.zeros(load.shape[0])
        self.packet_ns = packet_ns
        self.buffer_ns = buffer_ns
        self.latency_ns = latency_ns
        self.jitter_ns = jitter_ns
        self.state = seed

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def bits(self) -> uint64_t:
        """The SplitMix64 generator."""
        self.state += cython.cast(uint64_t, 0x9E3779B97F4A7C15)
        mixed: uint64_t = (self.state ^ (self.state >> 30)) * cython.cast(uint64_t, 0xBF58476D1CE4E5B9)
        mixed = (mixed ^ (mixed >> 27)) * cython.cast(uint64_t, 0x94D049BB133111EB)
        return mixed ^ (mixed >> 31)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def uniform(self) -> cython.double:
        """Strictly between 0 and 1."""
        return (cython.cast(int64_t, self.bits() >> 12) + 0.5) / 4503599627370496.0

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def exponential(self, mean: cython.double) -> cython.double:
        return -mean * log(self.uniform())

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def steady_backlog(self, load: cython.double) -> cython.double:
        """Pollaczek and Khinchine: a geometric number of packets' remainders. A finite buffer cuts off the tail."""
        backlog_ns: cython.double = 0.0
        draw: cython.double = self.uniform()
        while draw < load:
            backlog_ns += draw / load * self.packet_ns
            if backlog_ns > self.buffer_ns:
                backlog_ns = 0.0
            draw = self.uniform()
        return backlog_ns

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def later_backlog(self, load: cython.double, backlog_ns: cython.double, elapsed_ns: cython.double) -> cython.double:
        mean_gap_ns: cython.double = self.packet_ns / load
        gap_ns: cython.double = mean_gap_ns * self.gaps[self.bits() >> (64 - GAP_BITS)]
        while gap_ns < elapsed_ns:
            backlog_ns = min(max(backlog_ns - gap_ns, 0.0) + self.packet_ns, self.buffer_ns)
            elapsed_ns -= gap_ns
            gap_ns = mean_gap_ns * self.gaps[self.bits() >> (64 - GAP_BITS)]
        return max(backlog_ns - elapsed_ns, 0.0)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def wait(self, link: int64_t, now_ns: cython.double) -> cython.double:
        load: cython.double = self.load[link]
        if load >= SATURATED:
            return self.buffer_ns - self.uniform() * self.packet_ns
        # The queue's relaxation time, in packets: that of a reflected random walk, or of crossing the buffer.
        depth: cython.double = self.buffer_ns / self.packet_ns
        memory: cython.double = 2.0 + min(2.0 * load / ((1.0 - load) * (1.0 - load)), depth * depth / 2.0)
        elapsed_ns: cython.double = now_ns - self.visited_ns[link]
        if 0.0 <= elapsed_ns < memory * self.packet_ns:
            self.backlog_ns[link] = self.later_backlog(load, self.backlog_ns[link], elapsed_ns)
        else:
            self.backlog_ns[link] = self.steady_backlog(load)
        self.visited_ns[link] = now_ns
        return self.backlog_ns[link]

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def past_queues(self, paths: Paths, path: cython.Py_ssize_t, now_ns: cython.double) -> cython.double:
        hop: cython.Py_ssize_t
        for hop in range(paths.starts[path], paths.starts[path + 1]):
            now_ns += self.wait(paths.links[hop], now_ns)
        return now_ns

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def arrival(self, paths: Paths, path: cython.Py_ssize_t, sent_ns: cython.double) -> cython.double:
        ends_ns: cython.double = self.latency_ns + self.exponential(self.jitter_ns)
        return self.past_queues(paths, path, sent_ns) + paths.fixed_ns[path] + ends_ns

    def rallies(
        self,
        parents: cython.const[int64_t][:],
        children: cython.const[int64_t][:],
        down: Paths,
        up: Paths,
        free_ns: cython.double[::1],
        gain: int64_t,
        patience: int64_t,
        fewest: int64_t,
        most: int64_t,
        longest_ns: cython.double,
        stamps: int64_t[:, ::1],
        counts: int64_t[:],
    ) -> None:
        """Ping-pongs on each edge in turn, once its hosts are free. `stamps` has room for `most` an edge.

        The parent announces the last exchange when `patience` of them have not beaten the quickest, by one part in
        `gain` unless that is 0.
        """
        edge: cython.Py_ssize_t
        row: cython.Py_ssize_t = 0
        with cython.nogil:
            for edge in range(parents.shape[0]):
                sent_ns: cython.double = free_ns[parents[edge]]
                first_ns: cython.double = 0.0
                quickest_ns: int64_t = INT64_MAX
                unimproved: int64_t = 0
                count: int64_t = 0
                last: cython.bint = False
                while True:
                    turned_ns: cython.double = max(self.arrival(down, edge, sent_ns), free_ns[children[edge]])
                    back_ns: cython.double = self.arrival(up, edge, turned_ns)
                    stamp(cython.address(stamps[row, 0]), sent_ns, turned_ns, back_ns)
                    row += 1
                    count += 1
                    if last:
                        break
                    if count == 1:
                        first_ns = back_ns
                    trip_ns: int64_t = stamps[row - 1, 3] - stamps[row - 1, 0]
                    if trip_ns + (trip_ns // gain if gain else 0) < quickest_ns:
                        quickest_ns, unimproved = trip_ns, 0
                    unimproved += 1
                    overdue: cython.bint = back_ns - first_ns > longest_ns and count >= fewest
                    last = unimproved >= patience or count >= most - 1 or overdue
                    sent_ns = back_ns
                counts[edge] = count
                free_ns[parents[edge]] = back_ns
                free_ns[children[edge]] = self.arrival(down, edge, back_ns)

    def probe(
        self,
        down: Paths,
        up: Paths,
        phases_ns: cython.const[cython.double][::1],
        bursts_ns: cython.const[cython.double][::1],
        rows: cython.const[int64_t][::1],
        exchanges: int64_t,
        stamps: int64_t[:, :, ::1],
    ) -> None:
        """Bursts on each edge, all later by its phase. Of the bursts that share a row, the quickest exchange stays."""
        edge: cython.Py_ssize_t
        burst: cython.Py_ssize_t
        quickest_ns: cython.double = INFINITY
        with cython.nogil:
            for edge in range(phases_ns.shape[0]):
                for burst in range(bursts_ns.shape[0]):
                    if burst == 0 or rows[burst] != rows[burst - 1]:
                        quickest_ns = INFINITY
                    sent_ns: cython.double = phases_ns[edge] + bursts_ns[burst]
                    for _ in range(exchanges):
                        turned_ns: cython.double = self.arrival(down, edge, sent_ns)
                        back_ns: cython.double = self.arrival(up, edge, turned_ns)
                        if back_ns - sent_ns < quickest_ns:
                            quickest_ns = back_ns - sent_ns
                            stamp(cython.address(stamps[edge, rows[burst], 0]), sent_ns, turned_ns, back_ns)
                        sent_ns = back_ns

    def fan_in_and_out(
        self,
        parents: cython.const[int64_t][::1],
        down: Paths,
        up: Paths,
        times_ns: cython.double[::1],
        level_ns: cython.double,
        compute_ns: cython.double,
        fan_out_ns: cython.double,
        level_jitter_ns: cython.double,
        fan_out_jitter_ns: cython.double,
    ) -> None:
        """Turns the times at which hosts enter a collective into those at which they leave. Edge i leads to i + 1."""
        edge: cython.Py_ssize_t
        with cython.nogil:
            for edge in range(parents.shape[0] - 1, -1, -1):
                heard_ns: cython.double = self.past_queues(up, edge, times_ns[edge + 1]) + level_ns
                times_ns[parents[edge]] = max(times_ns[parents[edge]], heard_ns)
            for edge in range(parents.shape[0]):
                if parents[edge] == 0:
                    delay_ns: cython.double = compute_ns + level_ns + self.exponential(level_jitter_ns)
                else:
                    delay_ns = fan_out_ns + self.exponential(fan_out_jitter_ns)
                times_ns[edge + 1] = self.past_queues(down, edge, times_ns[parents[edge]] + delay_ns)

    def pass_on(
        self,
        targets: cython.const[int64_t][::1],
        paths: Paths,
        before_ns: cython.double[::1],
        after_ns: cython.double[::1],
    ) -> None:
        """Each host sends one message and receives one. Sending keeps it busy for half the hosts' latency."""
        host: cython.Py_ssize_t
        with cython.nogil:
            for host in range(targets.shape[0]):
                sent_ns: cython.double = before_ns[targets[host]] + self.latency_ns / 2
                after_ns[targets[host]] = max(sent_ns, self.arrival(paths, host, before_ns[host]))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def stamp(
    row: cython.pointer[int64_t], sent_ns: cython.double, turned_ns: cython.double, back_ns: cython.double
) -> cython.void:
    row[0] = llrint(sent_ns)
    row[1] = row[2] = llrint(turned_ns)
    row[3] = llrint(back_ns)
