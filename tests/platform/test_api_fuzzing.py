"""Schemathesis makes requests out of the OpenAPI document. FUZZ_EXAMPLES=200 makes a long run."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from snellen_platform.accounts.models import User
from snellen_platform.api.tokens import issue
from snellen_platform.uploads import store

from tests.platform.calls import BYTES, CHALLENGE, caller, refusal

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 0))
CHECKS = "not_a_server_error,response_schema_conformance,content_type_conformance"
# Real names, or nearly every request would end at "not found".
KNOWN = """
hooks = "hooks.py"

[parameters]
"path.slug" = "tiny"
"path.task" = "grading"
"path.phase" = "validation"
"path.dataset" = "validation"
"path.page" = "rules"

[[operations]]
include-path-regex = "/teams/"
parameters = {{ "path.id" = {team} }}

[[operations]]
include-path-regex = "/submissions/"
parameters = {{ "path.id" = {submission} }}

[[operations]]
include-path-regex = "^/api/uploads/"
parameters = {{ "path.id" = "{upload}" }}
"""
HOOKS = f"""
import schemathesis
schemathesis.serializer.alias("{BYTES}", "application/octet-stream")
"""
# These would take away what the other requests need.
LEFT_OUT = "revoke_token|leave_challenge|remove_member|abandon_upload|delete_page"


@pytest.mark.parametrize("role", ["member", "administrator"])
def test_no_request_gets_a_server_error_or_an_undescribed_reply(live_server, world, role, tmp_path):
    submission = world.submit_grades(world.member)
    world.challenge.pages.create(slug="rules", title="Rules")
    user = world.member if role == "member" else User.objects.create_superuser("boss")
    upload = store.create(user, size=1000, name="p.csv")
    known = KNOWN.format(team=submission.team.pk, submission=submission.pk, upload=upload.pk)
    (tmp_path / "schemathesis.toml").write_text(known)
    (tmp_path / "hooks.py").write_text(HOOKS)
    command = [
        *(Path(sys.executable).with_name("schemathesis"), "run"),
        f"{live_server.url}/api/openapi.json",
        f"--header=Authorization: Bearer {issue(user, '')[1]}",
        f"--checks={CHECKS}",
        f"--exclude-operation-id-regex={LEFT_OUT}",
        f"--phases={'coverage,' * bool(EXAMPLES)}fuzzing",
        *(f"--max-examples={EXAMPLES or 3}", "--seed=1", "--suppress-health-check=all"),
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=3000)
    print(done.stdout)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("patch", CHALLENGE, r'{"title": "\u0000"}'),
        ("patch", CHALLENGE, r'{"description": "\ud800"}'),
        ("patch", CHALLENGE, "[" * 100_000),
        ("patch", f"{CHALLENGE}/phases/test", '{"total_limit": 1' + "0" * 5000 + "}"),
        ("patch", f"{CHALLENGE}/phases/test", '{"closes": "0001-01-01T00:00+14:00"}'),
        ("patch", f"{CHALLENGE}/tasks/grading", '{"limits": {"cpus": NaN}}'),
        ("post", f"{CHALLENGE}/tasks/grading/datasets/train", r'{"exclude": ["\u0000"]}'),
        ("post", f"{CHALLENGE}/tasks/grading/datasets/train", r'{"exclude": ["\udfff"]}'),
        ("post", "/api/imports", r'{"exclude": {"\ud800": []}}'),
        ("post", "/api/tokens", r'{"login": "a", "password": "b", "\ud800": 1}'),
    ],
    ids=range(10),
)
def test_what_no_database_can_store_is_invalid(world, method, path, body):
    reply = getattr(caller(world.organiser), method)(path, body, content_type="application/json")
    assert refusal(reply) == (400, "invalid")
