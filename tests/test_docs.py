"""The examples, and every Python and shell block of the docs, as written."""

import json
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_code_blocks_run(page, tmp_path):
    """Blocks marked `console` need a download, a browser or minutes, and are left out."""
    blocks = re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for language, program in (("python", [sys.executable]), ("sh", ["sh", "-e"])):
        if code := "\n".join(text for kind, text in blocks if kind == language):
            (tmp_path / "blocks").write_text(code)
            ran = subprocess.run([*program, "blocks"], cwd=tmp_path, env=env, capture_output=True)
            assert ran.returncode == 0, ran.stderr.decode()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_notebook_runs(tmp_path, monkeypatch, capsys):
    cells = json.loads((ROOT / "examples/from-table-to-export.ipynb").read_text("utf-8"))["cells"]
    monkeypatch.chdir(tmp_path)
    exec("\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"), {})
    assert capsys.readouterr().out.endswith("ONNX agrees: True\n")


@pytest.mark.parametrize(
    ("name", "printed"),
    [
        ("xor", r"error_threshold after \d+ epochs\n\[0. 1. 1. 0.\]"),
        ("iris", r"network accuracy (0.9|1)\S*\nestimator accuracy (0.9|1)"),
        ("regression", r"R squared 0.9[789]\ncoverage 0.(8[789]|9[0123])"),
    ],
)
def test_examples(name, printed, capsys):
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"))
    assert re.match(printed, capsys.readouterr().out)
