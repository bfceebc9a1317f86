import json
import sys
from typing import NamedTuple

import numpy as np
import pytest

from briskmlp.cli import main


class Ran(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    """Runs the command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["briskmlp", *map(str, words)])
        with pytest.raises(SystemExit) as stop:
            main()
        sys.stdout.flush()
        return Ran(stop.value.code, *capfd.readouterr())

    return run


def write_houses(path, count, seed):
    random = np.random.default_rng(seed)
    lines = ["ID,zip,area,built,price,garden"]
    for i in range(count):
        area, code = random.uniform(30, 200), random.integers(3)
        garden = random.choice(["yes", "no"])
        price = 1000 * area + 90_000 * code + 20_000 * (garden == "yes") + random.normal(0, 5000)
        lines.append(
            f"{i:05},0{code}12,{area:.1f},{1 + i % 28}/03/{1990 + i % 30},{price:.0f},{garden}"
        )
    path.write_text("\n".join(lines) + "\n")
    return lines


@pytest.fixture
def houses(tmp_path):
    return write_houses(tmp_path / "houses.csv", 400, seed=0)


@pytest.fixture
def new_houses(tmp_path):
    return write_houses(tmp_path / "new.csv", 1500, seed=1)
