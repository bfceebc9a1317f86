"""The choice between one thread and many, on a made-up clock."""

import numpy as np
import pytest

from briskmlp.engine.layers.layout import lay_out
from briskmlp.engine.parallel.division import Division, divide
from briskmlp.engine.parallel.pace import Pace
from briskmlp.engine.step.readers import Reading

STEPS = 100_000


def seconds(step_seconds, may_not_pay=True):
    pace, done, total = Pace(1_000_000, Division(2, 50, (False,), may_not_pay=may_not_pay)), 0, 0.0
    while done < STEPS:
        steps = min(pace.burst_steps(), STEPS - done)
        together = pace.together(steps)
        took = steps * step_seconds(together, done)
        pace.record(together, steps, took)
        done, total = done + steps, total + took
    return total / STEPS


@pytest.mark.parametrize("with_helpers", [0.5, 2])
def test_it_goes_the_faster_way(with_helpers):
    mean = seconds(lambda together, _: with_helpers if together else 1)
    assert mean == pytest.approx(min(1, with_helpers), rel=0.01)


@pytest.mark.parametrize(("early", "late"), [(0.5, 2), (2, 0.5)])
def test_it_follows_a_change(early, late):
    mean = seconds(lambda together, done: (early if done < STEPS / 4 else late) if together else 1)
    assert mean < 1.15 * (min(1, early) / 4 + min(1, late) * 3 / 4)


def test_a_step_on_which_threads_surely_pay_never_goes_alone():
    assert seconds(lambda together, _: together, may_not_pay=False) == 1


@pytest.mark.parametrize("threads", [2, 16, 64])
def test_a_long_step_is_never_tried_alone(threads):
    divided = divide(
        lay_out((300, 1024, 1024, 10), np.dtype("float32")), 1000, Reading(300), threads
    )
    assert divided.parts >= min(threads, 16) and not divided.may_not_pay


def test_a_large_sparse_layer_is_not_copied_for_every_few_small_steps():
    pace = Pace(10_000_000, Division(2, 4, (False,), may_not_pay=True), parameters=24_000_000)
    assert pace.burst_steps() >= 500
