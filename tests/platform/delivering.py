"""Uploads of data through the organisers' pages."""

import shutil

from django.urls import reverse

from snellen_platform.challenges.models import Dataset
from snellen_platform.work import chores

EMPTY = """
slug: empty
title: To be filled
tasks:
  grading:
    kind: classification
    labels: [0, 1, 2]
    datasets: {train: {access: public}, test: {}}
  lesions:
    kind: segmentation
    lesions: [Spot, Crack]
    datasets: {test: {}}
"""


def send(client, url, **form):
    """Post a form, zipping any folder in it, and give the page that its chore leads to."""
    for name, value in form.items():
        if hasattr(value, "is_dir"):
            zipped = value.is_dir() and shutil.make_archive(f"{value}-up", "zip", value)
            form[name] = type(value)(zipped or value).open("rb")
    reply = client.post(url, form)
    while lease := chores.claim():
        chores.do(lease)
    return client.get(reply.url, follow=True) if reply.status_code == 302 else reply


def upload(client, folder, split, **form):
    files = {"images": folder / split, "truth": folder / f"{split}.csv", "target_column": "grade"}
    return send(
        client, reverse("organise-dataset", args=["empty", "grading", split]), **files | form
    )


def cases(task, split):
    truth = Dataset.objects.get(task__slug=task, slug=split).truth
    return truth and truth.count
