"""Who may hold an upload, and how its bytes reach the disk."""

import fcntl
import os
import shutil
import time
import uuid
from collections.abc import Iterable
from contextlib import suppress
from datetime import timedelta

from django.conf import settings
from django.core.signing import BadSignature, Signer
from django.db import transaction
from django.http import Http404
from django.template.defaultfilters import filesizeformat
from django.utils import timezone

from snellen_evaluator.errors import printable
from snellen_platform.accounts.models import User
from snellen_platform.challenges.models import Membership, Team
from snellen_platform.uploads.models import LIFETIME, Upload, folder
from snellen_platform.uploads.refusals import Refusal

# One person holds at most this many uploads, and this many times the size limit.
MOST_UPLOADS, MOST_LIMITS = 10, 2
# An upload that has rested this long gives way to its owner's next one.
REST = timedelta(minutes=10)
# The database and the stored files are on the same disk.
SPARE_BYTES = 2**28


def _organises(user: User) -> bool:
    return user.is_superuser or user.memberships.filter(role=Membership.Role.ORGANISER).exists()


def may_upload(user: User) -> bool:
    return user.memberships.filter(team__state=Team.State.APPROVED).exists() or _organises(user)


def require_organiser(user: User) -> None:
    if not _organises(user):
        raise Http404


def require_size(size: int, *, slack: int = 0) -> None:
    if size > settings.SNELLEN_UPLOAD_BYTES + slack:
        limit = filesizeformat(settings.SNELLEN_UPLOAD_BYTES)
        message = f"The file has {filesizeformat(size)}. The limit is {limit}."
        raise Refusal(413, "too_large", message)


def create(owner: User, *, size: int, name: str, metadata: str = "") -> Upload:
    require_size(size)
    folder().mkdir(exist_ok=True)
    with transaction.atomic():
        User.objects.select_for_update().get(pk=owner.pk)
        held = list(owner.uploads.order_by("-touched_at"))
        room, resting = MOST_LIMITS * settings.SNELLEN_UPLOAD_BYTES - size, []
        while len(held) >= MOST_UPLOADS or sum(upload.size for upload in held) > room:
            if held[-1].touched_at > timezone.now() - REST:
                raise Refusal(
                    429,
                    "too_many_uploads",
                    "You have as many uploads under way as one person may. "
                    f"Finish one, or try again in {REST.seconds // 60} minutes.",
                )
            resting.append(held.pop())
        if shutil.disk_usage(folder()).free < size + SPARE_BYTES:
            raise Refusal(507, "disk_full", "The server has no room for it. Tell an organiser.")
        for upload in resting:
            discard(upload)
        name = printable(name).strip()[-255:] or "upload"
        upload = owner.uploads.create(name=name, size=size, metadata=metadata)
        upload.path.touch()
    return upload


def gone() -> Refusal:
    return Refusal(404, "no_upload", "The upload has expired or was used. Send the file again.")


def find(owner: User, key: uuid.UUID) -> Upload:
    alive = owner.uploads.filter(touched_at__gt=timezone.now() - LIFETIME)
    if upload := alive.filter(pk=key).first():
        return upload
    raise gone()


def claim_to(upload: Upload) -> str:
    """Proof of ownership, for a form field, which does not know who is asking."""
    return Signer(salt=__name__).sign(upload.pk.hex)


def claimed(claim: object) -> Upload | None:
    try:
        key = Signer(salt=__name__).unsign(str(claim))
    except BadSignature:
        return None
    return Upload.objects.filter(pk=key).first()


def offset_of(upload: Upload) -> int:
    try:
        return upload.path.stat().st_size
    except FileNotFoundError:
        raise gone() from None


def append(upload: Upload, offset: int, blocks: Iterable[bytes]) -> int:
    """The new offset. A block is written only if the file ends where the block belongs.

    The lock is held for a block, not for a request: a connection that died unnoticed must not
    keep out the one that resumes.
    """
    _require_at(offset_of(upload), offset)
    try:
        file = upload.path.open("r+b")
    except FileNotFoundError:
        raise gone() from None
    with file:
        for block in blocks:
            fcntl.flock(file, fcntl.LOCK_EX)
            _require_at(file.seek(0, os.SEEK_END), offset)
            offset += file.write(block)
            file.flush()
            fcntl.flock(file, fcntl.LOCK_UN)
            _touch(upload)
    return offset


def discard(upload: Upload) -> None:
    Upload.objects.filter(pk=upload.pk).delete()
    upload.path.unlink(missing_ok=True)


def clear_abandoned() -> None:
    """Remove expired uploads, and files on this machine whose rows have gone."""
    for upload in Upload.objects.filter(touched_at__lte=timezone.now() - LIFETIME):
        discard(upload)
    files = {path.name: path for path in folder().glob("*")}
    for key in Upload.objects.values_list("pk", flat=True) if files else ():
        files.pop(key.hex, None)
    for path in files.values():
        with suppress(FileNotFoundError):
            # The row of a new file may not be committed yet.
            if path.stat().st_mtime < time.time() - REST.total_seconds():
                path.unlink()


def _require_at(length: int, offset: int) -> None:
    if length != offset:
        message = f"The server has {length} bytes, not {offset}. Go on from there."
        raise Refusal(409, "wrong_offset", message)


def _touch(upload: Upload) -> None:
    if timezone.now() - upload.touched_at > timedelta(seconds=30):
        upload.touched_at = timezone.now()
        if not Upload.objects.filter(pk=upload.pk).update(touched_at=upload.touched_at):
            raise gone()
