"""Real Ray nodes and a real S3 server, all on loopback."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import boto3
import psutil
import pytest
import yaml
from ray.cluster_utils import Cluster

from absa_batch import connect
from absa_batch.extract.checkpoint import BUNDLED, Checkpoint
from absa_batch.pipeline.actors import Pool, size_pool
from absa_batch.pipeline.settings import ScoreSettings
from benchmarks.crashes import running
from tests.support import ROOT, SAMPLE, TEXTS, sabotage, spawn, write_reviews

pytestmark = pytest.mark.xdist_group("cluster")

BIN = Path(sys.executable).parent


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextmanager
def serving(command, ready, env=None):
    """Runs a server until the block ends. `ready` is what it prints once it is up."""
    env = os.environ | {"PYTHONUNBUFFERED": "1", "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"} | (env or {})
    log = Path(os.environ["HOME"]) / f"{free_port()}.log"
    with log.open("w") as file:
        process = psutil.Popen(list(map(str, command)), env=env, stdout=file, stderr=file)
    try:
        while ready not in log.read_text():
            assert process.poll() is None, log.read_text()
            time.sleep(0.1)
        yield process
    finally:
        kill_tree(process)


def kill_tree(process):
    if process.poll() is None:
        for member in [process, *process.children(recursive=True)]:
            if member.is_running():
                member.kill()
        process.wait()


def node(*options, env=None, prefix=()):
    start = [BIN / "ray", "start", "--block", "--node-ip-address=127.0.0.1", "--disable-usage-stats"]
    ports = ["--min-worker-port=0", "--max-worker-port=0", f"--dashboard-agent-listen-port={free_port()}"]
    return serving([*prefix, *start, *ports, "--object-store-memory=100000000", *options], "--block", env)


def head(port, *options, env=None):
    return node("--head", f"--port={port}", *options, env=env)


@pytest.fixture
def s3(monkeypatch):
    port = free_port()
    variables = {"ENDPOINT_URL": f"http://127.0.0.1:{port}", "ACCESS_KEY_ID": "key", "SECRET_ACCESS_KEY": "hush-hush"}
    for name, value in (variables | {"REGION": "us-east-1"}).items():
        monkeypatch.setenv(f"AWS_{name}", value)
    with serving([BIN / "moto_server", "-H", "127.0.0.1", "-p", port], "Running on"):
        client = boto3.client("s3", region_name="us-east-1")
        client.create_bucket(Bucket="bucket")
        yield client


def test_input_store_and_model_on_s3(cli, s3, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    for path in BUNDLED.iterdir():
        s3.upload_file(path, "bucket", f"model/{path.name}")
    s3.upload_file(SAMPLE, "bucket", "dumps/night 1.csv")
    store = ("--store", "s3://bucket/store")
    run = spawn("score", "s3://bucket/dumps", *store, "--model", "s3://bucket/model", "--workers", 1)
    _, err = run.communicate()
    assert run.returncode == 0, err
    assert "72 already stored" in cli("score", "s3://bucket/dumps/*.csv", *store).out
    assert cli("forget", "m01", *store).code == cli("compact", *store).code == 0
    answer = cli(
        "sql", "select count(*) as n, (select count(*) from runs) as runs from reviews", *store, "--format", "json"
    )
    assert json.loads(answer.out) == [{"n": 71, "runs": 2}]
    assert (
        cli("score", "s3://bucket/nothing", *store).code
        == cli("sql", "from runs", "--store", "s3://bucket/no").code
        == 2
    )
    for entry in s3.list_objects_v2(Bucket="bucket", Prefix="store/")["Contents"]:
        assert b"hush-hush" not in s3.get_object(Bucket="bucket", Key=entry["Key"])["Body"].read()


def test_ray_job_submit_carries_the_package_and_its_model_to_score_and_train(store, tmp_path):
    checkout = tmp_path / "checkout"
    for name in ("absa_batch", "jobs", "examples"):
        shutil.copytree(ROOT / name, checkout / name)
    shutil.copy(ROOT / ".gitignore", checkout)
    # This copy's model differs from the installed one, and every worker checks the fingerprint.
    config = checkout / BUNDLED.relative_to(ROOT) / "config.json"
    config.write_text(config.read_text().replace('"max_words": 40', '"max_words": 39'))
    dashboard = free_port()
    with head(free_port(), "--num-cpus=1", "--dashboard-host=127.0.0.1", f"--dashboard-port={dashboard}"):
        submit = [
            BIN / "ray",
            "job",
            "submit",
            f"--address=http://127.0.0.1:{dashboard}",
            "--runtime-env=jobs/runtime-env.yaml",
        ]
        job = ["python", "jobs/score.py", "examples/invented-reviews.csv", "--store", store]
        (checkout / "labels.txt").write_text("kamar wangi####[([0], [1], 'POS')]")
        (checkout / "recipe.yaml").write_text("{train: labels.txt, dev: labels.txt, schedule: {epochs: 1}}")
        for command in (job, ["python", "jobs/train.py", "recipe.yaml", "--out", tmp_path / "trained"]):
            run = subprocess.run([*submit, "--", *command], cwd=checkout, capture_output=True, text=True)
            assert run.returncode == 0, run.stdout + run.stderr
    assert Checkpoint.find(tmp_path / "trained").format.max_words == 39
    expected = (Checkpoint.find(config.parent).fingerprint(), 1, 70)
    assert connect(store).sql("select model, workers, scored from runs").fetchall() == [expected]


def test_a_node_lost_midway_loses_no_review(query, store, tmp_path, monkeypatch):
    # Shards go by hotel. The first finishes, and then both actors wait until the node has gone.
    dump = write_reviews(
        tmp_path / "dump.parquet", 400, {i: f"RACUN {TEXTS[0]} {TEXTS[1]}" for i in range(400) if i % 7 > 1}
    )
    gone = tmp_path / "gone"
    env = sabotage(
        tmp_path / "site",
        f"open(f'{tmp_path}/waiting-{{os.getpid()}}', 'w').close()\n"
        f"        while not os.path.exists('{gone}'): time.sleep(0.1)",
    )
    monkeypatch.setenv("PYTHONPATH", env["PYTHONPATH"])
    monkeypatch.setenv("RAY_health_check_period_ms", "500")  # so that the loss is noticed soon
    cluster, size = Cluster(), {"num_cpus": 1, "object_store_memory": 100_000_000, "node_ip_address": "127.0.0.1"}
    try:
        cluster.add_node(include_dashboard=False, **size)
        second = cluster.add_node(**size)
        run = spawn("score", dump, "--store", store, "--workers", 2, env={"RAY_ADDRESS": cluster.address})
        while run.poll() is None and len(list(tmp_path.glob("waiting-*"))) < 2:
            time.sleep(0.1)
        actors = [psutil.Process(int(path.name.partition("-")[2])) for path in tmp_path.glob("waiting-*")]
        cluster.remove_node(second, allow_graceful=False)
        # An actor outlives its node by a moment, which is enough to finish a shard.
        while all(map(running, actors)):
            time.sleep(0.1)
        gone.touch()
        _, err = run.communicate(timeout=180)
    finally:
        cluster.shutdown()
    assert (run.returncode, "A worker was lost" in err) == (0, True), err
    assert query("select count(*), count(distinct review_id), count(*) filter (status = 'rejected') from reviews") == [
        (400, 400, 0)
    ]


def test_two_actors_for_each_gpu_and_a_local_model_reaches_them(query, store, tmp_path):
    # Texts of digits are empty, so they fill several shards at no cost.
    texts = dict.fromkeys(range(0, 400, 20), "RACUN") | dict.fromkeys(range(1, 400, 16), "1" * 90_000)
    dump = write_reviews(tmp_path / "dump.parquet", 400, texts)
    seen, port = tmp_path / "seen", free_port()
    seen.mkdir()
    # Each actor signs in with its GPU, and waits for the others.
    env = sabotage(
        tmp_path / "site",
        f"open(f'{seen}/{{os.environ[\"CUDA_VISIBLE_DEVICES\"]}}-{{os.getpid()}}', 'w').close()\n"
        f"        while len(os.listdir('{seen}')) < 4: time.sleep(0.1)",
    )
    model = shutil.copytree(BUNDLED, tmp_path / "model")
    with head(port, "--num-cpus=1", "--num-gpus=2", "--include-dashboard=false", env=env):
        run = spawn("score", dump, "--store", store, "--model", model, env={"RAY_ADDRESS": f"127.0.0.1:{port}"})
        _, err = run.communicate(timeout=180)
    assert "4 GPU workers" in err
    assert sorted(path.name[0] for path in seen.iterdir()) == ["0", "0", "1", "1"]
    assert query("select count(*) from reviews") == [(400,)]
    # With nothing new, the cluster is not needed, and by now it is gone.
    again = spawn("score", dump, "--store", store, env={"RAY_ADDRESS": f"127.0.0.1:{port}"})
    assert "400 already stored" in again.communicate(timeout=60)[0]


def test_a_store_that_a_node_cannot_see_is_refused_at_the_start(tmp_path):
    disk, port = tmp_path / "disk", free_port()
    disk.mkdir()
    own_disk = ["unshare", "--mount", "--map-root-user", "sh", "-c", f'mount -t tmpfs none {disk} && exec "$@"', "-"]
    if not shutil.which("unshare") or subprocess.run([*own_disk, "true"]).returncode:
        pytest.skip("needs a mount namespace")
    with node("--head", f"--port={port}", "--num-cpus=1", "--include-dashboard=false", prefix=own_disk):
        run = spawn("score", SAMPLE, "--store", disk / "store", env={"RAY_ADDRESS": f"127.0.0.1:{port}"})
        _, err = run.communicate(timeout=120)
    assert (run.returncode, "cannot see" in err) == (2, True), err
    assert not [path for path in disk.rglob("*") if path.is_file()]


@pytest.mark.parametrize(
    ("resources", "settings", "pool"),
    [
        ({"CPU": 8, "memory": 64e9}, {}, Pool(8, 1, 0)),
        ({"CPU": 8, "memory": 2.5e9}, {}, Pool(2, 1, 0)),
        ({"CPU": 2, "memory": 64e9}, {"workers": 4}, Pool(4, 0.5, 0)),
        ({"CPU": 8, "GPU": 2, "memory": 64e9}, {}, Pool(4, 0, 0.5)),
        ({"CPU": 8, "GPU": 2, "memory": 64e9}, {"workers": 2}, Pool(2, 0, 1)),
        ({"CPU": 8, "GPU": 2, "memory": 64e9}, {"device": "cpu"}, Pool(8, 1, 0)),
        ({}, {"device": "cuda", "workers": 4}, Pool(4, 0, 1)),
    ],
)
def test_pool_sizes(resources, settings, pool):
    assert size_pool(resources, ScoreSettings(**settings), 100, 15_000_000) == pool


def test_the_kuberay_job_asks_for_as_many_gpus_as_it_may_add():
    from absa_batch.cli.arguments import build_parser

    spec = yaml.safe_load((ROOT / "jobs" / "rayjob.yaml").read_text())["spec"]
    args = build_parser().parse_args(spec["entrypoint"].split()[1:])
    assert (args.device, args.workers) == ("cuda", spec["rayClusterSpec"]["workerGroupSpecs"][0]["maxReplicas"])
