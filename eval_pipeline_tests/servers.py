"""Our own apps, Redis and PostgreSQL on loopback, each for the length of a `with`."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
from contextlib import contextmanager, suppress

import httpx
import pytest

from eval_pipeline.online import serving
from eval_pipeline_tests.projects import wait_until

REQUIRED_VARIABLE = "TESTS_REQUIRE_SERVERS"


def program(name):
    if found := shutil.which(name):
        return found
    if os.environ.get(REQUIRED_VARIABLE):
        pytest.fail(f"`{name}` is not on PATH, and {REQUIRED_VARIABLE} is set.")
    pytest.skip(f"`{name}` is not on PATH.")


@contextmanager
def running(*command, stop=signal.SIGKILL, **options):
    """In a process group of its own, which is ended whole."""
    with subprocess.Popen(list(map(str, command)), start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, stop)


@contextmanager
def served(app, **options):
    """In a thread of this process. Gives an HTTP client."""
    server = serving.server_of(app, **options)
    with serving.listen("127.0.0.1", 0) as listener:
        url = serving.url_of(listener)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            with httpx.Client(base_url=url, trust_env=False, verify=False, timeout=60) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def redis_server():
    server, port = program("redis-server"), _free_port()
    import redis

    url = f"redis://127.0.0.1:{port}/0"
    with running(server, "--bind", "127.0.0.1", "--port", port, "--save", "") as process:
        _await(process, redis.Redis.from_url(url).ping, redis.ConnectionError)
        yield url


@contextmanager
def postgres_server():
    initdb, postgres, port = program("initdb"), program("postgres"), _free_port()
    import psycopg2

    url = f"postgresql://dagster@127.0.0.1:{port}/postgres"
    with tempfile.TemporaryDirectory(prefix="postgres-") as folder:
        options = {"cwd": folder}
        if os.geteuid() == 0:  # PostgreSQL does not run as root.
            shutil.chown(folder, "nobody")
            options["user"] = "nobody"
        create = [initdb, "-D", "data", "-U", "dagster", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run([*create, "--no-locale"], check=True, **options)
        serve = [postgres, "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", "", "-F"]
        with running(*serve, stop=signal.SIGQUIT, **options) as process:
            _await(process, lambda: psycopg2.connect(url).close(), psycopg2.OperationalError)
            yield url.replace("postgresql", "postgresql+psycopg2")


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _await(process, connect, refusal):
    def answers():
        assert process.poll() is None, "The server has ended."
        with suppress(refusal):
            connect()
            return True

    wait_until(answers, every=0.1)
