import uuid

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Router
from pydantic import Field

from snellen_platform.api.shapes import Output
from snellen_platform.work import models

router = Router(tags=["Organising"])


class Chore(Output):
    """Slow work. Ask for it again until it has ended."""

    id: uuid.UUID
    title: str
    state: str = Field(description="waiting (or under way), done or failed.")
    message: str = Field(description="Its progress, and then the cause of a failure.")
    result_url: str = Field(description="The path of the page that shows its result.")


@router.get("/chores/{uuid:id}", response=Chore)
def get_chore(request: HttpRequest, id: uuid.UUID) -> models.Chore:
    return get_object_or_404(models.Chore, pk=id, owner=request.user)
