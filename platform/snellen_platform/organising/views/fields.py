from typing import Any

import yaml
from django import forms

from snellen_evaluator.challenge.document import parse_yaml
from snellen_evaluator.errors import InputError
from snellen_platform.formats import markdown


class MarkdownArea(forms.Textarea):
    """With a preview that follows the typing."""

    template_name = "organising/markdown.html"

    def get_context(self, name: str, value: Any, attrs: dict[str, Any] | None) -> dict[str, Any]:
        return super().get_context(name, value, attrs) | {"shown": markdown(value or "")}


class MarkdownField(forms.CharField):
    def __init__(self, *, rows: int = 6, required: bool = False, **options: Any) -> None:
        widget = MarkdownArea({"rows": rows})
        super().__init__(widget=widget, max_length=200_000, required=required, **options)

    def to_python(self, value: Any) -> str:
        # Browsers send CRLF, which would count as a change to an imported text.
        return (super().to_python(value) or "").replace("\r\n", "\n")


class YamlField(forms.CharField):
    """Cleans to the keys that it holds."""

    def __init__(self, *, rows: int, **options: Any) -> None:
        widget = forms.Textarea({"rows": rows, "class": "code", "spellcheck": "false"})
        super().__init__(widget=widget, max_length=200_000, strip=False, **options)

    def prepare_value(self, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        # Narrow enough that a desktop page does not wrap its lines a second time.
        return yaml.safe_dump(
            value, sort_keys=False, allow_unicode=True, default_flow_style=None, width=56
        )

    def clean(self, value: Any) -> dict[str, Any]:
        try:
            return parse_yaml(super().clean(value).encode(), "The text")
        except InputError as error:
            raise forms.ValidationError(str(error)) from None


class ImagesField(forms.CharField):
    """Cleans to a list of names."""

    def __init__(self, **options: Any) -> None:
        options.setdefault("help_text", "One name on each line.")
        widget = forms.Textarea({"rows": 3})
        super().__init__(label="Images to leave out", required=False, widget=widget, **options)

    def clean(self, value: Any) -> list[str]:
        return [line.strip() for line in super().clean(value).splitlines() if line.strip()]


class ColumnsForm(forms.Form):
    image_column = forms.CharField(required=False, help_text="Of a table, if it is not evident.")
    target_column = forms.CharField(required=False, help_text="Of a table, if it is not evident.")
