"""Calls to the API, as a person with a token."""

import base64

from django.test import Client

from snellen_platform.api.tokens import issue

CHALLENGE = "/api/challenges/tiny"
ROUND = f"{CHALLENGE}/tasks/grading/phases/validation"
TUS = {"Tus-Resumable": "1.0.0"}
BYTES = "application/offset+octet-stream"


def bearer(user):
    return {"Authorization": f"Bearer {issue(user, 'tests')[1]}"}


def caller(user=None):
    return Client(enforce_csrf_checks=True, headers=bearer(user) if user else {})


def send(client, method, path, /, **body):
    return getattr(client, method)(path, body, content_type="application/json")


def refusal(reply):
    assert reply.json()["message"]
    return reply.status_code, reply.json()["code"]


def begin(client, size, at=f"{ROUND}/uploads", name="p.csv", **headers):
    metadata = f"filename {base64.b64encode(name.encode()).decode()}"
    declared = {"Upload-Length": str(size), "Upload-Metadata": metadata}
    return client.post(at, b"", content_type="", headers=TUS | declared | headers)


def patch(client, url, offset, data):
    return client.patch(url, data, BYTES, headers=TUS | {"Upload-Offset": str(offset)})


def upload(client, path, at=f"{ROUND}/uploads"):
    """The id of the finished upload."""
    url = begin(client, path.stat().st_size, at, path.name)["Location"]
    assert patch(client, url, 0, path.read_bytes()).status_code == 204
    return url.rpartition("/")[2]


def submit(client, path, round=ROUND, **fields):
    with path.open("rb") as file:
        return client.post(f"{round}/submissions", {"file": file, **fields})
