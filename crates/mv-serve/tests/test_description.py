"""The server keeps to its OpenAPI description, and the manual's examples work as they are typed."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import TOKEN

MANUAL = Path(__file__).parents[3] / "docs/tasks/serve.md"
CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance,ignored_auth"
DIRECT = {"NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}


@pytest.mark.parametrize("gallery", ["people.gallery --photos people", "new.gallery --vectors"])
def test_schemathesis_finds_no_fault(workshop, gallery):
    workshop.enrol_people()
    workshop.run("gallery rename people.gallery --class p0 --to Ann")
    url = workshop.serve(gallery)
    examples = os.environ.get("MULTIVERSE_TEST_EXAMPLES", "15")
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{url}/openapi.json", "--checks", CHECKS]
    command += ["--header", f"Authorization: Bearer {TOKEN}", "--max-examples", examples, "--seed", "1"]
    command += ["--phases", "examples,coverage,fuzzing", "--suppress-health-check", "all"]
    done = subprocess.run(command, cwd=workshop.folder, env=os.environ | DIRECT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_manuals_curl_examples_succeed(workshop):
    workshop.enrol_people()
    for name, source in [("ann1.jpg", "visitor.png"), ("new.jpg", "people/p1/0.png"), ("party.jpg", "party.png")]:
        shutil.copy(workshop.folder / source, workshop.folder / name)
    shutil.copy(workshop.folder / "people/p1/1.png", workshop.folder / "other.jpg")
    url = workshop.serve("people.gallery")
    blocks = [block for block in re.findall(r"```sh\n(.*?)```", MANUAL.read_text(), re.DOTALL) if "curl " in block]
    script = 'set -e; curl() { command curl --silent --show-error --fail-with-body "$@"; echo; }\n' + "".join(blocks)
    environment = os.environ | DIRECT | {"MULTIVERSE_TOKEN": TOKEN}
    command = ["bash", "-c", script.replace("http://127.0.0.1:8700", url)]
    done = subprocess.run(command, cwd=workshop.folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    answers = done.stdout.splitlines()
    assert len(answers) == sum(block.count("curl ") for block in blocks) > 5
    assert '"label":"p1"' in answers[0]
    assert workshop.classes() == {"p0": 4, "p1": 4, "p2": 4, "p3": 4}
