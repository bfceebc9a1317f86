"""Tiles for other CPUs. LLVM splits any vector into the registers that this CPU has."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from briskmlp.engine.simd import target

OTHER_X86 = "avx2" if target.name() == "avx512" else "avx512"


@pytest.mark.parametrize(
    "setting",
    [{"NUMBA_CPU_NAME": "generic"}, {"BRISKMLP_TILES": OTHER_X86}, {"BRISKMLP_TILES": "neon"}],
    ids=["generic", OTHER_X86, "neon"],
)
def test_kernels_match_numpy(setting):
    files = [Path(__file__).with_name("test_kernels.py")]
    if setting.get("BRISKMLP_TILES") == OTHER_X86:  # whose vectors are of another length
        files.append(Path(__file__).parent / "layers/test_lookups.py")
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *files]
    run = subprocess.run(command, env=os.environ | setting, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout[-3000:]


@pytest.mark.parametrize(
    ("features", "name"), [("+avx,+avx2,+avx512f", "avx512"), ("+avx,+avx2,-avx512f", "avx2")]
)
def test_features_choose_the_tiles(monkeypatch, features, name):
    monkeypatch.delenv("BRISKMLP_TILES", raising=False)
    monkeypatch.setattr(target.config, "CPU_FEATURES", features)
    assert target.name.__wrapped__() == name
