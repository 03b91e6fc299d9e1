"""What can be checked without a cluster. tests/training runs local_processes.sh for real."""

import json
import os
import subprocess
import sys
from pathlib import Path

import kubernetes_validate
import pytest
import yaml
from absl import flags as absl_flags

from vfi_jax.cli import process_flags, train

LAUNCH = Path(__file__).parents[2] / "launch"
WORDS = ["train", "--workdir=it's a $name; with *"]
STUBS = {
    "vfi": f"#!{sys.executable}\nimport json, sys\nprint(json.dumps(sys.argv[1:]))\n",
    "srun": '#!/bin/sh\n[ "$SRUN_CPUS_PER_TASK" = 8 ] && exec "$@"\n',
    "gcloud": '#!/usr/bin/env bash\nlast=${!#}\nexec bash -c "${last#--command=}"\n',
}


def test_the_scripts_pass_shellcheck():
    subprocess.run([Path(sys.executable).with_name("shellcheck"), *LAUNCH.glob("*.sh")], check=True)


@pytest.mark.parametrize(
    ("script", "added"),
    [("gpu_host.sh", []), ("slurm.sh", ["--distributed"]), ("tpu_pod.sh", ["--distributed"])],
)
def test_the_words_reach_vfi_unchanged(script, added, tmp_path):
    for name, text in STUBS.items():
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)
    env = {"PATH": f"{tmp_path}{os.pathsep}{os.defpath}", "TPU_NAME": "pod", "ZONE": "zone"}
    env["SLURM_CPUS_PER_TASK"] = "8"
    assert json.loads(subprocess.check_output([LAUNCH / script, *WORDS], env=env)) == WORDS + added


def test_the_kubernetes_job_fits_the_schema_and_the_command():
    service, job = yaml.safe_load_all((LAUNCH / "kubernetes.yaml").read_text())
    for resource in (service, job):
        kubernetes_validate.validate(resource, kubernetes_validate.utils.latest_version(), True)
    (container,) = job["spec"]["template"]["spec"]["containers"]
    flags = absl_flags.FlagValues()
    train.define_flags(flags)
    assert flags([word.replace("$(INDEX)", "1") for word in container["command"][1:]]) == ["train"]
    processes = process_flags.processes(flags)
    assert processes.count == job["spec"]["completions"] == job["spec"]["parallelism"]
    assert processes.coordinator.startswith(
        f"{job['metadata']['name']}-0.{service['metadata']['name']}:"
    )
