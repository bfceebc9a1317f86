"""Python functions compiled into the engine's loops."""

import math
import types

import numpy as np
import pytest
from numba import njit

import briskmlp as bm
from briskmlp.engine.simd import jit, lifting
from briskmlp.engine.simd.fingerprint import fingerprint
from briskmlp.engine.simd.pointers import ON_X86

SLOPE = 2.0


def network(value, dtype="float32"):
    net = bm.Network([1, 1], output=bm.Activation(value, lambda z: 1), dtype=dtype)
    net.parameters = bm.Parameters([[[1]]], [[0]])
    return net


def ways_to_name_a_constant():
    """Functions that give 2 at 1, each with a change after which it gives 3."""
    cell, array, module = 2.0, np.array([2.0]), types.ModuleType("settings")
    module.inner = types.ModuleType("inner")
    module.inner.slope, nested = 2.0, ((0.0, array),)

    def helper(z):
        return cell * z

    def with_default(z, slope=2.0):
        return slope * z

    def with_inner_function(z):
        def inner(x):
            return SLOPE * x

        return inner(z)

    def set_cell(patch):
        nonlocal cell
        cell = 3.0

    compiled = njit(helper)
    return {
        "helper": (lambda z: helper(z), set_cell),
        "compiled helper": (lambda z: compiled(z), set_cell),
        "default": (with_default, lambda _: setattr(with_default, "__defaults__", (3.0,))),
        "inner function": (with_inner_function, lambda patch: patch.setitem(globals(), "SLOPE", 3)),
        "attribute": (
            lambda z: module.inner.slope * z,
            lambda _: vars(module.inner).update(slope=3),
        ),
        "array in tuples": (lambda z: nested[0][1][0] * z, lambda _: array.fill(3)),
    }


@pytest.mark.parametrize("way", ways_to_name_a_constant())
def test_a_constant_is_never_stale(way, monkeypatch):
    value, change = ways_to_name_a_constant()[way]
    net = network(value)
    assert net.run([1]) == 2
    change(monkeypatch)
    assert net.run([1]) == 3
    assert net.loss([[1]], [[0]]) == 9


def test_a_loss_and_a_hidden_activation_are_read_afresh_by_each_train():
    slope = 0.0
    hidden = bm.Activation(lambda z: slope * z, lambda z: slope)
    loss = bm.Loss(lambda a, y: a + 10 * slope, lambda a, y: 0)
    net = bm.Network([1, 1, 1], hidden, "identity", loss)
    net.parameters = bm.Parameters([[[1]], [[1]]], [[0], [0]])
    for slope in (1.0, 2.0):
        assert net.train([[1]], [[0]], bm.SGD(0), 1).history == [11 * slope]


def test_a_function_that_calls_itself_has_a_fingerprint():
    def halved(z):
        return z if z < 1 else halved(z / 2)

    assert fingerprint(halved) == fingerprint(halved) != fingerprint(lambda z: z)


def test_built_in_closures_are_filed_by_their_numbers(monkeypatch):
    def pair(slope):
        functions = (lambda z: slope * z, lambda z: slope)
        for function in functions:
            function.__module__ = "briskmlp.network"
        return functions

    filed = []
    monkeypatch.setattr(jit, "specialise", lambda *arguments: filed.append(arguments[-1]) or 0)
    monkeypatch.setattr(lifting, "_ADDRESSES", {})
    for slope in (0.1, 0.9, 0.1):
        lifting.lift(lifting.activate, pair(slope), np.dtype("float32"))
    assert len(filed) == len(set(filed)) == 2 and None not in filed


@pytest.mark.parametrize(("dtype", "rtol"), [("float32", 3e-6), ("float64", 1e-13)])
@pytest.mark.parametrize("exponent", [-1.5, 0.0, 0.5, 3.0])
def test_powers_equal_numpys(dtype, rtol, exponent):
    x = np.r_[0, np.geomspace(1e-5, 1e5, 40), -0.3, -7].astype(dtype)
    with np.errstate(all="ignore"):
        expected = x.astype(float) ** exponent
    ours = network(lambda z: z**exponent, dtype).run(x[:, None])
    np.testing.assert_allclose(ours[:, 0], expected, rtol)


def test_powers_call_no_library_function():
    exponent = 0.3
    network(lambda z: z**exponent + math.pow(z, 1 - exponent)).run([1])
    machine_code = jit._ALIVE[-1].library.get_asm_str()
    assert "powf" not in machine_code


@pytest.mark.skipif(not ON_X86, reason="it reads x86 assembly")
@pytest.mark.parametrize(("dtype", "packed"), [("float32", "divps"), ("float64", "divpd")])
def test_a_derivative_made_of_exp_and_log_is_vectorised(dtype, packed):
    """Only the derivative divides, and the loop that wants none is another."""
    pair = (lambda z: z, lambda z: math.log(1 + math.exp(z)) / (1 + math.exp(-z)))
    lifting.lift(lifting.activate, pair, np.dtype(dtype))
    assert packed in jit._ALIVE[-1].library.get_asm_str()
