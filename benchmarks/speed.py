"""Time briskmlp beside its peers: python -m benchmarks.speed [--mnist FOLDER] [SECTION ...]"""

import argparse
import platform
import secrets
import statistics
import time

import numpy as np

from . import frames, interfaces
from .arena import CORES, contestant, processes, race, table
from .workloads import STANDARD, random_workloads

PEERS = {"sklearn": "scikit-learn", "fann": "FANN", "pytorch": "PyTorch", "jax": "JAX"}
BFLOAT16 = ("pytorch_bfloat16", "briskmlp_bfloat16")
SECTIONS = ("training", "shapes", "prediction", "frames", "interfaces", "first")


def training_entry(name, workload, mnist, threads):
    import briskmlp as bm

    if name in ("jax", "fann") and threads != CORES:  # they have no such setting
        return None
    X, Y = workload.data(mnist)
    train = contestant(name).prepare(workload, X, Y, threads)

    def final_loss(weights):
        net = workload.network()
        net.parameters = bm.Parameters(*weights())
        return net.loss(X, Y)

    def run():
        weights = train()
        return lambda: final_loss(weights)

    return train and run


def matrix_product_limit():
    """GFLOP/s of NumPy's large float32 product."""
    a, best = np.random.default_rng(0).random((3000, 3000), np.float32), float("inf")
    for _ in range(8):
        began = time.perf_counter()
        a @ a
        best = min(best, time.perf_counter() - began)
    return 2 * len(a) ** 3 / best / 1e9


def train(workloads, mnist, rounds, limit):
    rows, rounded_rows, ratios = [], [], {}
    with processes(["briskmlp", *PEERS, *BFLOAT16]) as pools:
        for workload in workloads:
            timings = race(
                pools, {name: (training_entry, (name, workload, mnist)) for name in pools}, rounds
            )
            ours, rounded = timings.pop("briskmlp"), [timings.pop(name, None) for name in BFLOAT16]
            if all(rounded):
                lead = f"**{rounded[0].seconds / rounded[1].seconds:.2f}x**"
                checks = f"{rounded[1].check:.3g} ({rounded[0].check:.3g})"
                rounded_rows.append([workload, *map(_milliseconds, rounded), lead, checks])
            jax, losses = timings.get("jax"), [t.check for t in timings.values()]
            ratios[str(workload)] = min(t.seconds for t in timings.values()) / ours.seconds
            rows.append(
                [workload]
                + [_milliseconds(timings.get(name)) for name in PEERS]
                + [f"{(jax.first - jax.seconds) * 1e3:.0f}" if jax else ""]
                + [f"{ours.by_threads[1] * 1e3:.1f}", f"**{_milliseconds(ours)}**"]
                + [f"**{ratios[str(workload)]:.2f}x**"]
                + [f"{workload.operations / ours.seconds / 1e9 / limit:.0%}"]
                + [f"{ours.check:.3g} ({min(losses):.3g} to {max(losses):.3g})"]
            )
    header = ["Milliseconds", *PEERS.values(), "JAX's compile"]
    header += ["Ours, one thread", "Ours", "Over the best", "Of the limit", "Final loss (peers)"]
    table(header, rows)
    if rounded_rows:
        header = ["bfloat16, milliseconds", "PyTorch", "Ours", "Over it", "Final loss (PyTorch's)"]
        table(header, rounded_rows)
    return ratios


def _milliseconds(timing):
    return f"{timing.seconds * 1e3:.1f}" if timing else ""


def chart(ratios, path):
    from matplotlib.figure import Figure

    figure = Figure((8.5, 0.9 + 0.32 * len(ratios)), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh(list(ratios), list(ratios.values()), 0.65, color="#c8401a")
    axes.bar_label(bars, fmt="%.1fx", padding=3, bbox={"color": "white", "pad": 1})
    axes.axvline(1, color="#333", linewidth=1)
    axes.set(xticks=[], title=f"Speed over the fastest float32 peer (the line), on {CORES} cores")
    axes.invert_yaxis()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    figure.savefig(path, dpi=130)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", default=SECTIONS, help=", ".join(SECTIONS))
    parser.add_argument("--mnist", default="mnist", help="a folder of its IDX files")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="of the shapes")
    parser.add_argument("--chart", help="a PNG to write")
    given, ratios = parser.parse_args(), {}
    limit = matrix_product_limit()
    print(f"{platform.machine()}, {CORES} cores; the limit is {limit:.0f} GFLOP/s\n", flush=True)
    if "training" in given.sections:
        found = train(STANDARD, given.mnist, given.rounds, limit)
        print(f"The four small ones: {statistics.geometric_mean(list(found.values())[:4]):.2f}x\n")
        ratios |= {f"Train {', '.join(name.split(', ')[:3])}": x for name, x in found.items()}
    if "shapes" in given.sections:
        print(f"Random shapes, seed {given.seed}\n")
        train(random_workloads(12, given.seed), given.mnist, 2, limit)
    if "prediction" in given.sections:
        ratios |= interfaces.prediction(given.mnist, given.rounds)
    if "frames" in given.sections:
        ratios |= frames.prediction(given.rounds)
    if "interfaces" in given.sections:
        interfaces.estimators(given.rounds)
        interfaces.commands(given.rounds)
    if "first" in given.sections:
        interfaces.first_run()
    if given.chart:
        chart(ratios, given.chart)


if __name__ == "__main__":
    main()
