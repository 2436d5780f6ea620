"""The product's own Ray start, traced where there is no network to reach."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from tests.support import SAMPLE

ISOLATED = ["unshare", "--net", "--map-root-user", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]


def test_a_local_start_contacts_nothing_and_listens_only_on_loopback(query, store, tmp_path):
    if not all(map(shutil.which, ["strace", "unshare", "ip"])) or subprocess.run([*ISOLATED, "true"]).returncode:
        pytest.skip("needs strace, ip and a network namespace")
    # Without the suite's switches, so that only the product's own count.
    env = {name: value for name, value in os.environ.items() if not name.startswith(("RAY_", "AWS_", "HF_"))}
    trace = tmp_path / "trace"
    strace = ["strace", "-f", "--seccomp-bpf", "-yy", "-e", "trace=connect,listen,sendto", "-s", "0", "-o", trace]
    score = [sys.executable, "-m", "absa_batch", "score", SAMPLE, "--store", store, "--workers", "2"]
    run = subprocess.run(
        [*ISOLATED, *strace, *score], env=env | {"HOME": str(tmp_path)}, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    assert query("select workers, scored from runs") == [(2, 70)]
    assert len(run.stderr.splitlines()) <= 6, "Ray's log noise got through"

    calls = trace.read_text()
    contacted = set(re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', calls))
    listening = set(re.findall(r"listen\(\d+<TCP(?:v6)?:\[\[?(.+?)\]?:\d+\]>", calls))
    loopback = {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert contacted and contacted <= loopback
    assert listening and listening <= loopback
