import os
from types import SimpleNamespace

T = SimpleNamespace(
    pk=2.0,
    kink=2.0,
    beta=1.3,
    neg=3.0,
    cool=2.5,
    refine=0.25,
    ceil=30.0,
    tau=0.15,
    wide=3.0,
    win=4,
    log=0,
    shape=2.0,
    tol=0.03,
)
for item in os.environ.get("TUNE", "").split():
    k, v = item.split("=")
    setattr(T, k, float(v))
