"""One record of a dataset: consecutive frames of a shot."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import UInt8
from PIL import Image


class Window(Sequence[UInt8[np.ndarray, "height width 3"]]):
    """A record's frames, each decoded when asked for."""

    def __init__(self, files: Sequence[bytes], source: str) -> None:
        self._files = files
        self.source = source

    def __len__(self) -> int:
        return len(self._files)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return Window(self._files[index], self.source)
        return np.asarray(Image.open(io.BytesIO(self._files[index])).convert("RGB"))
