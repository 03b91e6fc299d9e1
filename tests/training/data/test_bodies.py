import numpy as np
from scipy import ndimage

from vfi_jax.training.data.bodies import random_bodies, render


def test_the_flow_leads_to_the_same_spot_of_a_body():
    errors, unmoved = [], []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        texture = np.float32(ndimage.gaussian_filter(rng.normal(0, 2, (3, 64, 64)), (0, 3, 3)))
        bodies = random_bodies(rng, texture, (0, -0.4, 0.6), 64, 20)
        still = bodies._replace(smears=0 * bodies.smears, paints=bodies.paints[[0, 0, 0]])
        drawn = [render(still.at([k, 1, 2]), texture, 0 * texture) for k in range(3)]
        frames, (flows, shown) = np.stack([x[0] for x in drawn]), map(np.asarray, drawn[0][1:])
        assert np.abs(flows[0][:, shown]).max() < 1e-3
        for frame, (dx, dy) in zip(frames[1:], flows[1:], strict=True):
            at = np.indices((64, 64)) + np.stack([dy, dx])
            core = ndimage.binary_erosion(shown, iterations=2) & (np.abs(at - 31.5) < 31).all(0)
            errors += list((ndimage.map_coordinates(frame[1], at, order=1) - frames[0, 1])[core])
            unmoved += list((frame[1] - frames[0, 1])[core])
    # The rest are hidden by another capsule.
    assert np.quantile(np.abs(errors), 0.75) < np.quantile(np.abs(unmoved), 0.75) / 10


def test_an_open_shutter_smears_a_body_and_keeps_its_light():
    rng, texture = np.random.default_rng(0), np.zeros((3, 64, 64), np.float32)
    bodies = random_bodies(rng, texture, (0,), 64, 0, cartoon=True)
    bodies.poses[0, :2, 1:], bodies.poses[0, :, 0] = -1e3, (32.25, 12, 0, 1)
    bodies.sizes[:, 0], bodies.paints[0, :, 0], bodies.rim[:] = (40, 1.5, 1.5), (1, 0, 0, 0), 0
    sharp = np.array(render(bodies, texture, texture)[0][0, 32])
    bodies.smears[0, 0, 0] = 8
    smeared = render(bodies, texture, texture)[0][0, 32]
    np.testing.assert_allclose([sharp.sum(), smeared.sum()], 3, atol=0.1)
    assert sharp.max() > 0.99 and smeared.max() < 0.4
