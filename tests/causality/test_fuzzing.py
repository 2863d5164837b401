from tests.causality.fuzzing import fuzz


def test_senseless_calls_and_offsets_give_a_sound_trace_or_one_error(tmp_path):
    outcomes = fuzz(tmp_path, 120, seed=0)
    assert outcomes["fixed"] > 40
    assert outcomes["refused"] > 10
