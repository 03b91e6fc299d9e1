"""HOMDF's constants. Intensities are in 0..255 throughout this package, as in the paper."""

import dataclasses
from typing import Any

import jax

WHITE = 255.0


def _static(default: Any) -> Any:
    return dataclasses.field(default=default, metadata={"static": True})


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Settings:
    """The defaults are the `quality` preset. Only the static fields recompile when they change."""

    # Motion (equations 8-10, 18, 21, 22)
    backward: float = 1.0
    """Weight of the previous frame's data term: 1 is equation 9, and 0 is equation 18."""
    smoothness: float = 35.0
    """α."""
    consistency: float = 0.0
    """β."""
    gradient_constancy: float = 6.0
    """Weight of a second data term, on the image's gradient."""
    data_epsilon: float = 4.0
    smoothness_epsilon: float = 1e-2
    coarse_gradient_constancy: float = 6.0
    """`gradient_constancy` below the filter's own size."""
    coarse_epsilon: float = 1e-2
    """`smoothness_epsilon` there. A tiny one makes a flat flow too stiff for SOR to move it far."""
    half_size: bool = _static(True)
    """Filters at half the window's size, and refines only the posterior at the whole size."""
    search: bool = _static(True)
    """Tries discrete matches before each level, and sharpens outlines at the whole size."""
    coarse_levels: int = _static(4)
    """Of the pyramid, below the filter's own size."""
    warps: int = _static(2)
    """Linearisations at each coarse level."""
    sweeps: int = _static(6)
    """Of SOR, for each linearisation."""
    alternations: int = _static(3)
    """Between intensity and motion, at the filter's own size."""

    # Intensity (equations 3-7, 19)
    ar_smoothness: float = 10.0
    """λ."""
    ar_iterations: int = _static(0)
    """Of L-BFGS, from each block's least-squares weights."""
    ar_halvings: int = _static(2)
    """Light varies slowly over the frame, so the model can be fitted at reduced resolution."""

    # Noise (equations 24-26)
    error_noise: float = 0.03
    """η."""
    roughness_noise: float = 0.3
    """κ."""
    noise_power: float = 2.5
    """Variance is the exponent of equation 24 to this power. With 0 it is equation 24 itself."""
    process_noise: float = 8.0
    """Scales Q against R."""

    # Synthesis (equations 12 and 13)
    splat: bool = _static(False)
    """Averages trajectories that collide and fills holes trilaterally, or else lets one win."""
    far_weight: float = 0.5
    """Weight of a trajectory's sample in the frame it ends in. The paper uses only its start."""
    adaptive: float = 1.0
    """1 favours what matches, holds overlays still and fades where nothing matches; 0 does not."""

    # Ablations
    acceleration: float = 1.0
    intensity: float = 1.0
    filtering: float = 1.0

    def coarse(self) -> "Settings":
        """For the pyramid's coarse levels, which only give the finest its start."""
        return dataclasses.replace(
            self,
            backward=1.0,
            gradient_constancy=self.coarse_gradient_constancy,
            smoothness_epsilon=self.coarse_epsilon,
        )


QUALITY = Settings()
FAST = Settings(coarse_levels=3, sweeps=4, alternations=2)
PAPER = Settings(
    backward=0.0,
    smoothness=30.0,
    consistency=3.0,
    gradient_constancy=0.0,
    data_epsilon=1e-4,
    smoothness_epsilon=1e-4,
    coarse_gradient_constancy=3.0,
    coarse_epsilon=0.1,
    half_size=False,
    search=False,
    warps=5,
    sweeps=10,
    alternations=3,
    ar_iterations=4,
    ar_halvings=0,
    noise_power=0.0,
    process_noise=1.0,
    splat=True,
    far_weight=0.0,
    adaptive=0.0,
)
