"""The API as a whole, and its OpenAPI document."""

from typing import Any

from ninja import NinjaAPI
from ninja.openapi.schema import OpenAPISchema
from ninja.operation import Operation

from snellen_platform.api import errors, tokens
from snellen_platform.api.routes import (
    accounts,
    challenges,
    chores,
    data,
    organising,
    people,
    results,
    submissions,
    uploads,
    watching,
)
from snellen_platform.api.shapes import Error

INTRODUCTION = """Send a token as `Authorization: Bearer TOKEN`. \
An error has a stable `code` and a `message` for people."""
REFUSED = {
    "description": "Refused",
    "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}},
}


class API(NinjaAPI):
    def get_openapi_operation_id(self, operation: Operation) -> str:
        return operation.view_func.__name__

    def get_openapi_schema(self, **options: Any) -> OpenAPISchema:
        schema = super().get_openapi_schema(**options)
        schema["components"]["schemas"]["Error"] = Error.model_json_schema()
        for methods in schema["paths"].values():
            for operation in methods.values():
                operation["responses"]["4XX"] = REFUSED
                operation["summary"] = operation["summary"].capitalize()
        return schema


api = API(
    title="Snellen",
    description=INTRODUCTION,
    urls_namespace="api",
    docs_url=None,
    auth=tokens.bearer,
)
for kind in errors.EXPECTED:
    api.add_exception_handler(kind, errors.error_response)
for module in (
    accounts,
    challenges,
    uploads,
    submissions,
    people,
    organising,
    watching,
    chores,
    data,
    results,
):
    api.add_router("", module.router)
