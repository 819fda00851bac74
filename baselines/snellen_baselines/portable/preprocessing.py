"""From a decoded photo to a network's input, for training and prediction alike."""

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import interpolate

from .recipe import Preprocessing

Pixels = NDArray[np.uint8]

# Grey levels up to this are the camera's black surround.
SURROUND = 12


def prepare(frame: Pixels, settings: Preprocessing) -> Pixels:
    """A BGR frame of any size as the RGB square that crops are taken from."""
    photo = np.asarray(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB), np.uint8)
    if photo.shape[:2] != (settings.size, settings.size):
        # Pillow's bicubic filter, which published weights were trained on, but vectorised.
        batch = torch.from_numpy(photo)[None].permute(0, 3, 1, 2)
        batch = interpolate(batch, settings.size, mode="bicubic", antialias=True)
        photo = batch[0].permute(1, 2, 0).contiguous().numpy()
    return even_light(photo) if settings.even_light else photo


def even_light(photo: Pixels) -> Pixels:
    """Subtract the local colour and magnify what remains, so that small lesions stand out."""
    inside = cv2.compare(cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY), np.array(SURROUND), cv2.CMP_GT)

    def blur(picture: NDArray[np.generic]) -> NDArray[np.float32]:
        small = cv2.resize(np.asarray(picture, np.uint8), (64, 64), interpolation=cv2.INTER_AREA)
        return np.asarray(cv2.GaussianBlur(small.astype(np.float32), (0, 0), 2), np.float32)

    # Averaging over the retina alone keeps the black surround from ringing it with a halo.
    local = blur(photo) * 255 / np.maximum(blur(inside), 1)[..., None]
    background = cv2.resize(local.clip(0, 255).round().astype(np.uint8), photo.shape[1::-1])
    detail = cv2.addWeighted(photo, 4, background, -4, 128)
    return np.asarray(cv2.copyTo(detail, inside, np.full_like(photo, 128)), np.uint8)


def centre(photo: Pixels, side: int) -> Pixels:
    start = (len(photo) - side) // 2
    return photo[start : start + side, start : start + side]


def normalise(photos: Tensor, settings: Preprocessing) -> Tensor:
    """A batch of RGB bytes as floats of shape NCHW, still channels-last in memory."""
    mean = torch.tensor(settings.mean, device=photos.device) * 255
    std = torch.tensor(settings.std, device=photos.device) * 255
    return photos.float().sub_(mean).div_(std).permute(0, 3, 1, 2)
