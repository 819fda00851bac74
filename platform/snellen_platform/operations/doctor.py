"""Tries each thing that an installation needs, and says how to mend what fails."""

import shutil
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import StrEnum

from django.conf import settings
from django.core.files.base import ContentFile
from django.db import Error as DatabaseError
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.template.defaultfilters import filesizeformat
from docker.errors import DockerException

from snellen_evaluator.errors import InputError, count
from snellen_evaluator.sandbox.engine import Engine
from snellen_evaluator.sandbox.runtime import find_runtime
from snellen_platform.challenges.models import Task
from snellen_platform.operations import agreement, runtime
from snellen_platform.operations.models import Server
from snellen_platform.operations.startup import require_database
from snellen_platform.work import machine
from snellen_platform.work.models import Worker
from snellen_platform.work.queues import Queue, broker_id
from snellen_platform.work.storage import store

LEAST_DISK = 2**30


class Verdict(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Finding:
    subject: str
    verdict: Verdict
    text: str


Outcome = tuple[Verdict, str]
NO_TABLES = Verdict.SKIPPED, "This needs the database."
NO_ENGINE = Verdict.SKIPPED, "This needs the engine."


def examine(*, containers: bool = True) -> Iterator[Finding]:
    """It changes nothing in the database, so it is safe to run before an upgrade."""
    exam = _Exam()
    checks: dict[str, Callable[[], Outcome]] = {
        "site": exam.site,
        "database": exam.database,
        "storage": exam.storage,
        "broker": exam.broker,
        "secret key": exam.key,
        "workers": exam.workers,
    }
    if containers:
        checks |= {"engine": exam.docker, "runtime": exam.runtime, "GPU": exam.gpu}
    for subject, check in (checks | {"disk": exam.disk}).items():
        try:
            yield Finding(subject, *check())
        except (InputError, DatabaseError, DockerException, OSError) as error:
            yield Finding(subject, Verdict.FAILED, str(error))


class _Exam:
    """A check that fails raises. Later ones use what earlier ones found."""

    has_tables = False
    engine: Engine | None = None

    def site(self) -> Outcome:
        if settings.DEBUG:
            return Verdict.WARNING, "Error pages show code and data. Unset SNELLEN_DEBUG."
        if settings.SNELLEN_URL.startswith("http://"):
            return Verdict.WARNING, "Passwords travel in the clear. Give SNELLEN_URL an https://."
        return Verdict.OK, settings.SNELLEN_URL or "On loopback only, as SNELLEN_URL is not set."

    def database(self) -> Outcome:
        require_database()
        version = ".".join(map(str, connection.get_database_version()))
        name = f"{connection.display_name} {version}, {connection.settings_dict['NAME']}."
        executor = MigrationExecutor(connection)
        self.has_tables = not executor.migration_plan(executor.loader.graph.leaf_nodes())
        if not self.has_tables:
            return Verdict.WARNING, f"{name} `snellen serve` has yet to make or update its tables."
        return Verdict.OK, name

    def storage(self) -> Outcome:
        agreement.require_same_files() if self.has_tables else agreement.stored_stamp()
        # Among derived files, so that one left by an interrupted check is collected.
        name = f"derived/{uuid.uuid4().hex}"
        try:
            store().save(name, ContentFile(b"probe"))
            listed = name in dict(store().listing("derived"))
            store().delete(name)
        except store().errors as error:
            fix = "Allow Snellen to read, write, list and delete there."
            raise InputError(f"Cannot use {store()}: {error}. {fix}") from None
        if not listed:
            raise InputError(f"{store()} does not list a file just saved. Use a consistent store.")
        return Verdict.OK, str(store())

    def broker(self) -> Outcome:
        try:
            broker_id()
        except ConnectionError as error:
            raise InputError(
                f"Redis does not answer: {str(error).rstrip('.')}. Start it, or correct REDIS_URL."
            ) from None
        if self.has_tables:
            agreement.require_same_broker()
        if settings.REDIS_URL:
            return Verdict.OK, "Redis."
        return Verdict.OK, "A folder, which serves one machine. For more, set REDIS_URL."

    def key(self) -> Outcome:
        if self.has_tables:
            try:
                agreement.require_same_key()
            except InputError as error:
                return Verdict.WARNING, f"{error} A machine that only has workers needs none."
        return Verdict.OK, "Generated." if settings.SNELLEN_KEY_IS_GENERATED else "Set."

    def workers(self) -> Outcome:
        if not self.has_tables:
            return NO_TABLES
        if not Server.objects.alive().exists():
            return Verdict.WARNING, "The site is not running. Start it with `snellen serve`."
        if unable := Worker.objects.alive().exclude(problem="").first():
            raise InputError(f"The worker {unable} can take no work. {unable.problem}")
        queues = list(Worker.objects.able().values_list("queue", flat=True))
        served = {Queue.CONTAINERS if queue == Queue.GPU else queue for queue in queues}
        if lacking := [q for q in Queue if q != Queue.GPU and q not in served]:
            commands = ", ".join(f"`snellen worker --queue {queue}`" for queue in lacking)
            raise InputError(f"Some work has no worker. Run {commands}.")
        return Verdict.OK, ", ".join(f"{queues.count(queue)} {queue}" for queue in Queue) + "."

    def docker(self) -> Outcome:
        self.engine = Engine.connect(
            owner="doctor",
            runtime_image=settings.SNELLEN_RUNTIME_IMAGE,
            isolation=settings.SNELLEN_ISOLATION,
        )
        isolation = self.engine.isolation or self.engine.info["DefaultRuntime"]
        return Verdict.OK, f"Docker {self.engine.info['ServerVersion']}, with {isolation}."

    def runtime(self) -> Outcome:
        if not self.engine:
            notice = runtime.packages_notice()
            return (Verdict.WARNING, notice) if notice else NO_ENGINE
        if advice := runtime.advice_on(runtime.missing_in(self.engine)):
            return Verdict.WARNING, advice
        name = find_runtime(self.engine, []).name
        return Verdict.OK, f"Bundles run in {name}, which has the usual packages."

    def gpu(self) -> Outcome:
        if not (gpus := machine.gpus()):
            if self.has_tables and self._gpu_is_awaited():
                raise InputError(
                    "A task requires a GPU, and no worker has one. Run `snellen worker` on a "
                    "machine where nvidia-smi lists one, or change the task's `gpu`."
                )
            return Verdict.OK, "nvidia-smi lists none here, so models run on the CPU."
        if not self.engine:
            return NO_ENGINE
        if not self.engine.runtime_image:
            return Verdict.WARNING, (
                "Bundles get a GPU only in a runtime image. Build docker/runtime.Dockerfile, "
                "and name the image in SNELLEN_RUNTIME_IMAGE."
            )
        for index in gpus:
            runtime.run(self.engine, "import torch\ntorch.ones(1).cuda().sum().item()", gpu=index)
        return Verdict.OK, f"torch computed on {count(len(gpus), 'GPU')}."

    def _gpu_is_awaited(self) -> bool:
        required = any(task.limits.gpu == "required" for task in Task.objects.all())
        return required and not Worker.objects.able().filter(queue=Queue.GPU).exists()

    def disk(self) -> Outcome:
        free = shutil.disk_usage(settings.SNELLEN_HOME).free
        text = f"{filesizeformat(free)} free in {settings.SNELLEN_HOME}."
        if free < LEAST_DISK:
            raise InputError(f"{text} Make room, or move SNELLEN_HOME to a larger disk.")
        if free < 2 * settings.SNELLEN_UPLOAD_BYTES:
            fix = "The largest upload needs twice its size. Make room, or lower SNELLEN_UPLOAD_GB."
            return Verdict.WARNING, f"{text} {fix}"
        return Verdict.OK, text
