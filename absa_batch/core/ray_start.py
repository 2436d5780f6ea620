"""Joining a Ray cluster, or starting a local one that contacts nothing and listens on loopback only."""

import logging
import os
import secrets
import signal
import sys
import tempfile
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from absa_batch.core.errors import RequestError, RetryableError, first_line
from absa_batch.core.places import Place

_OBJECT_STORE_BYTES = 100 << 20  # Only shard names and counts pass through it.

_ALWAYS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_DATA_USAGE_DISABLED": "1",
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0",
}


def quiet_environment(home: Path) -> dict[str, str]:
    """The variables under which Ray stays on this machine. They must be set before it is imported.

    Opting out of usage statistics does not stop Ray from probing cloud metadata addresses. Only
    this file in its home folder does, so Ray gets a home of its own.
    """
    (home / "ray_bootstrap_config.yaml").write_text("{}", encoding="utf-8")
    real = Path.home()
    left_at_home = {
        "XDG_CACHE_HOME": real / ".cache",
        "AWS_CONFIG_FILE": real / ".aws" / "config",
        "AWS_SHARED_CREDENTIALS_FILE": real / ".aws" / "credentials",
        "PYTHONUSERBASE": real / ".local",
    }
    return {
        **{name: os.environ.get(name, str(path)) for name, path in left_at_home.items()},
        **_ALWAYS,
        "HOME": str(home),
        # Otherwise Ray finds the LAN address, by way of a public DNS server, and listens there.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        # A thread that outlives the session would otherwise start Ray again, without these variables.
        "RAY_ENABLE_AUTO_CONNECT": "0",
        "RAY_USAGE_STATS_REPORT_URL": "disabled:",
        # Loopback is still open to the machine's other users.
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
    }


@contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    saved = dict(os.environ)
    os.environ.update(variables)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(saved)


def on_cluster() -> bool:
    """Whether there is a cluster to join. `ray job submit` sets RAY_ADDRESS."""
    return bool(os.environ.get("RAY_ADDRESS") or ("ray" in sys.modules and sys.modules["ray"].is_initialized()))


@contextmanager
def ray_session() -> Iterator[None]:
    """Ray is ready inside this block. A cluster that it started ends with it."""
    with ExitStack() as stack:
        local = not on_cluster()
        home = local and Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="absa-batch-")))
        stack.enter_context(_environment(quiet_environment(home) if home else _ALWAYS))
        import ray

        if not ray.is_initialized():
            own = {"address": "local", "include_dashboard": False, "object_store_memory": _OBJECT_STORE_BYTES}
            on_sigterm = signal.getsignal(signal.SIGTERM)
            stack.callback(ray.shutdown)
            try:
                ray.init(**(own if local else {}), logging_level=logging.ERROR, log_to_driver=False)
            except (ConnectionError, TimeoutError) as error:
                raise RetryableError(f"Cannot reach Ray: {first_line(error)}") from error
            signal.signal(signal.SIGTERM, on_sigterm)
        yield


def require_shared(folder: Place) -> None:
    """Refuse a folder that some node cannot see. Results would be written there and never found."""
    import ray
    from ray.exceptions import RayTaskError
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    probe = folder / f"_probe-{uuid.uuid4().hex}"
    probe.write_bytes(b"")
    try:
        nodes = [node for node in ray.nodes() if node["Alive"]]
        look = ray.remote(num_cpus=0)(lambda: probe.exists())
        strategies = (NodeAffinitySchedulingStrategy(node["NodeID"], soft=True) for node in nodes)
        seen = ray.get([look.options(scheduling_strategy=strategy).remote() for strategy in strategies])
    except RayTaskError as error:
        raise RequestError(f"A node of the cluster cannot read {folder}: {first_line(error.cause)}") from error
    finally:
        probe.delete()
    if not all(seen):
        blind = nodes[seen.index(False)]["NodeManagerHostname"]
        raise RequestError(
            f"The node {blind} cannot see {folder}. Use a volume that all nodes mount or, for a store, s3://."
        )
