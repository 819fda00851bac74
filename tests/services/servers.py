"""Real PostgreSQL, Redis and S3 servers of the tests' own: on loopback, and gone afterwards."""

import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import boto3
import psycopg
import redis
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

# If the tests are killed, so are their servers.
TIED = ["setpriv", "--pdeathsig", "INT"] if shutil.which("setpriv") else []


def free_ports(number):
    with ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(number)
        ]
        return [each.getsockname()[1] for each in sockets]


class Server:
    program = ""
    owner = {}
    not_yet = ()

    @classmethod
    def installed(cls):
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        return shutil.which(cls.program, path=":".join(map(str, [os.environ["PATH"], *debian])))

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix=f"snellen-{self.program}-"))
        self.port, self.password, self.process = *free_ports(1), secrets.token_hex(16), None
        try:
            self.prepare()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        if self.process:
            self.crash()
        shutil.rmtree(self.folder, ignore_errors=True)

    def prepare(self):
        pass

    def start(self):
        with (self.folder / "log").open("a") as log:
            command = [*TIED, self.installed(), *map(str, self.arguments())]
            self.process = subprocess.Popen(
                command, cwd=self.folder, stdout=log, stderr=log, process_group=0, **self.owner
            )
        deadline = time.monotonic() + 90
        while True:
            try:
                return self.greet()
            except self.not_yet:
                if self.process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError((self.folder / "log").read_text()[-3000:]) from None
                time.sleep(0.1)

    def crash(self):
        self.process.kill()
        self.process.wait()


class Postgres(Server):
    program = "postgres"
    # It refuses to run as root.
    owner = {"user": 65534, "group": 65534, "extra_groups": []} if os.getuid() == 0 else {}
    not_yet = psycopg.OperationalError

    def prepare(self):
        os.chown(self.folder, self.owner.get("user", -1), -1)
        (secret := self.folder / "password").write_text(self.password)
        secret.chmod(0o644)
        options = ["--username=snellen", f"--pwfile={secret}", "--auth=scram-sha-256", "--no-sync"]
        initdb = Path(self.installed()).resolve().with_name("initdb")
        command = [initdb, "--pgdata=data", "--encoding=UTF8", "--locale=C", *options]
        subprocess.run(command, cwd=self.folder, check=True, stdout=subprocess.PIPE, **self.owner)

    def arguments(self):
        return ["-D", "data", "-p", self.port, "-h", "127.0.0.1", "-k", "", "-F", "-N", 300]

    def greet(self):
        psycopg.connect(self.url("postgres")).close()

    def crash(self):
        # Its immediate shutdown, after which it recovers from its log.
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def url(self, database):
        return f"postgresql://snellen:{self.password}@127.0.0.1:{self.port}/{database}"

    def environment(self):
        """For a new, empty database."""
        name = f"snellen_{secrets.token_hex(4)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return {"DATABASE_URL": self.url(name)}


class Redis(Server):
    program = "redis-server"
    not_yet = redis.ConnectionError

    def arguments(self):
        return [
            "--port",
            self.port,
            "--bind",
            "127.0.0.1",
            "--save",
            "",
            "--requirepass",
            self.password,
        ]

    def greet(self):
        redis.Redis.from_url(self.environment()["REDIS_URL"], retry=None).ping()

    def environment(self):
        return {"REDIS_URL": f"redis://:{self.password}@127.0.0.1:{self.port}/0"}


class S3(Server):
    program = "weed"
    not_yet = (BotoCoreError, ClientError)
    BUCKET = "snellen"

    def prepare(self):
        keys = {"accessKey": "snellen", "secretKey": self.password}
        identity = {"name": "snellen", "credentials": [keys], "actions": ["Admin"]}
        (self.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))

    def arguments(self):
        names = ["master.port", "volume.port", "filer.port"]
        names += [f"{name}.grpc" for name in (*names, "s3.port")]
        return [
            *("server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"),
            *("-master.volumeSizeLimitMB=256", "-volume.max=100", "-master.raftHashicorp"),
            *("-s3", "-s3.config=s3.json", f"-s3.port={self.port}", "-s3.port.iceberg=0"),
            *(f"-{name}.localSocket={self.folder}/{name}.sock" for name in ("filer", "s3")),
            *(f"-{name}={port}" for name, port in zip(names, free_ports(len(names)), strict=True)),
        ]

    def greet(self):
        client = boto3.client(
            "s3",
            endpoint_url=f"http://127.0.0.1:{self.port}",
            aws_access_key_id="snellen",
            aws_secret_access_key=self.password,
            region_name="us-east-1",
            config=Config(retries={"total_max_attempts": 1}),
        )
        if not client.list_buckets()["Buckets"]:
            client.create_bucket(Bucket=self.BUCKET)
        client.put_object(Bucket=self.BUCKET, Key="ready", Body=b"ready")

    def environment(self):
        """For a new, empty folder of the bucket."""
        return {
            "SNELLEN_BUCKET": f"{self.BUCKET}/{secrets.token_hex(4)}",
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.port}",
            "AWS_ACCESS_KEY_ID": "snellen",
            "AWS_SECRET_ACCESS_KEY": self.password,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
