"""Names of numbered images, such as `shot_%04d.png`."""

import re
from typing import NamedTuple

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".exr", ".dpx")
# As in printf and ffmpeg, %% stands for a percent sign.
_PATTERN = re.compile(r"((?:[^%]|%%)*)%(?:0?(\d{1,2}))?d((?:[^%]|%%)*)", re.DOTALL)


class Pattern(NamedTuple):
    prefix: str
    digits: int
    ending: str

    @classmethod
    def parse(cls, file_name: str) -> "Pattern | None":
        """Gives None unless the name is an image's and has one place for a number."""
        match = _PATTERN.fullmatch(file_name)
        if not (match and match[3].lower().endswith(IMAGE_SUFFIXES)):
            return None
        return cls(match[1].replace("%%", "%"), int(match[2] or 1), match[3].replace("%%", "%"))

    @property
    def suffix(self) -> str:
        return self.ending[self.ending.rindex(".") :].lower()

    def name(self, number: int) -> str:
        return f"{self.prefix}{number:0{self.digits}}{self.ending}"

    def number(self, file_name: str) -> int | None:
        """The inverse of `name`. Gives None for any other name."""
        digits = file_name.removeprefix(self.prefix).removesuffix(self.ending)
        return int(digits) if digits.isdecimal() and self.name(int(digits)) == file_name else None
