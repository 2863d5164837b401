"""Named runs, each hard in its own way."""

from tests.truth.run import HOUR, MINUTE, Run

_RUNS = {
    "halo": {},
    "halo-linear": {"rates": "linear"},
    "halo-ntp": {"rates": "ntp"},
    "halo-ntp-raw": {"rates": "ntp", "offsets": "none", "ntp_poll_seconds": 128, "hosts": 6, "ranks_per_host": 3},
    "halo-start-only": {"offsets": "start"},
    "halo-wild-offset": {"offsets": "wild"},
    "halo-scattered-offsets": {"offset_noise_ns": 200_000, "hosts": 4, "ranks_per_host": 4},
    "halo-mismatch": {"mismatch_ns": 1_000_000},
    "halo-rough": {"walk_ppb": 5, "warm_up_ppm": 2, "drift_ppm": 100},
    "halo-unbalanced": {"imbalance": 0.5},
    "halo-late-receivers": {"late_share": 0.7},
    "halo-silences": {"silences": ((0.2, 0.35), (0.6, 0.65))},
    "halo-asymmetric": {"asymmetry_ns": 800, "latency_spread": 0.5},
    "halo-ethernet": {"latency_ns": 25_000, "congested_share": 0.15},
    "halo-tsc": {"ticks_per_second": 2_394_375_000, "hosts": 5, "ranks_per_host": 1},
    "minute": {"seconds": MINUTE, "steps": 200},
    "minute-linear": {"seconds": MINUTE, "steps": 30, "rates": "linear", "pattern": "collectives"},
    "ten-hours": {"seconds": 10 * HOUR, "steps": 1500, "hosts": 6, "ranks_per_host": 1},
    "two-hosts": {"hosts": 2, "ranks_per_host": 1, "steps": 600},
    "256-hosts": {"hosts": 256, "ranks_per_host": 1, "steps": 100, "seconds": 20 * MINUTE},
    "chain-32": {"pattern": "chain", "hosts": 32, "ranks_per_host": 1},
    "nonblocking": {"pattern": "nonblocking", "hosts": 6, "steps": 300},
    "collectives": {"pattern": "collectives", "steps": 600},
    "collectives-raw": {"pattern": "collectives", "steps": 600, "offsets": "none"},
    "allreduce": {"pattern": "allreduce", "steps": 1000},
    "master-worker": {"pattern": "master_worker"},
    "subcommunicators": {"pattern": "subcommunicators"},
    "random-pairs": {"pattern": "random_pairs", "hosts": 24, "ranks_per_host": 1, "steps": 800},
    "ring": {"pattern": "ring", "steps": 600},
    "pipeline": {"pattern": "pipeline", "steps": 600},
    "pipeline-linear": {"pattern": "pipeline", "rates": "linear"},
    "broadcast": {"pattern": "broadcast", "steps": 600},
}
CASES = {name: Run(seed=seed, **settings) for seed, (name, settings) in enumerate(_RUNS.items(), 1)}
ONE_WAY = {name for name, run in CASES.items() if run.pattern in ("pipeline", "broadcast")}
