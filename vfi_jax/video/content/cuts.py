"""Decides whether a step between frames is a cut."""

import itertools
from collections.abc import Sequence

import numpy as np

from vfi_jax.video.content.matching import likeness, likeness_in_place
from vfi_jax.video.content.steps import Step
from vfi_jax.video.content.thumbnails import Luma

LEAST_CHANGE = 5.0
SAME_IN_PLACE = 0.7
# A step this much smaller than the one in question says nothing about the shot's motion.
NEGLIGIBLE = 0.05
LONGEST_REPEAT = 3
FLAT_CONTRAST = 4.0
LONGEST_FLASH = 3
FLASH_BRIGHTNESS = 12.0
ABOVE_CHANCE = 0.42
WELL_ABOVE_CHANCE = 0.5
CALM = 0.85
# A cut's likeness lies this far below its neighbours', and little above this share of theirs.
LEAST_DROP, CUT_SHARE = 0.12, 0.5
# Histograms that differ by so many codes raise that limit by so much.
NEW_PALETTE, PALETTE_MARGIN = 25.0, 0.06
# In a fade, a neighbour's histograms change by this share of the step itself.
FADE_PACE = 0.4
# How far above a picture turned upside down an unrelated one may match.
CHANCE_MARGIN = 0.08
# Unrelated pictures do not correlate more than this, light and shade included.
SAME_SHAPES = 0.6
PICTURE_ROUGHNESS = 1.0
# Motion alters the histograms by less than this share of what it alters in place.
SAME_PALETTE = 0.3
# A frame with this share of its neighbour's contrast shows nothing to follow.
BLANK_SHARE = 0.15


def is_cut(earlier: Sequence[Step], step: Step, later: Sequence[Step]) -> bool:
    """`earlier` and `later` are the steps on either side, nearest first."""
    # Two frames alone give nothing to compare with, and whoever passes them wants them joined.
    if not (earlier or later) or step.change < LEAST_CHANGE:
        return False
    if likeness_in_place(step.before.coarse, step.after.coarse) > SAME_IN_PLACE:
        return False
    if step.likeness > CALM:
        return False
    neighbours = [_nearest_motion(side, step) for side in (earlier, later) if side]
    usual = np.mean([1.0 if other is None else other.likeness for other in neighbours])
    moving = [other for other in neighbours if other is not None]
    return (
        (_stands_out(step, float(usual)) or _is_in_montage(step, moving))
        and not _is_fade(step, moving)
        and not _is_flash(earlier, step, later)
    )


def catches_up(earlier_changes: Sequence[float], step: Step) -> bool:
    """Whether a step that stands out is only the leap after a freeze, within the same shot.

    `earlier_changes` are those of the steps before it, nearest first, and reach past the freeze.
    """
    frozen = [change < NEGLIGIBLE * step.change for change in earlier_changes]
    return (
        frozen[:1] == [True]
        and not all(frozen)
        and step.palette_change < SAME_PALETTE * step.change
        and (step.likeness > WELL_ABOVE_CHANCE or not _is_unrelated(step))
    )


def is_blanking(step: Step) -> bool:
    """Whether the picture is lost in plain light or dark, or comes back from it, as in a strobe."""
    if step.change < LEAST_CHANGE:
        return False
    faint, strong = sorted(float(frame.coarse.std()) for frame in (step.before, step.after))
    if strong < FLAT_CONTRAST or faint > BLANK_SHARE * strong:
        return False
    return step.likeness < WELL_ABOVE_CHANCE


def _stands_out(step: Step, usual: float) -> bool:
    """Whether the step matches far worse than its neighbours, whose likeness is `usual`.

    In violent motion a cut has to be as bad as chance, and more so if the colours stay the same.
    """
    limit = min(LEAST_DROP + CUT_SHARE * usual, usual - LEAST_DROP)
    if step.likeness < limit + PALETTE_MARGIN * min(step.palette_change / NEW_PALETTE, 1):
        return True
    if usual < CALM or step.likeness > usual - LEAST_DROP:
        return False
    return _is_chance(step)


def _is_chance(step: Step) -> bool:
    """Plain patterns match well by chance. A picture turned upside down shows how well."""
    chance = likeness(step.before.coarse, step.after.coarse[::-1, ::-1])
    return step.likeness < chance + CHANCE_MARGIN


def _is_in_montage(step: Step, neighbours: list[Step]) -> bool:
    """Among shots of one frame no cut stands out, since its neighbours are cuts too."""
    return _is_unrelated(step) and any(map(_is_unrelated, neighbours))


def _is_unrelated(step: Step) -> bool:
    """Both frames are pictures, not noise or plain light, and they have nothing in common."""
    before, after = step.before.coarse, step.after.coarse
    if step.likeness > CALM or not (_is_picture(before) and _is_picture(after)):
        return False
    return np.corrcoef(before.ravel(), after.ravel())[0, 1] < SAME_SHAPES and _is_chance(step)


def _is_picture(luma: Luma) -> bool:
    """Unlike in noise, neighbouring pixels are alike."""
    return luma.std() > FLAT_CONTRAST and np.diff(luma).std() < PICTURE_ROUGHNESS * luma.std()


def _nearest_motion(side: Sequence[Step], step: Step) -> Step | None:
    """Looks past repeats, or each step of violent motion on twos would stand out."""
    moving = (other for other in side[:LONGEST_REPEAT] if other.change > NEGLIGIBLE * step.change)
    return next(moving, None)


def _is_fade(step: Step, neighbours: list[Step]) -> bool:
    """A faint frame matches badly, so the end of a fade is known by its even pace."""
    blank = min(step.before.coarse.std(), step.after.coarse.std()) < FLAT_CONTRAST
    fading = any(other.palette_change > FADE_PACE * step.change for other in neighbours)
    return fading and (blank or step.likeness > WELL_ABOVE_CHANCE)


def _is_flash(earlier: Sequence[Step], step: Step, later: Sequence[Step]) -> bool:
    """The step touches a few bright frames, across which the shot goes on."""
    back = [step.before, *(other.before for other in earlier)]
    ahead = [step.after, *(other.after for other in later)]
    for i, j in itertools.product(range(len(back)), range(len(ahead))):
        if 0 < i + j <= LONGEST_FLASH:
            lit = min(frame.coarse.mean() for frame in back[:i] + ahead[:j])
            unlit = max(back[i].coarse.mean(), ahead[j].coarse.mean())
            if lit > unlit + FLASH_BRIGHTNESS and Step(back[i], ahead[j]).likeness > ABOVE_CHANCE:
                return True
    return False
