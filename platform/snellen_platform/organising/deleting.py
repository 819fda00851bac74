import logging

from django.db import transaction

from snellen_evaluator.errors import InputError
from snellen_platform.challenges.access import Viewer
from snellen_platform.challenges.models import ImageSet
from snellen_platform.organising.creating import require_administrator

logger = logging.getLogger(__name__)


@transaction.atomic
def delete_challenge(viewer: Viewer, *, confirm: str) -> None:
    """For good. Its files go when they are next collected, and its runs lose their leases."""
    user, challenge = require_administrator(viewer.user), viewer.challenge
    if confirm.strip() != challenge.slug:
        raise InputError(f"Nothing was deleted. To confirm, type {challenge.slug}.")
    own = ImageSet.objects.filter(truthversion__dataset__task__challenge=challenge)
    images = list(own.values_list("pk", flat=True))
    challenge.delete()
    ImageSet.objects.filter(pk__in=images, truthversion=None).delete()
    # Its audit trail has gone with it.
    logger.warning("%s deleted the challenge %s", user, challenge.slug)
