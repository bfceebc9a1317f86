import torch

ACTIVATIONS = {"relu": torch.nn.ReLU, "tanh": torch.nn.Tanh, "sigmoid": torch.nn.Sigmoid}


class SparseLinear(torch.nn.Module):
    """A first layer for sparse rows, with a sparse gradient."""

    def __init__(self, inputs, outputs, dtype):
        super().__init__()
        self.bag = torch.nn.EmbeddingBag(inputs, outputs, mode="sum", sparse=True, dtype=dtype)
        self.bias = torch.nn.Parameter(torch.zeros(outputs, dtype=dtype))

    @property
    def weight(self):
        return self.bag.weight.T

    def forward(self, batch):
        return self.bag(*batch) + self.bias


def prepare(workload, X, Y, threads, bfloat16=False):
    start, dtype = workload.network().parameters, getattr(torch, workload.dtype)
    linear = [torch.nn.Linear(*w.shape[::-1], dtype=dtype) for w in start.weights]
    if workload.entries:
        linear[0] = SparseLinear(*workload.sizes[:2], dtype)
    layers = [part for layer in linear for part in (layer, ACTIVATIONS[workload.activation]())]
    model = torch.nn.Sequential(*layers[: None if workload.output == "sigmoid" else -1])
    loss = torch.nn.CrossEntropyLoss() if workload.output == "softmax" else torch.nn.MSELoss()
    batches = (_sparse_batches if workload.entries else _dense_batches)(X, Y, workload.batch)

    def train():
        torch.set_num_threads(threads)
        torch.set_flush_denormal(True)
        with torch.no_grad():
            for layer, weights, biases in zip(linear, start.weights, start.biases, strict=True):
                layer.weight.copy_(torch.from_numpy(weights))
                layer.bias.copy_(torch.from_numpy(biases))
        optimizers = _optimizers(workload, model)
        for _ in range(workload.epochs):
            for x, y in batches():
                for optimizer in optimizers:
                    optimizer.zero_grad()
                if bfloat16:
                    with torch.autocast("cpu", torch.bfloat16):
                        error = loss(model(x), y)
                else:
                    error = loss(model(x), y)
                error.backward()
                for optimizer in optimizers:
                    optimizer.step()
        return lambda: (
            [layer.weight.detach().numpy() for layer in linear],
            [layer.bias.detach().numpy() for layer in linear],
        )

    return train


def _optimizers(workload, model):
    if workload.optimizer == "rprop":
        return [torch.optim.Rprop(model.parameters(), lr=0.1, foreach=True)]
    bags = [model[0].bag.weight] if workload.entries else []
    dense = [p for p in model.parameters() if not any(p is bag for bag in bags)]
    is_adam = workload.optimizer == "adam"
    optimizers = [
        (torch.optim.Adam if is_adam else torch.optim.SGD)(dense, workload.rate, fused=True)
    ]
    if bags:
        optimizers += [
            (torch.optim.SparseAdam if is_adam else torch.optim.SGD)(bags, workload.rate)
        ]
    return optimizers


def _dense_batches(X, Y, size):
    X, Y = torch.from_numpy(X), torch.from_numpy(Y)

    def epoch():
        for rows in torch.randperm(len(X)).split(size):
            yield X.index_select(0, rows), Y.index_select(0, rows)

    return epoch if size else lambda: [(X, Y)]


def _sparse_batches(X, Y, size):
    """Cut once, and outside the timing: SciPy's picking of rows is not PyTorch's to answer for."""
    batches = []
    for first in range(0, len(Y), size):
        x, y = X[first : first + size], torch.from_numpy(Y[first : first + size])
        batches.append((tuple(map(torch.from_numpy, (x.indices, x.indptr[:-1], x.data))), y))
    return lambda: batches
