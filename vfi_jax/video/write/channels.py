"""Finds a speaker layout of an encoder's in which each channel of a track has its place."""

from collections.abc import Sequence

import av

_FRONT = ("mono", "stereo", "3.0")
USUAL_LAYOUTS = (*_FRONT, "quad", "5.0", "5.1", "6.1", "7.1")
# Players know no others. AAC and AC-3 could describe more, but few decoders follow.
LAYOUTS = {
    "aac": (*_FRONT, "4.0", "5.0", "5.1", "7.1"),
    "ac3": (*_FRONT, "2.1", "4.0", "quad(side)", "5.0(side)", "5.1(side)"),
    "libopus": USUAL_LAYOUTS,
}
# A single pair of surround speakers goes by either name, as does a stereo downmix.
OTHER_NAMES = {"SL": "BL", "SR": "BR", "BL": "SL", "BR": "SR", "DL": "FL", "DR": "FR"}


def speakers(layout: av.AudioLayout) -> list[str]:
    """A layout that gives only a count is read as the usual one of that size."""
    names = [channel.name for channel in layout.channels]
    if "NONE" in names and len(names) <= len(USUAL_LAYOUTS):
        return speakers(av.AudioLayout(USUAL_LAYOUTS[len(names) - 1]))
    return names


def places(source: av.AudioLayout, target: av.AudioLayout) -> list[int] | None:
    """Where each channel of `source` goes in `target`. None if one has no place."""
    if source.name == target.name:
        return list(range(source.nb_channels))
    present = speakers(target)
    names = [name if name in present else OTHER_NAMES.get(name) for name in speakers(source)]
    found = [present.index(name) for name in names if name in present]
    return found if len(set(found)) == len(names) else None


def layout_for(sources: Sequence[av.AudioLayout], encoder: str) -> av.AudioLayout:
    """The smallest that holds all the layouts of a track, or else the one to mix down to."""
    choices = [av.AudioLayout(name) for name in LAYOUTS.get(encoder, USUAL_LAYOUTS)]
    if encoder.startswith("pcm"):
        choices = [*sources, *choices]
    holding = (c for c in choices if all(places(source, c) is not None for source in sources))
    return next(holding, choices[-1])
