"""A form's file, sent by tus where the browser runs scripts, and with the form where not."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.conf import settings
from django.core.files.uploadedfile import TemporaryUploadedFile
from django.urls import reverse_lazy

from snellen_evaluator.errors import InputError
from snellen_platform.uploads import store
from snellen_platform.uploads.received import Received


class UploadInput(forms.FileInput):
    template_name = "uploads/input.html"
    # Where the script creates its upload. The default serves organisers.
    endpoint: object = reverse_lazy("uploads")

    def __init__(self, *, limit: int | None = None) -> None:
        """`limit` is for a file whose reader takes less than an upload may be."""
        super().__init__()
        self.limit = limit

    def value_from_datadict(self, data: Mapping[str, Any], files: Any, name: str) -> Any:
        return files.get(name) or data.get(f"{name}-upload")

    def value_omitted_from_data(self, data: Mapping[str, Any], files: Any, name: str) -> bool:
        return not self.value_from_datadict(data, files, name)

    def get_context(self, name: str, value: Any, attrs: dict[str, Any] | None) -> dict[str, Any]:
        context = super().get_context(name, value, attrs)
        # If another field is at fault, the file need not be sent again.
        kept = store.claimed(value)
        if kept:
            context["widget"]["attrs"]["required"] = False
        limit = self.limit or settings.SNELLEN_UPLOAD_BYTES
        return context | {"endpoint": self.endpoint, "limit": limit, "kept": kept, "claim": value}


class UploadField(forms.Field):
    """Cleans to a `Received`. Bind the form to request.POST and request.FILES."""

    widget = UploadInput

    def to_python(self, value: object) -> Received | None:
        if not value:
            return None
        try:
            if isinstance(value, TemporaryUploadedFile):
                return Received.spooled(value)
            if upload := store.claimed(value):
                return Received.uploaded(upload.owner, upload.pk)
            raise store.gone()
        except InputError as error:
            raise forms.ValidationError(str(error)) from None
