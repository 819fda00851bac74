from typing import Any

from django import forms

from snellen_platform.challenges.models import Round
from snellen_platform.readers.models import Study
from snellen_platform.uploads.fields import UploadField


class StudyForm(forms.Form):
    instructions = forms.CharField(
        label="Definitions and instructions",
        help_text="Readers see this beside every photo. Markdown works.",
        widget=forms.Textarea({"rows": 8}),
        max_length=20_000,
        required=False,
    )
    margin = forms.FloatField(label="Non-inferiority margin", required=False)
    takes_reads = forms.BooleanField(label="Open to readers", required=False)

    def __init__(self, data: Any, round: Round, study: Study | None) -> None:
        shown = study or Study(instructions=round.task.description)
        super().__init__(data, initial={name: getattr(shown, name) for name in self.base_fields})
        rules, margin = round.task.rules, self.fields["margin"]
        titles = "; ".join(rules.metric(key).title for key in rules.reading().compared)
        margin.disabled = shown.has_had_reads
        margin.help_text = (
            "Reading has begun, so this can no longer change."
            if margin.disabled
            else f"Optional: how far a model may fall short of the readers ({titles}) and still be "
            "acceptable, such as 0.05. It cannot change after the first read."
        )


class InviteForm(forms.Form):
    note = forms.CharField(label="Whom is the link for?", max_length=200)


class ImportForm(forms.Form):
    file = UploadField(
        label="Reads",
        help_text="A table with one reader's answers or a column for each reader, or a zip of "
        "masks with or without a folder for each reader. An only reader is named after the file.",
    )


class ChoiceForm(forms.Form):
    cases = forms.ChoiceField(
        label="Compare on", choices=Study.Cases.choices, widget=forms.RadioSelect
    )

    def __init__(self, data: Any, study: Study) -> None:
        super().__init__(data, initial={"cases": study.cases})
        self.fields["readers"] = forms.ModelMultipleChoiceField(study.readers.all(), required=False)
