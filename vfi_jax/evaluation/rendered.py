"""Makes subjects of the rendered scenes."""

import functools
from collections.abc import Iterable, Iterator
from fractions import Fraction

from vfi_jax.errors import VfiError
from vfi_jax.evaluation.colour import from_yuv420, to_yuv420
from vfi_jax.evaluation.protocol import Subject, Take
from vfi_jax.evaluation.scenes import catalogue
from vfi_jax.evaluation.scenes.scene import Scene
from vfi_jax.methods.interface import Frame
from vfi_jax.methods.planes import Layout

LAYOUT = Layout("yuv")
HARD_SEEDS = 3
GROUPS = {
    "hard": [recipe.__name__ for recipe in catalogue.HARD_CASES],
    "motion_and_light": [recipe.__name__ for recipe in catalogue.MOTION_AND_LIGHT],
}


def scene_subjects(
    names: Iterable[str], frames: int | None = None, factor: int = 2
) -> list[Subject]:
    """One subject for each scene, or for each scene of a group, at CIF size."""
    scenes = dict.fromkeys(scene for name in names for scene in GROUPS.get(name, [name]))
    for name in scenes:
        if name not in catalogue.SCENES:
            choices = ", ".join([*GROUPS, *catalogue.SCENES])
            raise VfiError(f"unknown scene {name!r}; choose from {choices}")
    return [
        Subject(name, "scene", functools.partial(_takes, name, frames, factor), factor)
        for name in scenes
    ]


def scene_take(name: str, scene: Scene, frames: int | None = None, factor: int = 2) -> Take:
    """The scene's source frames, and `factor - 1` true frames between each two."""
    times = [Fraction(step, factor) for step in range(factor * (scene.length - 1) + 1)][:frames]
    rendered = (Frame(to_yuv420(scene.picture(float(t))), t) for t in times)
    return Take(name, rendered, LAYOUT, from_yuv420)


def _takes(name: str, frames: int | None, factor: int) -> Iterator[Take]:
    for seed in range(HARD_SEEDS if name in GROUPS["hard"] else 1):
        yield scene_take(f"{name} {seed}", catalogue.named_scene(name, seed=seed), frames, factor)
