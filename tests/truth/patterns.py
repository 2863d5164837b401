"""Ways to communicate. Each takes a job and its step numbers, and plays those steps."""

from math import isqrt

UNUSED_TAG = 999


def steps_of(job):
    """The steps with communication. The silent ones are played here."""
    run = job.run
    for step in range(run.steps):
        if run.mismatch_ns and step == run.steps // 2:
            job.mismatch(job.ranks[-1], 0, run.mismatch_ns, UNUSED_TAG)
        if any(start <= step / run.steps < end for start, end in run.silences):
            _compute(job)
        else:
            yield step


def _compute(job, steps=1.0):
    for rank in job.ranks:
        job.compute(rank, steps)


def _torus_neighbours(size):
    row = isqrt(size)
    return [sorted({(rank + hop) % size for hop in (1, -1, row, -row)} - {rank}) for rank in range(size)]


def _exchange(job, peers_of, tag=0, comm=0):
    for rank, peers in peers_of.items():
        for peer in peers:
            job.send(rank, peer, tag, comm)
    for rank, peers in peers_of.items():
        for peer in peers:
            job.recv(rank, peer, tag, comm)


def halo(job, steps):
    """Four neighbours on a torus, and an Allreduce every tenth step."""
    neighbours = dict(enumerate(_torus_neighbours(len(job.ranks))))
    for step in steps:
        _compute(job)
        _exchange(job, neighbours, tag=step % 3)
        if step % 10 == 9:
            job.collective("ALLREDUCE")


def chain(job, steps):
    """Two neighbours on an open line, and no collective: the ends know of each other only through all the rest."""
    neighbours = {rank: [peer for peer in (rank - 1, rank + 1) if peer in job.ranks] for rank in job.ranks}
    for _ in steps:
        _compute(job)
        _exchange(job, neighbours)


def nonblocking(job, steps):
    """A halo of two messages a neighbour, which complete out of order, and an Iallreduce every fifth step."""
    neighbours = [2 * peers for peers in _torus_neighbours(len(job.ranks))]
    for step in steps:
        receives = [[job.irecv(rank, peer) for peer in neighbours[rank]] for rank in job.ranks]
        _compute(job)
        sends = [[job.isend(rank, peer) for peer in neighbours[rank]] for rank in job.ranks]
        for rank in job.ranks:
            job.waitall(rank, sends[rank], receives[rank])
        if step % 5 == 4:
            job.iallreduce()


def collectives(job, steps):
    """Bcast from each rank in turn, Allreduce, and Reduce to rank 0."""
    for step in steps:
        _compute(job)
        job.collective("BCAST", root=step % len(job.ranks))
        job.collective("ALLREDUCE")
        job.collective("REDUCE", root=0)


def allreduce(job, steps):
    """Nothing but one Allreduce a step."""
    for _ in steps:
        _compute(job)
        job.collective("ALLREDUCE")


def master_worker(job, steps):
    """Rank 0 hands a new task to whichever worker reports first."""
    workers = job.ranks[1:]

    def hand_out(worker):
        job.send(0, worker)
        job.recv(worker, 0)
        job.compute(worker, job.random.uniform(0.5, 1.5))
        job.send(worker, 0)

    def collect(busy):
        worker = min(busy, key=lambda worker: job.next_arrival_ns(worker, 0))
        job.recv(0, worker)
        return worker

    for worker in workers:
        hand_out(worker)
    for _ in steps:
        for _ in workers:
            hand_out(collect(workers))
    busy = list(workers)
    while busy:
        busy.remove(collect(busy))


def pipeline(job, steps):
    """One way only: each rank waits for the one before it, works, and passes the item on."""
    for _ in steps:
        job.compute(0)
        for rank in job.ranks[1:]:
            job.send(rank - 1, rank)
            job.recv(rank, rank - 1)
            job.compute(rank, min(0.5, 4 / len(job.ranks)))


def broadcast(job, steps):
    """One way only: Bcast from rank 0."""
    for _ in steps:
        job.compute(0)
        job.collective("BCAST", root=0)
        for rank in job.ranks[1:]:
            job.compute(rank, 0.8)


def ring(job, steps):
    """Each link carries one direction, but the links close a circle."""
    size = len(job.ranks)
    for _ in steps:
        _compute(job)
        for rank in job.ranks:
            job.send(rank, (rank + 1) % size)
        for rank in job.ranks:
            job.recv(rank, (rank - 1) % size)


def subcommunicators(job, steps):
    """Rows and columns of a grid, each ranked backwards. No call is on the world."""
    width = max(2, isqrt(len(job.ranks)))
    rows = [job.communicator(job.ranks[start : start + width][::-1]) for start in job.ranks[::width]]
    columns = [job.communicator(job.ranks[start::width][::-1]) for start in range(width)]
    for step in steps:
        _compute(job)
        for comm in rows:
            job.collective("ALLREDUCE", comm=comm)
        for comm in columns:
            ranks = job.communicators[comm]
            _exchange(job, {a: [b] for a, b in zip(ranks, ranks[::-1], strict=True) if a != b}, comm=comm)
            job.collective("BCAST", root=step % len(ranks), comm=comm)


def random_pairs(job, steps):
    """In each step, each rank exchanges a message with another partner."""
    for _ in steps:
        _compute(job)
        order = job.random.sample(job.ranks, len(job.ranks))
        pairs = list(zip(order[::2], order[1::2], strict=False))
        _exchange(job, {a: [b] for a, b in pairs} | {b: [a] for a, b in pairs})


PATTERNS = {
    pattern.__name__: pattern
    for pattern in (
        halo,
        chain,
        nonblocking,
        collectives,
        allreduce,
        master_worker,
        pipeline,
        broadcast,
        ring,
        subcommunicators,
        random_pairs,
    )
}
