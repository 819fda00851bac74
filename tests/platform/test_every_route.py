"""Walks every address with every method, as each kind of outsider."""

import io
import itertools
import json
import re
import zipfile
from collections import defaultdict
from dataclasses import dataclass

from django.conf import settings
from django.core.cache import cache
from django.db import connection, transaction
from django.test import Client
from django.urls import URLResolver, get_resolver, reverse

from snellen_platform.api.description import api
from snellen_platform.uploads.models import Upload

from tests.platform import tempting
from tests.platform.calls import BYTES, TUS, bearer
from tests.platform.routes import ADMITTED, BODIES, OUTSIDERS, SHUT

METHODS = ("GET", "POST", "HEAD", "PUT", "PATCH", "DELETE", "OPTIONS")
INSIDERS = ("organiser", "member", "boss", "reader")
# What any request may write.
BOOKKEEPING = re.compile(r"django_session|api_token\" SET \"used_at|snellen_limits")


@dataclass(frozen=True)
class Route:
    name: str
    namespace: str
    parts: tuple
    # For the API, each described method's operation.
    operations: dict

    @property
    def names(self):
        return [f"api:{name}" for name in self.operations.values()] or [self.name]

    def names_for(self, method):
        """A method that is not described may admit no one whom the described ones refuse."""
        return [f"api:{self.operations[method]}"] if method in self.operations else self.names

    def addresses(self, values):
        values = values | {"id": values.get("pk")}
        for chosen in itertools.product(*(values[part] for part in self.parts)):
            named = dict(zip(self.parts, chosen, strict=True))
            yield reverse(self.namespace + self.name, kwargs=named)


