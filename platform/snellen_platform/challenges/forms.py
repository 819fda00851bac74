from collections.abc import Iterator
from contextlib import contextmanager

from django.contrib import messages
from django.forms import BaseForm
from django.http import HttpRequest

from snellen_evaluator.errors import InputError


@contextmanager
def errors_on(form: BaseForm) -> Iterator[None]:
    """A refusal becomes an error of the form, and the view goes on to show it."""
    try:
        yield
    except InputError as error:
        form.add_error(None, str(error))


@contextmanager
def errors_as_messages(request: HttpRequest) -> Iterator[None]:
    """For a lone button, which has no form to show a refusal on."""
    try:
        yield
    except InputError as error:
        messages.error(request, str(error))
