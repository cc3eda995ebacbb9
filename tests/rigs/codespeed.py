"""A real Codespeed on loopback. `.ci/install` gives it a Python of its own."""

import os
import socket
import sqlite3
import subprocess
from contextlib import closing, contextmanager, suppress

from tests.helpers import CHECKOUT, run, wait_until
from tests.rigs import free_ports, lack

ADMIN = CHECKOUT / ".tools/codespeed/bin/django-admin"
SETTINGS = """
from codespeed.settings import *
SECRET_KEY = "test"
ALLOWED_HOSTS = ["127.0.0.1"]
ROOT_URLCONF = "codespeed.urls"
STATIC_URL = "/static/"
TIME_ZONE = "UTC"
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "speed.db"}}
INSTALLED_APPS = ["django.contrib." + name for name in ("auth", "contenttypes", "sessions")]
INSTALLED_APPS += ["codespeed"]
MIDDLEWARE = [
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
]
ALLOW_ANONYMOUS_POST = REQUIRE_SECURE_AUTH = False
"""
LOGIN = {"CODESPEED_USERNAME": "ci", "CODESPEED_PASSWORD": "speedSECRET"}
RESULTS = """
select e.name environment, x.name executable, b.name benchmark, b.units, b.lessisbetter,
    v.commitid, v.date, r.value, r.val_min, r.val_max, r.std_dev
from codespeed_result r
join codespeed_environment e on e.id = r.environment_id
join codespeed_executable x on x.id = r.executable_id
join codespeed_benchmark b on b.id = r.benchmark_id
join codespeed_revision v on v.id = r.revision_id
order by v.date, b.name
"""


class Codespeed:
    def __init__(self, folder):
        if not ADMIN.exists():
            lack("Codespeed, which .ci/install sets up")
        self._folder, (self._port,) = folder, free_ports(1)
        self.url = f"http://127.0.0.1:{self._port}"
        self._env = os.environ | {"PYTHONPATH": str(folder), "DJANGO_SETTINGS_MODULE": "speed"}
        folder.mkdir()
        (folder / "speed.py").write_text(SETTINGS)
        run([ADMIN, "migrate"], folder, env=self._env)
        user, password = LOGIN.values()
        self._shell("django.contrib.auth", f"User.objects.create_user({user!r}, '', {password!r})")

    def add_environment(self, name):
        self._shell("codespeed", f"Environment.objects.create(name={name!r})")

    def results(self):
        with closing(sqlite3.connect(self._folder / "speed.db")) as database:
            database.row_factory = sqlite3.Row
            return list(map(dict, database.execute(RESULTS)))

    @contextmanager
    def running(self):
        def is_ready():
            with suppress(OSError), socket.create_connection(("127.0.0.1", self._port)):
                return True

        command = [ADMIN, "runserver", f"127.0.0.1:{self._port}", "--noreload"]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(command, cwd=self._folder, env=self._env, **quiet) as server:
            try:
                wait_until(is_ready)
                yield server
            finally:
                server.kill()

    def _shell(self, package, code):
        command = [ADMIN, "shell", "-c", f"from {package}.models import *; {code}"]
        run(command, self._folder, env=self._env)
