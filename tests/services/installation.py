"""One machine of an installation, which the tests reach only through its processes."""

import json
import subprocess
import sys
from pathlib import Path

from tests.platform.site import Process, Site, snellen


class Installation:
    def __init__(self, home, env):
        self.home, self.env, self.started = home, env | {"SNELLEN_HOME": str(home)}, []

    def snellen(self, *arguments, **extra):
        return snellen(*arguments, env=self.env | extra)

    def _log(self):
        return self.home.with_name(f"{self.home.name}-{len(self.started)}.log")

    def start(self, *arguments):
        self.started.append(Process(self._log(), *arguments, env=self.env))
        return self.started[-1]

    def serve(self, *arguments):
        self.started.append(Site(self._log(), *arguments, env=self.env))
        return self.started[-1]

    def python(self, *arguments):
        command, root = [sys.executable, *map(str, arguments)], Path(__file__).parents[2]
        return subprocess.run(
            command, env=self.env, cwd=root, capture_output=True, text=True, timeout=300
        )

    def do(self, scene, *arguments):
        """What a function of scenes.py returns there."""
        ended = self.python("-m", "tests.services.scenes", scene, *arguments)
        assert ended.returncode == 0, ended.stderr
        return json.loads(ended.stdout)

    def stop(self):
        for each in self.started:
            each.process.terminate()
        for each in self.started:
            each.stop()
            print(each.log.read_text())
