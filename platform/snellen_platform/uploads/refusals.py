from django.http import JsonResponse

from snellen_evaluator.errors import InputError


class Refusal(InputError):
    """An InputError that a program can tell from others by its code."""

    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(message)
        self.status, self.code = status, code

    def response(self) -> JsonResponse:
        return JsonResponse({"code": self.code, "message": str(self)}, status=self.status)
