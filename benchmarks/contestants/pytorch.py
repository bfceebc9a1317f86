import torch

ACTIVATIONS = {"relu": torch.nn.ReLU, "tanh": torch.nn.Tanh, "sigmoid": torch.nn.Sigmoid}


def prepare(workload, X, Y, threads):
    start, X, Y = workload.network().parameters, torch.from_numpy(X), torch.from_numpy(Y)
    linear = [torch.nn.Linear(*w.shape[::-1], dtype=X.dtype) for w in start.weights]
    layers = [part for layer in linear for part in (layer, ACTIVATIONS[workload.activation]())]
    model = torch.nn.Sequential(*layers[: None if workload.output == "sigmoid" else -1])
    loss = torch.nn.CrossEntropyLoss() if workload.output == "softmax" else torch.nn.MSELoss()

    def train():
        torch.set_num_threads(threads)
        torch.set_flush_denormal(True)
        for layer, weights, biases in zip(linear, start.weights, start.biases, strict=True):
            layer.weight.data, layer.bias.data = torch.tensor(weights), torch.tensor(biases)
        if workload.optimizer == "rprop":
            optimizer = torch.optim.Rprop(model.parameters(), lr=0.1, foreach=True)
        else:
            kind = {"adam": torch.optim.Adam, "sgd": torch.optim.SGD}[workload.optimizer]
            optimizer = kind(model.parameters(), lr=workload.rate, fused=True)
        for _ in range(workload.epochs):
            for rows in torch.randperm(len(X)).split(workload.batch) if workload.batch else [None]:
                x, y = (
                    (X, Y) if rows is None else (X.index_select(0, rows), Y.index_select(0, rows))
                )
                optimizer.zero_grad()
                loss(model(x), y).backward()
                optimizer.step()
        return lambda: (
            [layer.weight.detach().numpy() for layer in linear],
            [layer.bias.detach().numpy() for layer in linear],
        )

    return train
