# mypy: disable-error-code="valid-type, untyped-decorator, no-any-return"
"""Moves messages through the queues of a network, in true nanoseconds."""

import cython
from cython.cimports.libc.math import INFINITY, llrint, log
from cython.cimports.libc.stdint import INT64_MAX, int64_t, uint64_t

GOLDEN = cython.declare(uint64_t, 0x9E3779B97F4A7C15)  # 2^64 over the golden ratio
# After 2^16 packets' time a link jumps to another place in its history, so that nothing recurs with a period.
JUMP_BITS = cython.declare(cython.int, 16)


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

    histories: cython.const[cython.float][:, ::1]
    history_of_link: cython.const[int64_t][::1]
    packet_ns: cython.double
    latency_ns: cython.double
    jitter_ns: cython.double
    state: uint64_t

    def __init__(
        self,
        histories: cython.const[cython.float][:, ::1],
        history_of_link: cython.const[int64_t][::1],
        packet_ns: cython.double,
        latency_ns: cython.double,
        jitter_ns: cython.double,
        seed: uint64_t,
    ) -> None:
        self.histories = histories
        self.history_of_link = history_of_link
        self.packet_ns = packet_ns
        self.latency_ns = latency_ns
        self.jitter_ns = jitter_ns
        self.state = seed

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def exponential(self, mean: cython.double) -> cython.double:
        self.state += GOLDEN
        return -mean * log((cython.cast(int64_t, mixed(self.state) >> 12) + 0.5) / 4503599627370496.0)  # 2^52

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def past_queues(self, paths: Paths, path: cython.Py_ssize_t, now_ns: cython.double) -> cython.double:
        """A message meets each queue as it stands when it sets out.

        Links are independent, so that moment is as good as any, and the look-ups need not wait for each other.
        """
        time: uint64_t = cython.cast(int64_t, now_ns / self.packet_ns)
        packets: cython.float = 0.0
        hop: cython.Py_ssize_t
        for hop in range(paths.starts[path], paths.starts[path + 1]):
            link: int64_t = paths.links[hop]
            place: uint64_t = time + mixed(link * GOLDEN + (time >> JUMP_BITS))
            packets += self.histories[self.history_of_link[link], place & (self.histories.shape[1] - 1)]
        return now_ns + packets * self.packet_ns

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


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def mixed(bits: uint64_t) -> uint64_t:
    """The output function of the SplitMix64 generator."""
    bits = (bits ^ (bits >> 30)) * cython.cast(uint64_t, 0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> 27)) * cython.cast(uint64_t, 0x94D049BB133111EB)
    return bits ^ (bits >> 31)
