"""Calls to the API."""

from dataclasses import dataclass, field
from typing import Any

import requests

from snellen_evaluator.errors import InputError, printable

Json = dict[str, Any]
# A proxy's, while the site is out of its reach.
PASSING = (502, 503, 504)


class Refused(InputError):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(printable(message))
        self.code = code


class Unreachable(InputError):
    """Trying again may help."""


@dataclass
class Server:
    url: str
    token: str = field(default="", repr=False)
    session: requests.Session = field(default_factory=requests.Session)

    def __post_init__(self) -> None:
        if not (self.token.isascii() and self.token.isprintable()):
            raise InputError("That is not a token. One begins with snellen_.")

    @property
    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.token}"} if self.token else {}

    def send(self, method: str, path: str, *, wait: float = 60, **more: Any) -> requests.Response:
        """A reply that is no error. Redirects are not followed, so secrets go nowhere else."""
        try:
            reply = self.session.request(
                method,
                f"{self.url}/api{path}",
                auth=self._sign,
                allow_redirects=False,
                timeout=(10, wait),
                **more,
            )
        except requests.exceptions.SSLError:
            raise InputError(
                f"{self.url} offers no HTTPS that this computer trusts. If it has a certificate "
                "of its own, name the authority's file in REQUESTS_CA_BUNDLE."
            ) from None
        except requests.RequestException:
            raise Unreachable(f"{self.url} does not answer.") from None
        if reply.is_redirect:
            place = printable(reply.headers["Location"])
            raise InputError(
                f"{self.url} sends us on to {place}. Log in at the site's own address."
            )
        if reply.status_code in PASSING:
            raise Unreachable(f"{self.url} is unavailable ({reply.status_code}).")
        if not reply.ok:
            error = self.read(reply, "code", "message") if method != "HEAD" else {}
            raise Refused(error.get("code", ""), error.get("message", reply.reason))
        return reply

    def call(self, method: str, path: str, **more: Any) -> Json:
        return self.read(self.send(method, path, **more))

    def read(self, reply: requests.Response, *keys: str) -> Json:
        try:
            data = reply.json()
        except ValueError:
            data = None
        if isinstance(data, dict) and all(key in data for key in keys):
            return data
        if reply.status_code >= 500:
            raise InputError(f"{self.url} failed ({reply.status_code}). Tell its organisers.")
        raise InputError(f"{self.url} does not answer as Snellen would ({reply.status_code}).")

    def _sign(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        # As `auth`, since an entry in ~/.netrc would replace a plain header.
        request.headers.update(self.headers)
        return request
