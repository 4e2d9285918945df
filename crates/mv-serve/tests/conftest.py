"""Servers for the tests that need other programs. `serve/mod.rs` in mv-cli runs them, with made-up photos."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

BINARY = os.environ["MULTIVERSE_TEST_BINARY"]
MODEL = "--model sface.onnx --input-mean 0 --input-std 1 --faces --detector yunet.onnx"
TOKEN = "the-token-for-everything"
ASK_TOKEN = "the-token-that-asks"


class Workshop:
    """A folder with the photos and the models, in which commands and servers run."""

    def __init__(self, folder):
        self.folder = folder
        self.servers = []

    def run(self, arguments):
        done = subprocess.run([BINARY, *arguments.split(), "--json"], cwd=self.folder, capture_output=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def enrol_people(self):
        self.run(f"enrol people.gallery people {MODEL}")

    def serve(self, arguments):
        """Starts a server, and gives its URL."""
        environment = {**os.environ, "MULTIVERSE_TOKEN": TOKEN, "MULTIVERSE_ASK_TOKEN": ASK_TOKEN}
        command = [BINARY, "serve", *arguments.split(), "--port", "0", "--json", "--quiet"]
        self.servers.append(subprocess.Popen(command, cwd=self.folder, env=environment, stdout=subprocess.PIPE))
        return json.loads(self.servers[-1].stdout.readline())["url"]

    def classes(self, gallery="people.gallery"):
        return {member["label"]: member["rows"] for member in self.run(f"gallery list {gallery}")["members"]}

    def stop(self):
        for server in self.servers:
            server.kill()
            server.communicate()
        self.servers = []


@pytest.fixture
def workshop(tmp_path):
    workshop = Workshop(Path(shutil.copytree(os.environ["MULTIVERSE_TEST_FILES"], tmp_path / "files")))
    yield workshop
    workshop.stop()
