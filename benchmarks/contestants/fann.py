"""Debian's libfann, through ctypes. It has no mini-batches and no softmax: Rprop runs only."""

import ctypes
import tempfile
from ctypes import c_float, c_uint, c_void_p
from ctypes.util import find_library

import numpy as np

SIGMOID, LINEAR_ERROR, RPROP = 3, 0, 2
CONNECTION = np.dtype([("source", "u4"), ("target", "u4"), ("weight", "f4")])


def prepare(workload, X, Y, threads):
    if workload.optimizer != "rprop" or not find_library("floatfann"):
        return None
    fann = ctypes.CDLL("libfloatfann.so.2")
    fann.fann_create_standard_array.restype = fann.fann_read_train_from_file.restype = c_void_p
    with tempfile.NamedTemporaryFile() as file:
        header = f"{len(X)} {X.shape[1]} {Y.shape[1]}"
        np.savetxt(file.name, np.hstack([X, Y]), header=header, comments="")
        data = c_void_p(fann.fann_read_train_from_file(file.name.encode()))
    start, sizes = workload.network().parameters, workload.sizes
    layers = [np.column_stack(pair) for pair in zip(start.weights, start.biases, strict=True)]
    links = np.zeros(start.flat.size, CONNECTION)
    pointer = c_void_p(links.ctypes.data)

    def train():
        net = c_void_p(fann.fann_create_standard_array(len(sizes), (c_uint * len(sizes))(*sizes)))
        fann.fann_set_activation_function_hidden(net, SIGMOID)
        fann.fann_set_activation_function_output(net, SIGMOID)
        fann.fann_set_train_error_function(net, LINEAR_ERROR)
        fann.fann_set_training_algorithm(net, RPROP)
        fann.fann_get_connection_array(net, pointer)
        links["weight"] = np.concatenate([layer.ravel() for layer in layers])
        fann.fann_set_weight_array(net, pointer, len(links))
        fann.fann_train_on_data(net, data, workload.epochs, 0, c_float(0))
        fann.fann_get_connection_array(net, pointer)
        pieces = np.split(links["weight"], np.cumsum([layer.size for layer in layers])[:-1])
        end = [piece.reshape(layer.shape) for piece, layer in zip(pieces, layers, strict=True)]
        return lambda: ([layer[:, :-1] for layer in end], [layer[:, -1] for layer in end])

    return train
