from types import SimpleNamespace

from tracesync.clocks.measured import measured_models


def fit_clocks(evidence, spans, tps, tightest):
    return SimpleNamespace(models=measured_models(evidence, spans, tps, "auto"), used_bounds=False, contradictions=0)
