"""Large data, crowded cores and clusters: python -m benchmarks.scale [NAME ...]

`files` writes about 6 GB to the temporary folder. Linux only, as memory is read from /proc.
"""

import multiprocessing
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from PIL import Image

import briskmlp as bm
from briskmlp.models.images.distortion import distorted
from briskmlp.models.tables.choices import Choices
from briskmlp.models.tables.files import read_new_table

from .workloads import STANDARD, Workload

MEMORY_CAP = 3 << 30  # bytes of private memory that a timed process may ask for


def seconds(function, *arguments, rounds=3, **settings):
    best = float("inf")
    for _ in range(rounds):
        began = time.perf_counter()
        function(*arguments, **settings)
        best = min(best, time.perf_counter() - began)
    return best


def process(folder, *words):
    """Run Python under the cap. Returns its CPU time, its peak of private memory and its output."""
    before, peak = os.times(), 0
    child = subprocess.Popen(
        [sys.executable, *words],
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    )
    resource.prlimit(child.pid, resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    while child.poll() is None:
        found = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{child.pid}/status").read_text())
        peak = max(peak, int(found[1]) if found else 0)
        time.sleep(0.01)
    assert child.returncode == 0, words
    said, after = " ".join(child.stdout.read().split())[:60], os.times()
    took = after.children_user - before.children_user
    took += after.children_system - before.children_system
    return f"{took:.1f} core-seconds, {peak / 1e3:.0f} MB {said}"


def noise(rows, columns):
    return Workload((columns, 3), "relu", "adam", 1, rows, 1).data(None)


def files():
    """A mapped array of 4 GB, and a CSV of a million rows."""
    X, y = noise(1_000_000, 100)
    load = "import briskmlp as bm, numpy as np; X, y = np.load('X.npy', 'r'), np.load('y.npy')"
    jobs = {
        "Network.train": "bm.Network([100, 64, 3], 'relu').train(X, y, bm.Adam(), 1, 256)",
        "MLPClassifier": "bm.MLPClassifier((64,), max_iter=1).fit(X, y)",
    }
    commands = "train table.csv --hidden 64 --epochs 1", "predict table.safetensors table.csv -o p"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder)
        big = np.lib.format.open_memmap(path / "X.npy", "w+", np.float32, (10_000_000, 100))
        big.reshape(10, -1, 100)[:] = X
        np.save(path / "y.npy", np.tile(y, 10))
        pl.DataFrame(X).with_columns(y=y).write_csv(path / "table.csv", float_precision=4)
        for name, job in jobs.items():
            print(f"{name}:", process(folder, "-c", f"{load}; {job}"))
        for command in commands:
            print(f"{command}:", process(folder, "-m", "briskmlp", *command.split()))


def tenfold():
    """Ten times the usual number of images, columns and classes, with default settings."""
    with tempfile.TemporaryDirectory() as folder:
        digits = bm.load_dataset("digits")
        picks = np.arange(600_000) % len(digits.labels)
        for name, array in (("images-idx3", digits.pixels), ("labels-idx1", digits.labels)):
            array = array[picks].astype(np.uint8)
            header = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes()
            Path(folder, f"train-{name}-ubyte").write_bytes(header + array.tobytes())
        X, y = noise(5000, 5000)
        pl.DataFrame(X).with_columns(y=y).write_csv(Path(folder, "wide.csv"), float_precision=3)
        X, y = Workload((20, 1000), "relu", "adam", 1, 100_000, 1).data(None)
        labels = pl.Series([f"c{label}" for label in y])
        pl.DataFrame(X).with_columns(y=labels).write_csv(Path(folder, "classes.csv"))
        cases = {
            "600,000 images": ".",
            "5,000 columns": "wide.csv",
            f"{labels.n_unique()} classes": "classes.csv",
        }
        for name, data in cases.items():
            train = f"-m briskmlp train {data} -o m.safetensors --report r.html"
            print(f"{name}:", process(folder, *train.split()), flush=True)


def features():
    """Text, groups, a report, explanations and a small model, at two sizes."""
    for rows in (10_000, 100_000):
        print(f"{rows:,} rows of 10 numbers")
        _features(rows)


