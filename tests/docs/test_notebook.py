import json
import tempfile
from pathlib import Path

import numpy as np
import pytest

from vfi_jax.evaluation.metrics import psnr

NOTEBOOK = Path(__file__).parents[2] / "notebooks/tour.ipynb"


@pytest.mark.slow
def test_the_notebook_runs_and_shows_what_it_says(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    names = {}
    for cell in json.loads(NOTEBOOK.read_text())["cells"]:
        if cell["cell_type"] == "code":
            exec(compile("".join(cell["source"]), cell["id"], "exec"), names)

    middle, fade = (psnr(255 * names[name], 255 * names["truth"]) for name in ("middle", "fade"))
    assert middle > fade + 2
    np.testing.assert_allclose(names["doubled"][::2], names["clip"], atol=1e-6)
    true_flow, estimate = np.split(names["flows"], 2, axis=1)
    assert np.median(np.abs(estimate - true_flow)) < 0.5
    before, after = map(json.loads, (names["workdir"] / "metrics.jsonl").read_text().splitlines())
    assert after["step"] == 10 and after["validation_psnr"] > before["validation_psnr"]
