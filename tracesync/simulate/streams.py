"""Chance. Each part of a simulation draws from its own stream, so that leaving one out changes no other."""

import zlib

import numpy as np

from tracesync.simulate.scenario import Scenario


def stream(scenario: Scenario, use: str) -> np.random.Generator:
    return np.random.default_rng([zlib.crc32(use.encode()), scenario.seed])
