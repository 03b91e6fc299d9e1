import dataclasses

import jax
import numpy as np
import pytest
from PIL import Image

from vfi_jax.evaluation.scenes.catalogue import named_scene
from vfi_jax.homdf.settings import QUALITY
from vfi_jax.homdf.tracking import blank_memory, track
from vfi_jax.homdf.window import Window
from vfi_jax.methods.planes import LUMA_WEIGHTS
from vfi_jax.ops.bounds import whole

SHAPE = (96, 128)


def windows(frames):
    padded = np.float32([frames[0], *frames, frames[-1]])
    count, present = len(frames), np.ones((len(frames), 2), np.float32)
    present[-1, 0] = present[0, 1] = 0
    return Window(
        current=padded[1:-1],
        neighbours=np.stack([padded[2:], padded[:-2]], 1),
        times=np.float32([[1, -1]] * count),
        present=present,
        bounds=np.stack([whole(SHAPE)] * count),
    )


def streamed(frames, settings=QUALITY):
    memory, estimates = blank_memory(SHAPE), []
    for k in range(len(frames)):
        window = jax.tree.map(lambda leaf, k=k: leaf[k : k + 1], windows(frames))
        memory, estimate = track(memory, window, settings)
        estimates.append(estimate)
    return jax.tree.map(lambda *leaves: np.concatenate(leaves), *estimates)


def lumas(scene, count):
    return [255 * scene.picture(t) @ np.array(LUMA_WEIGHTS) for t in range(count)]


def test_a_stream_continues_where_a_scan_stopped():
    frames = lumas(named_scene("accelerating", *SHAPE), 4)
    _, whole_run = track(blank_memory(SHAPE), windows(frames), QUALITY)
    apart = np.abs(whole_run.velocity - streamed(frames).velocity)
    assert np.percentile(apart, 99) < 1e-2


def test_velocity_and_acceleration_of_a_thrown_object():
    scene = named_scene("accelerating", *SHAPE)
    estimates, body = streamed(lumas(scene, 5)), scene.owners(3) == 1
    for made, truth in [
        (estimates.velocity[3], scene.velocity(3)),
        (estimates.acceleration[3], scene.acceleration(3)),
    ]:
        assert np.median(np.linalg.norm(np.moveaxis(made, 0, -1) - truth, axis=-1)[body]) < 0.15


def test_the_filter_improves_the_motion_of_occluded_pixels():
    def error(settings):
        errors = []
        for seed in range(12):
            scene = named_scene("occlusion", *SHAPE, seed)
            found = streamed(lumas(scene, 6), settings)
            for k in range(2, 5):
                flow = np.moveaxis(found.velocity[k] + found.acceleration[k] / 2, 0, -1)
                miss = np.linalg.norm(flow - scene.flow(k, k + 1), axis=-1)
                errors.append(miss[scene.occluded(k, k + 1)].mean())
        return np.mean(errors)

    assert error(QUALITY) < error(dataclasses.replace(QUALITY, filtering=0.0))


@pytest.mark.parametrize(
    ("name", "most"),
    [("RubberWhale", 0.35), ("Venus", 0.7), ("Urban2", 1.2)],
)
def test_flow_against_middlebury(test_data, name, most):
    folder = test_data / "middlebury" / name
    frames = [np.asarray(Image.open(folder / f"frame1{k}.png").convert("L")) for k in (0, 1)]
    truth = np.fromfile(folder / "flow10.flo", "<f4", offset=12).reshape(*frames[0].shape, 2)
    errors = []
    for y, x in np.ndindex(3, 3):
        tile = np.s_[96 * y : 96 * (y + 1), 128 * x : 128 * (x + 1)]
        flow = np.moveaxis(streamed([frame[tile] for frame in frames]).velocity[0], 0, -1)
        known = np.abs(truth[tile]).max(-1) < 1e8
        errors.append(np.linalg.norm(flow[known] - truth[tile][known], axis=-1))
    assert np.concatenate(errors).mean() < most
