import itertools
import os
import signal
from pathlib import Path

import pytest

from batch.standin import DEADLY_WIDTH, StandIn
from hogscan.batch import Failure, detect_batch

distributed = pytest.importorskip("distributed")


def cluster_of(workers):
    return distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=50,
    )


@pytest.fixture(scope="module")
def client():
    import dask

    settings = {
        "distributed.scheduler.allowed-failures": 1,
        "distributed.comm.timeouts.connect": "2s",  # How long a dead worker is called for.
        "distributed.worker.profile.enabled": 0,
    }
    with (
        dask.config.set(settings),
        cluster_of(2) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def comparable(results):
    return [(path, str(found) if isinstance(found, Failure) else found) for path, found in results]


def test_the_command_writes_the_same_bytes_on_a_cluster(client, detect, photos):
    remote = detect("photos", "--scheduler", client.scheduler.address, "--draw", "out")
    assert remote.exit_code == 1 and remote.stdout == detect("photos").stdout
    assert len(list(Path("out").iterdir())) == 29


def test_work_in_flight_is_bounded(client, picture):
    name, taken = picture("a.png"), itertools.count()
    results = detect_batch(StandIn(), (name for _ in taken), client=client)
    assert len(list(itertools.islice(results, 100))) == 100
    assert next(taken) < 200
    results.close()


def test_a_worker_killed_part_way_changes_nothing(client, photos):
    results = detect_batch(StandIn(delay=0.005), photos * 5, client=client)
    first = list(itertools.islice(results, 20))
    os.kill(min(client.run(os.getpid).values()), signal.SIGKILL)
    assert comparable([*first, *results]) == comparable(detect_batch(StandIn(), photos * 5))


def test_a_file_that_kills_workers_fails_alone(client, picture):
    names = [picture("a.png"), picture("deadly.png", DEADLY_WIDTH), picture("b.png")]
    results = comparable(detect_batch(StandIn(), names, client=client))
    assert [found for _, found in results] == [
        StandIn().detect("a.png"),
        "deadly.png: every worker that tried it died",
        StandIn().detect("b.png"),
    ]


def test_losing_the_scheduler_ends_the_batch_with_a_clear_error(client, photos):
    with cluster_of(1) as cluster, distributed.Client(cluster.scheduler_address, timeout=1) as own:
        results = detect_batch(StandIn(delay=0.01), itertools.cycle(photos), client=own)
        next(results)
        cluster.close()
        with pytest.raises(ConnectionError, match="scheduler"):
            list(results)
