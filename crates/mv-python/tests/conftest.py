import json
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Runs the installed command in an empty folder, which becomes the current one, and gives its JSON."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")

    def run(arguments):
        words = [Path(sys.executable).with_name("multiverse"), *arguments.split(), "--json", "--quiet"]
        return json.loads(subprocess.run(words, check=True, stdout=subprocess.PIPE).stdout)

    return run
