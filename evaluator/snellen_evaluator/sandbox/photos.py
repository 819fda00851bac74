import hmac
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from snellen_evaluator.cases import Size
from snellen_evaluator.files.images import decode

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


@dataclass(frozen=True)
class Photos:
    """A set of images as a model meets them: renamed and reordered by a secret."""

    # The set's content hash.
    digest: str
    secret: str
    sizes: Mapping[str, Size]
    read: Callable[[str], bytes]

    @cached_property
    def aliases(self) -> dict[str, str]:
        """Each image's opaque id. Sorting by it is the shuffle."""
        # The letter keeps table libraries from reading an id such as 1234e5 as a number.
        named = {image: "x" + self._sign(image)[:19] for image in self.sizes}
        return dict(sorted(named.items(), key=lambda pair: pair[1]))

    @property
    def key(self) -> str:
        return self._sign("/" + self.digest)[:24]

    def nbytes(self, image: str) -> int:
        height, width = self.sizes[image]
        return height * width * 3

    def pixels(self, image: str) -> "NDArray[np.uint8]":
        pixels = decode(self.read(image))
        if pixels.shape[:2] != tuple(self.sizes[image]):
            raise OSError(f"The stored image {image} is not the one that was imported.")
        return pixels

    def _sign(self, text: str) -> str:
        return hmac.digest(self.secret.encode(), text.encode(), "sha256").hex()
