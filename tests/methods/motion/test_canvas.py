import numpy as np
import pytest

from vfi_jax.methods.motion.canvas import Canvas
from vfi_jax.methods.registry import load_method


@pytest.mark.parametrize(
    ("frame", "pair", "expected"),
    [
        ((1, 1), False, Canvas((96, 128))),
        ((288, 352), False, Canvas((288, 352))),
        ((200, 400), False, Canvas((272, 480))),
        ((300, 400), False, Canvas((320, 480))),
        ((480, 640), False, Canvas((320, 480))),
        ((480, 720), True, Canvas((320, 480))),
        ((480, 640), True, Canvas((480, 640))),
        ((1080, 1920), True, Canvas((272, 480))),
        ((1920, 1080), False, Canvas((272, 480), transposed=True)),
    ],
)
def test_the_first_canvas_that_holds_the_frame_or_else_one_for_large_frames(frame, pair, expected):
    assert load_method("homdf").canvas(frame, frame_count=2 if pair else 3) == expected


def test_a_flow_comes_back_from_a_turned_canvas_in_the_frames_own_pixels():
    flow = np.float32([1, 2])[:, None, None] * np.ones((4, 10), np.float32)
    made = Canvas((4, 10), transposed=True).enlarge_flow(flow, (25, 12))
    np.testing.assert_allclose(made, np.broadcast_to([2 * 3, 1 * 2.5], (25, 12, 2)), 1e-6)