def _features(rows):
    random = np.random.default_rng(0)
    X, y = noise(rows, 10)
    telling = random.random((rows, 12)) < 0.1
    words = random.zipf(1.3, (rows, 12)) % 5000 + 5000 * y[:, None] * telling
    table = pl.DataFrame(X).with_columns(
        y=y,
        note=pl.Series([" ".join(f"w{word}" for word in row) for row in words]),
        who=pl.Series([f"p{i // 10}" for i in range(rows)]),
    )
    train = "train all.csv --target y"
    commands = {
        "the numbers alone": f"{train} --drop note,who",
        "with a report": f"{train} --drop note,who --report r.html -o numbers.safetensors",
        "with groups": f"{train} --drop note --group who",
        "with text": f"{train} --drop who",
        "explain a hundredth of the rows": "predict numbers.safetensors few.csv --explain -o p.csv",
        "16 KB": f"{train} --drop note,who --max-kb 16",
    }
    with tempfile.TemporaryDirectory() as folder:
        table.write_csv(Path(folder, "all.csv"))
        table.head(rows // 100).write_csv(Path(folder, "few.csv"))
        for name, command in commands.items():
            print(f"{name}:", process(folder, "-m", "briskmlp", *command.split()), flush=True)


def reading():
    """`Model.read`, on a photo of five digits and on a page of 500."""
    digits = bm.load_dataset("digits")
    with tempfile.TemporaryDirectory() as folder:
        process(folder, "-m", "briskmlp", "train", "digits")
        model = bm.load(Path(folder, "digits.safetensors"))
    for size, lines, length in (((1200, 900), 1, 5), ((4000, 3000), 20, 25)):
        page = Image.new("L", size, 230)
        for i in range(lines * length):
            ink = Image.fromarray(digits.pixels[i * 7]).resize((112, 112))
            page.paste(30, (200 + i % length * 140, 100 + i // length * 140), ink)
        took, found = seconds(model.read, page), len("".join(model.read(page).split()))
        print(f"{size[0]} x {size[1]}, {found} of {lines * length} characters: {took:.2f} s")


def mapped():
    """A mapped file against memory, and a file sorted by label against a shuffled one."""
    workload = Workload((100, 64, 3), "relu", "adam", 256, 3_000_000, 1)
    X, y = workload.data(None)
    order = np.argsort(y)
    with tempfile.TemporaryDirectory() as folder:
        cases = {"in memory": (X, y)}
        for name, rows in (("mapped", slice(None)), ("mapped, sorted by label", order)):
            np.save(path := Path(folder, f"{len(cases)}.npy"), X[rows])
            cases[name] = np.load(path, "r"), y[rows]
        for name, data in cases.items():
            net = workload.network()
            took = seconds(net.train, *data, bm.Adam(schedule="cosine"), 1, 256)
            print(
                f"{name}: {took:.2f} s an epoch, accuracy {(net.run(X).argmax(1) == y).mean():.2%}"
            )


def rows():
    """The default recipe on a CSV of 20 numbers, as the rows grow."""
    with tempfile.TemporaryDirectory() as folder:
        for count in (100_000, 1_000_000):
            X, y = noise(count, 20)
            pl.DataFrame(X).with_columns(y=y).write_csv(
                path := Path(folder, "rows.csv"), float_precision=5
            )
            print(
                f"{count:,} rows: read in {seconds(read_new_table, [path], Choices()):.1f} s;",
                end=" ",
            )
            print("whole command", process(folder, "-m", "briskmlp", "train", "rows.csv", "--json"))


def _crowd_member(workload, barrier, results):
    X, y = workload.data(None)
    workload.network().train(X, y, bm.Adam(), 1, workload.batch)
    barrier.wait()
    results.put(
        seconds(
            workload.network().train,
            X,
            y,
            bm.Adam(),
            10 * workload.epochs,
            workload.batch,
            rounds=1,
        )
    )


def crowd():
    """Four processes, each allowed every core."""
    context = multiprocessing.get_context("spawn")
    for workload in (STANDARD[2], STANDARD[3], STANDARD[5]):
        times = []
        for count in (1, 4):
            barrier, results = context.Barrier(count), context.Queue()
            for _ in range(count):
                context.Process(target=_crowd_member, args=(workload, barrier, results)).start()
            times.append(max(results.get() for _ in range(count)))
        X, y = workload.data(None)
        single = seconds(
            workload.network().train,
            X,
            y,
            bm.Adam(),
            10 * workload.epochs,
            workload.batch,
            threads=1,
            rounds=1,
        )
        print(f"{workload}: {times[1] / times[0]:.1f}x solo, {times[1] / single:.1f}x one thread")


def epochs():
    """Late epochs of Adam against early ones, distortion's cost, and a user's own activation."""
    digits = bm.load_dataset("digits")
    pixels = digits.pixels.reshape(5000, -1)

    def network(activation):
        net = bm.Network([784, 256, 128, 10], activation, "softmax", "cross_entropy", seed=0)
        net.input_scales[:] = 1 / 255
        return net

    net = network("relu")
    times = [
        seconds(net.train, pixels, digits.labels, bm.Adam(), 10, 256, rounds=1) for _ in range(30)
    ]
    print(f"Last epochs over first: {min(times[-4:]) / min(times[:4]):.2f}")
    own = bm.Activation(
        lambda z: z / (1 + np.exp(-z)), lambda z: (1 + z / (1 + np.exp(z))) / (1 + np.exp(-z))
    )
    cases = ("silu", pixels), ("silu", distorted(pixels, (28, 28), 1)), (own, pixels)
    plain, warped, lifted = np.min(
        [
            [
                seconds(network(f).train, X, digits.labels, bm.Adam(), 10, 256, rounds=1)
                for f, X in cases
            ]
            for _ in range(7)
        ],
        0,
    )
    print(
        f"Distortion adds {warped / plain - 1:.0%}; a user's own SiLU adds {lifted / plain - 1:.0%}"
    )


def cluster():
    """Rprop on one and two single-thread workers."""
    import dask.array as da
    from distributed import Client

    for workers in (1, 2):
        with Client(
            n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ):
            for count in (1000, 1_000_000):
                workload = Workload((50, 256, 256, 3), "sigmoid", "rprop", None, count, 1)
                X = (
                    da.random.default_rng(0)
                    .random((count, 50), np.float32, chunks=(count // 4, 50))
                    .persist()
                )
                y, net = (X[:, 0] > 0.5).astype(int).persist(), workload.network()
                took = seconds(net.train, X, y, epochs=3, rounds=2) / 3
                print(f"{workers} worker(s), {count:,} rows: {took * 1e3:.0f} ms a step")


if __name__ == "__main__":
    for name in sys.argv[1:] or (
        "epochs",
        "crowd",
        "mapped",
        "rows",
        "features",
        "reading",
        "cluster",
        "tenfold",
        "files",
    ):
        print(f"\n{name}: {globals()[name].__doc__}")
        globals()[name]()
