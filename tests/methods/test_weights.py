import json
import os
import random

import jax
import numpy as np
import pytest
import safetensors.numpy
from flax.traverse_util import flatten_dict, unflatten_dict

from vfi_jax.errors import VfiError
from vfi_jax.methods.micnn import MicnnMethod
from vfi_jax.methods.registry import load_method
from vfi_jax.methods.weights import Weights, load_weights, make_header, save_weights, shipped_path
from vfi_jax.networks.micnn import Micnn, MicnnConfig

KERNEL = np.arange(6, dtype=np.float32).reshape(2, 3).T
WEIGHTS = Weights("micnn", {"widths": [4]}, {"layer": {"kernel": KERNEL}})


@pytest.fixture
def file(tmp_path):
    save_weights(WEIGHTS, tmp_path / "w.safetensors")
    return tmp_path / "w.safetensors"


def test_a_file_gives_back_what_was_saved(file):
    method, model, params = load_weights(file)
    assert (method, model) == WEIGHTS[:2]
    np.testing.assert_array_equal(params["layer"]["kernel"], KERNEL)


def test_saving_replaces_a_file_only_when_asked(file):
    other = WEIGHTS._replace(model={})
    with pytest.raises(VfiError, match="already exists"):
        save_weights(other, file)
    assert load_weights(file).model == WEIGHTS.model
    save_weights(other, str(file), overwrite=True)
    assert load_weights(file).model == {}


def test_weights_name_their_own_method():
    file = shipped_path("micnn")
    assert isinstance(load_method(weights=file), MicnnMethod)
    with pytest.raises(VfiError, match="are for micnn, not blend"):
        load_method("blend", weights=file)


def newer(_):
    header = make_header(WEIGHTS, WEIGHTS._asdict() | {"params": None}) | {"format_version": 99}
    return safetensors.numpy.save({}, {"vfi_jax": json.dumps(header)})


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda _: b"", "damaged"),
        (lambda contents: contents[:-5], "damaged"),
        (lambda contents: contents[:-2] + b"\x01" + contents[-1:], "checksum"),
        (lambda contents: contents.replace(b"[4]", b"[5]"), "checksum"),
        (lambda contents: contents[:-4] + np.float32("nan").tobytes(), "not finite"),
        (lambda _: safetensors.numpy.save({"x": np.ones(1)}), "not weights of vfi_jax"),
        (newer, "version 99 needs a newer"),
    ],
)
def test_bad_files_get_one_line_with_their_name(file, spoil, message):
    file.write_bytes(spoil(file.read_bytes()))
    with pytest.raises(VfiError, match=message) as raised:
        load_method(weights=file)
    assert str(raised.value).startswith(str(file)) and "\n" not in str(raised.value)


def test_missing_weights_are_named(tmp_path):
    with pytest.raises(VfiError, match="no such weights"):
        load_weights(tmp_path / "absent")
    with pytest.raises(VfiError, match="holds no checkpoint"):
        load_weights(tmp_path)
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(VfiError, match="not a regular file"):
        load_weights(tmp_path / "pipe")


def test_weights_of_an_unknown_method_import_nothing(file):
    save_weights(WEIGHTS._replace(method="planes"), file, overwrite=True)
    with pytest.raises(VfiError, match="unknown method 'planes'"):
        load_method(weights=file)


def test_the_shipped_weights_are_small():
    assert shipped_path("micnn").stat().st_size < 10e6


@pytest.fixture(scope="module")
def tiny():
    model = {"stem": 0, "widths": [2], "depth": 1, "taps": 1, "second_branch": False}
    shapes = jax.eval_shape(Micnn(MicnnConfig.of(model)).initial_params, jax.random.key(0))
    return Weights("micnn", model, jax.tree.map(lambda x: np.ones(x.shape, np.float32), shapes))


BIAS = "interpolator1/Core_0/Conv_0/bias"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({BIAS: None}, f"they lack {BIAS}$"),
        ({"extra/bias": np.ones(1)}, "have the unknown extra/bias$"),
        ({BIAS: np.ones(1)}, rf"have {BIAS} in the shape \(1,\), not \(2,\)$"),
    ],
)
def test_weights_that_do_not_fit_their_network_name_the_layer(tiny, tmp_path, change, message):
    flat = {n: x for n, x in (flatten_dict(tiny.params, sep="/") | change).items() if x is not None}
    save_weights(tiny._replace(params=unflatten_dict(flat, sep="/")), tmp_path / "w")
    with pytest.raises(VfiError, match=message):
        load_method(weights=tmp_path / "w")


def is_refused(path):
    try:
        load_method(weights=path)
    except VfiError as error:
        assert "\n" not in str(error)
        return True
    return False


def test_no_change_of_bytes_gives_other_weights_or_a_traceback(tiny, tmp_path):
    rng, path = random.Random(0), tmp_path / "w"
    save_weights(tiny, path)
    whole = path.read_bytes()
    for _ in range(300):
        at = rng.randrange(rng.choice([8, 400, len(whole)]))
        put = rng.choice([b"", rng.randbytes(1), rng.randbytes(8), b"9" * rng.randrange(9)])
        path.write_bytes(whole[:at] + put + whole[at + rng.choice([len(put), 1, 10**6]) :])
        assert is_refused(path) or load_weights(path).checksum() == tiny.checksum()


def test_no_made_up_network_under_a_right_checksum_hangs_or_gives_a_traceback(tiny, tmp_path):
    rng, path = random.Random(0), tmp_path / "w"
    values = [
        None,
        -1,
        1.0,
        10**12 + 1,
        "3",
        [],
        [[2]],
        [2] * 999,
        [10**15],
        {"a": 1},
        float("nan"),
    ]
    fields = [*MicnnConfig.__dataclass_fields__, "nope"]
    files = [tiny._replace(model={**tiny.model, field: v}) for field in fields for v in values]
    files += [tiny._replace(**{part: value}) for part in ("method", "model") for value in values]
    rng.shuffle(files)
    for weights in files:
        save_weights(weights, path, overwrite=True)
        assert is_refused(path), weights[:2]
