"""FANN's .net files, with their steepness and scaling folded into the weights."""

import re
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from briskmlp.network.network import Network
from briskmlp.network.parameters import Parameters

Fields = dict[str, str]

VERSIONS = ("FANN_FLO_2.0", "FANN_FLO_2.1")
# FANN's activations, in the order of their codes
NAMES = """
    LINEAR THRESHOLD THRESHOLD_SYMMETRIC SIGMOID SIGMOID_STEPWISE SIGMOID_SYMMETRIC
    SIGMOID_SYMMETRIC_STEPWISE GAUSSIAN GAUSSIAN_SYMMETRIC GAUSSIAN_STEPWISE ELLIOT ELLIOT_SYMMETRIC
    LINEAR_PIECE LINEAR_PIECE_SYMMETRIC SIN_SYMMETRIC COS_SYMMETRIC SIN COS LINEAR_PIECE_RECT
    LINEAR_PIECE_RECT_LEAKY
"""
# code: our activation, and what multiplies the sum beside the steepness
ACTIVATIONS = {
    0: ("identity", 1),
    3: ("sigmoid", 2),
    4: ("stepwise_sigmoid", 1),
    5: ("tanh", 1),
    6: ("stepwise_tanh", 1),
    18: ("relu", 1),
    19: ("leaky_relu", 1),
}
STEEPEST = 24  # FANN clamps sums to 150 / steepness, which beyond this cuts a sigmoid short


def from_fann(text: str) -> Network:
    """A network that gives what scaling the inputs, `fann_run` and descaling the outputs give."""
    fields = _fields(text)
    weights, biases, activations = map(list, zip(*_layers(fields), strict=True))
    scales = np.ones(weights[0].shape[1])
    scaled = "scale_included" in fields and _numbers(fields, "scale_included", 1)[0] != 0
    if scaled:
        scales, shift = _scaling(fields, "in", len(scales))
        biases[0] = biases[0] + weights[0] @ shift
        scale, shift = _scaling(fields, "out", len(biases[-1]))
        if activations[-1] == "identity":
            weights[-1] = weights[-1] / scale[:, None]
            biases[-1] = (biases[-1] - shift) / scale
        elif shift.any() or (scale != 1).any():
            weights.append(np.diag(1 / scale))
            biases.append(-shift / scale)
            activations.append("identity")
    parameters = Parameters(weights, biases)
    dtype = "float64" if scaled else "float32"  # a mean folded into a bias cancels many digits
    network = Network(parameters.sizes, activations[:-1], activations[-1], dtype=dtype)
    network.parameters = parameters
    network.input_scales[:] = scales
    return network


def _fields(text: str) -> Fields:
    version, *lines = text.strip().splitlines()
    if version.strip() not in VERSIONS:
        raise ValueError(
            f"it is in the format {version[:20]!r}: save it with fann_save, in floating point, "
            f"as {VERSIONS[-1]}"
        )
    pairs = (line.partition("=") for line in lines)
    fields = {key.partition("(")[0].strip(): value for key, _, value in pairs}
    if _numbers(fields, "network_type", 1)[0] != 0:
        raise ValueError("it is a shortcut network, and only layered ones can be imported")
    if _numbers(fields, "connection_rate", 1)[0] < 1:
        raise ValueError("it is a sparse network, and only fully connected ones can be imported")
    return fields


def _numbers(fields: Fields, key: str, count: int) -> np.ndarray:
    text = fields[key]
    if text.count("(") != text.count(")"):
        raise ValueError(f"its {key} line is cut short")
    try:
        values = np.asarray_chkfinite(re.findall(r"[^\s(),]+", text), float)
    except ValueError as error:
        raise ValueError(f"its {key} line is damaged ({error})") from None
    if len(values) != count:
        raise ValueError(f"its {key} line has {len(values)} numbers, not {count}")
    return values


def _layers(fields: Fields) -> Iterator[tuple[np.ndarray, np.ndarray, str]]:
    """Weights, biases and activation. FANN's sizes count a bias neuron at the end of each layer."""
    depth = int(_numbers(fields, "num_layers", 1)[0])
    sizes = [int(size) for size in _numbers(fields, "layer_sizes", depth)]
    if depth < 2 or min(sizes) < 2:
        raise ValueError(f"its layer_sizes, {sizes}, make no network")
    counts = [inputs * (size - 1) for inputs, size in pairwise(sizes)]
    neurons = _numbers(fields, "neurons", 3 * sum(sizes)).reshape(-1, 3)
    connections = _numbers(fields, "connections", 2 * sum(counts)).reshape(-1, 2)
    starts = np.cumsum([0, *sizes])
    for i, links in enumerate(np.split(connections, np.cumsum(counts)[:-1]), 1):
        fan_in, codes, steepness = neurons[starts[i] : starts[i + 1] - 1].T
        sources, values = links.T.reshape(2, -1, sizes[i - 1])
        if (fan_in != sizes[i - 1]).any() or (sources != range(starts[i - 1], starts[i])).any():
            raise ValueError(f"layer {i} is not fully connected to the one before it")
        name, gain = _activation(i, codes, steepness)
        values = values * gain * steepness[:, None]
        yield values[:, :-1], values[:, -1], name


def _activation(layer: int, codes: np.ndarray, steepness: np.ndarray) -> tuple[str, int]:
    names = {code: f"FANN_{name}" for code, name in enumerate(NAMES.split())}
    used = " and ".join(f"{names.get(x, 'an unknown one')} (code {x:g})" for x in np.unique(codes))
    if np.ptp(codes):
        raise ValueError(f"layer {layer} mixes the activations {used}, and a layer takes only one")
    if codes[0] not in ACTIVATIONS:
        raise ValueError(
            f"layer {layer} has the activation {used}: only codes 0, 3 to 6, 18 and 19 can be "
            "imported"
        )
    if not 0 <= steepness.min() <= steepness.max() <= STEEPEST:
        raise ValueError(
            f"layer {layer} has a steepness outside 0 to {STEEPEST}, where FANN clamps its units"
        )
    return ACTIVATIONS[codes[0]]


def _scaling(fields: Fields, side: str, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The network's number is the user's * scale + shift. A constant column is left as it is."""
    mean = _numbers(fields, f"scale_mean_{side}", count)
    deviation = _numbers(fields, f"scale_deviation_{side}", count)
    low = _numbers(fields, f"scale_new_min_{side}", count)
    factor = _numbers(fields, f"scale_factor_{side}", count)
    varies = deviation != 0
    scale = np.divide(factor, deviation, out=np.ones(count), where=varies)
    return scale, np.where(varies, factor + low - mean * scale, 0)
