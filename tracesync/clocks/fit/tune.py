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
    tau=0.1,
    wide=3.0,
    win=4,
    log=0,
    shape=2.0,
    tol=1e-6,
    dtol=1e-3,
    enough=0.01,
    tauc=0.3,
    hot=4.0,
    pull=1.0,
    rel=3.0,
    reach=5.0,
    steady=1000.0,
    run=5,
    safety=1.0,
    errq=0.1,
)
for item in os.environ.get("TUNE", "").split():
    k, v = item.split("=")
    setattr(T, k, float(v))
