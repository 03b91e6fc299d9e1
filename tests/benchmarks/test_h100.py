import numpy as np

from benchmarks.h100 import count

MODULE = """
%body (p: f32[8]) -> f32[8] {
  %p = f32[8]{0} parameter(0)
  ROOT %step = f32[8]{0} fusion(%p), kind=kLoop, calls=%fused
}

ENTRY %main (x: u8[2,4]) -> f32[8] {
  %x = u8[2,4]{1,0} parameter(0)
  %widen = f32[8]{0} fusion(%x), kind=kLoop, calls=%fused
  %known = f32[8]{0} while(%widen), condition=%c, body=%body, backend_config={"known_trip_count":{"n":"5"}}
  ROOT %unknown = f32[8]{0} while(%known), condition=%c, body=%body
}
"""  # noqa: E501


def test_loops_multiply_their_kernels_and_only_those_of_unknown_length_wait():
    np.testing.assert_array_equal(count(MODULE), [1 + 5 + 1, 1, (8 + 32) + 6 * 64])
