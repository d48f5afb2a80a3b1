"""What can be checked of the images without a Docker engine."""

import re
import tomllib
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[1]
DOCKERFILE = (ROOT / "docker/Dockerfile").read_text()


def test_both_images_install_what_exists_and_leave_root():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    for stage in "cpu", "cuda":
        steps = re.search(rf"AS {stage}\n(.*?)(\n\n|\Z)", DOCKERFILE, re.DOTALL)[1]
        assert steps.strip().endswith("USER 1000")
        assert set(re.search(r"/source\[(.*)\]", steps)[1].replace("${CUDA}", "cuda13").split(",")) <= set(extras)
    copied = [name for line in re.findall(r"^COPY (.*) \S+$", DOCKERFILE, re.MULTILINE) for name in line.split()]
    allowed = re.findall(r"^!(.*)", (ROOT / "docker/Dockerfile.dockerignore").read_text(), re.MULTILINE)
    assert copied == allowed and all((ROOT / name).exists() for name in copied)


def test_no_port_is_published_beyond_localhost():
    services = yaml.safe_load((ROOT / "docker/compose.yaml").read_text())["services"].values()
    assert [port for service in services for port in service.get("ports", [])] == ["127.0.0.1:8786:8786"]
    assert not any("network_mode" in service for service in services)