def all_routes():
    described, found = api.get_openapi_schema()["paths"], {}

    def visit(patterns, prefix, namespace):
        for each in patterns:
            text = prefix + str(each.pattern)
            if isinstance(each, URLResolver):
                visit(
                    each.url_patterns, text, f"{each.namespace}:" if each.namespace else namespace
                )
                continue
            methods = described.get("/" + re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", text), {})
            operations = {method.upper(): op["operationId"] for method, op in methods.items()}
            parts = tuple(re.findall(r"<(?:\w+:)?(\w+)>", text))
            key = text if operations else (text, each.name)
            found.setdefault(key, Route(each.name, namespace, parts, operations))

    visit(get_resolver().url_patterns, "", "")
    return list(found.values())


def test_every_route_has_a_stated_expectation():
    names = {name for route in all_routes() for name in route.names}
    assert names - ADMITTED.keys() == set(), "Add these to tests/platform/routes.py."
    assert ADMITTED.keys() - names == set(), "These no longer exist."


def unpacked(data):
    if not data.startswith(b"PK\x03\x04"):
        return data
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        inner = (name.encode() + unpacked(archive.read(name)) for name in archive.namelist())
        return data + b"".join(inner)


class Walker:
    """Asks as one person, with a session and a token. Nothing that a request does is kept."""

    def __init__(self, world, user):
        self.cookies = {name: each.value for name, each in world.client(user).cookies.items()}
        self.client = Client(raise_request_exception=False, headers=bearer(user) if user else {})
        self.uploads = {upload.name: upload for upload in Upload.objects.all()}

    def ask(self, route, method, address):
        operation = route.operations.get(method)
        body = BODIES.get(operation, {})
        if operation == "correct_truth":
            body = {"truth": str(self.uploads["truth.csv"].pk), "note": "All"}
        data, kind = json.dumps(body), "application/json"
        if route.name == "upload":
            data, kind = "", BYTES
        if route.name.startswith("correct"):
            address += "?image=test_001"
        self.client.cookies.clear()
        self.client.cookies.load(self.cookies)
        writes, headers = [], TUS | {"Upload-Length": "1", "Upload-Offset": "0"}

        def noting(execute, sql, *rest):
            if sql.startswith(("INSERT", "UPDATE", "DELETE")) and not BOOKKEEPING.search(sql):
                writes.append(sql)
            return execute(sql, *rest)

        with transaction.atomic(), connection.execute_wrapper(noting):
            reply = self.client.generic(method, address, data, kind, headers=headers)
            reply.body = str(reply.headers).encode() + unpacked(reply.getvalue())
            transaction.set_rollback(True)
        for upload in self.uploads.values():
            upload.path.touch()
        if "account" in route.name or "token" in route.name:
            cache.clear()
        to_sign_in = reply.get("Location", "").startswith(reverse(settings.LOGIN_URL))
        reply.refused, reply.writes = (
            to_sign_in or reply.status_code in (401, 403, 404, 405),
            writes,
        )
        return reply


def requests_to(route, values):
    """GET and POST go to each of its addresses, and the other methods to the first."""
    for number, address in enumerate(route.addresses(values)):
        described = [method for method in route.operations if number]
        for method in described or METHODS[: 2 if number else None]:
            yield method, address


def secrets_in(reply, secrets):
    found = {what for what, marks in secrets.items() if any(mark in reply.body for mark in marks)}
    return found | (
        {"a photo"} if re.match("image/(png|jpeg)", reply.get("Content-Type", "")) else set()
    )


def steady(reply):
    """Without what differs from one request to the next."""
    changing = rb"[A-Za-z0-9]{64}|\"(now|used_at)\": [^,}]+|'(Expires|Content-Length)': '.*?'"
    return re.sub(changing, b"", reply.body)


def test_no_outsider_gets_in_unexpected_or_learns_a_secret(world, engine):
    scene, routes = tempting.build(world, engine), all_routes()
    walkers = {name: Walker(world, user) for name, user in scene.people.items()}
    faults, admitted, seen = [], defaultdict(set), []

    def values_for(route):
        return scene.parts | scene.particular.get(route.name, {})

    def walk(who, route, values, may_get_in):
        for method, address in requests_to(route, values):
            reply, what = walkers[who].ask(route, method, address), f"{who}: {method} {address}"
            leaked = secrets_in(reply, scene.secrets)
            if (who, route.name) == ("reader", "desk_photo"):
                # Their own study's, which in their random order may be the marked one.
                leaked -= {"a photo", "hidden images"}
            faults.extend(f"{what} gives away {secret}" for secret in leaked)
            if reply.status_code >= 500 or (reply.refused and reply.writes):
                faults.append(f"{what} answers {reply.status_code} after {reply.writes}")
            # OPTIONS only says which version of tus is spoken.
            if reply.refused or (method == "OPTIONS" and "Tus-Version" in reply):
                continue
            if not may_get_in(method):
                faults.append(f"{what} gets in, with {reply.status_code}")
            for name in route.names_for(method):
                admitted[name].add(who)
            if method == "GET":
                seen.append((who, route, address, steady(reply)))

    for route in routes:
        values = values_for(route)
        for who in OUTSIDERS:

            def expected(method, route=route, who=who):
                return any(who in ADMITTED[name] for name in route.names_for(method))

            walk(who, route, values, expected)
        if own := scene.rivals_own.get(route.name):
            before = {name: set(admitted[name]) for name in route.names}
            walk("rival", route, values | own, lambda method: True)
            admitted.update(before)
        if "slug" in route.parts and {"pk", "id"} & set(route.parts):
            # Our ids, under the challenge that they do organise.
            walk("other_organiser", route, values | {"slug": ["other"]}, lambda method: False)
    for name, who in ADMITTED.items():
        faults.extend(
            f"{name} is said to admit {each}, and does not" for each in who - admitted[name]
        )

    # The walk proves nothing unless its addresses are real and its secrets can be recognised.
    recognised = set()
    for route in routes:
        reached = set()
        for who in INSIDERS:
            for method, address in requests_to(route, values_for(route)):
                wanted = route.names_for(method)
                if method in (route.operations or (*METHODS[:2], "HEAD")) and (
                    not reached.issuperset(wanted) or (who, method) == ("organiser", "GET")
                ):
                    reply = walkers[who].ask(route, method, address)
                    recognised |= secrets_in(reply, scene.secrets)
                    reached.update(wanted * (not reply.refused))
        faults.extend(f"No one reaches {name}" for name in set(route.names) - reached - set(SHUT))
    faults.extend(f"No one is shown {secret}" for secret in scene.secrets.keys() - recognised)

    # Nor may an order, a figure or a count depend on what is under embargo.
    tempting.upset_embargoed_results(world.round(phase="test"))
    for who, route, address, before in seen:
        if steady(walkers[who].ask(route, "GET", address)) != before:
            faults.append(f"{who}: GET {address} changes with the embargoed results")
    assert not faults, "\n".join(faults)
