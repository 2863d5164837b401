"""Continuous probing over UDP."""

import random
import socket
from pathlib import Path

import numpy as np
import pytest

from tests.mpi import Cluster, Host, build, descendants, kill, launch, started, true_ns
from tests.places import TRACESYNC
from tests.record.jobs import (
    PRIVATE_NETWORK,
    PROGRAMS,
    RECORDS,
    RUN,
    WHOLE,
    assert_true_stamps,
    hosts,
    job,
    legs_ns,
    moments,
    recorded,
    ring,
    unshared,
    wait_for,
    warnings,
)
from tracesync.record.files import read_record

PROBING = [TRACESYNC, "run", "--probe", "0.1", "--"]
CONVERSION_NS = 500  # a packet's stamp goes from REALTIME to RAW through readings of both


def lossy(lost, doubled=0):
    flags = ("-shared", "-fPIC", f"-DLOST={lost}", f"-DDOUBLED={doubled}", "-ldl")
    return {"LD_PRELOAD": build(("cc",), PROGRAMS / "lossy.c", *flags)}


def udp_addresses(running):
    """Of the sockets that the job's own processes hold, in the kernel's hexadecimal."""
    held = set()
    for process in descendants(running.pid):
        held |= {str(link.readlink()) for link in Path(f"/proc/{process}/fd").iterdir()}
    rows = [line.split() for name in ("udp", "udp6") for line in Path("/proc/net", name).read_text().splitlines()[1:]]
    return [row[1] for row in rows if f"socket:[{row[9]}]" in held]


def probes_in(folder):
    probes = read_record(folder / RECORDS).probes
    return len(probes.stamps) if probes else 0


@pytest.mark.parametrize("realtime_offset_s", [0, -900], ids=["shared wall clock", "skewed wall clock"])
def test_probes_follow_a_wandering_clock(realtime_offset_s, tmp_path):
    wandering = Host("far", 3600, 200, wander_us=100, wander_period_s=4, realtime_offset_s=realtime_offset_s)
    cluster = Cluster([Host("near"), wandering])
    _, record = recorded([*PROBING, *ring(1.5)], tmp_path, None, cluster)
    assert_true_stamps(cluster, record.probes, CONVERSION_NS)
    (legs,) = legs_ns(cluster, record.probes)
    assert len(legs) >= 10
    assert np.median(np.abs(legs[:, 0] - legs[:, 1])) / 2 < 1000


def test_steps_of_the_wall_clock_leave_every_probe_true(tmp_path):
    command = [TRACESYNC, "run", "--probe", "0.001", "--", *ring(1.5)]
    cluster = Cluster([Host("a", step_s=0.002, step_at_s=1.2), Host("b", 5, step_s=-30, step_at_s=1.4)])
    _, record = recorded(command, tmp_path, None, cluster)
    assert_true_stamps(cluster, record.probes, CONVERSION_NS)
    seconds = np.ptp(record.probes.stamps[:, 0]) / 1e9
    assert len(record.probes.stamps) <= 11 * seconds + 2  # however often it probes, the record stays small


def test_probes_go_along_a_tree_of_degree_3_between_leaders(tmp_path):
    cluster = hosts(6)
    _, record = recorded([*PROBING, *ring(0.5, ranks=7)], tmp_path, None, cluster)
    assert record.probes.edges[["parent", "child"]].tolist() == [(0, 1), (0, 2), (0, 3), (1, 4), (1, 5)]
    assert_true_stamps(cluster, record.probes, CONVERSION_NS)


def test_a_killed_job_has_probes_up_to_its_death(tmp_path):
    cluster = hosts(2)
    with started([*PROBING, *job("wait")], tmp_path, None, cluster) as running:
        assert running.stdout.readline() == "ready\n"
        wait_for(lambda: probes_in(tmp_path) >= 6)
        killed_ns = true_ns()
        kill(running)
    last_ns = cluster.true_ns(0, read_record(tmp_path / RECORDS).probes.stamps[-1, 0], "raw")
    assert killed_ns - last_ns < 400_000_000


def test_no_socket_is_opened_unless_asked(tmp_path):
    with started([*RUN, *job("wait")], tmp_path, None, hosts(2)) as running:
        assert running.stdout.readline() == "ready\n"
        assert udp_addresses(running) == []


def test_packets_without_the_jobs_token_get_no_answer_and_do_no_harm(tmp_path):
    cluster, noise = hosts(2), random.Random(1)
    with started([*PROBING, *job("wait")], tmp_path, None, cluster) as running:
        assert running.stdout.readline() == "ready\n"
        addresses = [address.split(":") for address in udp_addresses(running)]
        assert [host for host, _ in addresses] == ["0100007F"] * 2  # on one machine, only loopback listens
        question = bytes(16) + (1).to_bytes(8, "little") + (2**40).to_bytes(8, "little") + bytes(24)
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as stranger:
            stranger.bind(("127.0.0.1", 0))
            for _, port in addresses:
                for packet in [question, *map(noise.randbytes, [*range(70), 1400])]:
                    stranger.sendto(packet, ("127.0.0.1", int(port, 16)))
            before = probes_in(tmp_path)
            wait_for(lambda: probes_in(tmp_path) >= before + 3)
            with pytest.raises(BlockingIOError):
                stranger.recv(100, socket.MSG_DONTWAIT)
        (tmp_path / "stop").touch()
        assert running.communicate(timeout=60) == ("done\n", "")
    assert_true_stamps(cluster, read_record(tmp_path / RECORDS).probes, CONVERSION_NS)


def test_lost_and_doubled_packets_leave_the_other_probes_true(tmp_path):
    cluster = hosts(2)
    command = [TRACESYNC, "run", "--probe", "0.02", "--", *ring(1)]
    _, record = recorded(command, tmp_path, None, cluster, lossy(20, 30))
    assert len(record.probes.stamps) >= 5
    assert_true_stamps(cluster, record.probes, CONVERSION_NS)


def test_unreachable_peers_get_one_warning_and_the_rounds_stay(tmp_path):
    done = launch([*PROBING, *ring(1.5, ranks=3)], tmp_path, None, hosts(3), lossy(100))
    (message,) = warnings(done)
    assert done.returncode == 0
    assert "get no answer" in message
    record = read_record(tmp_path / RECORDS)
    assert (moments(record), record.probes) == (WHOLE, None)


def test_an_unknown_interface_gets_one_warning(tmp_path):
    command = [TRACESYNC, "run", "--probe", "0.1", "--probe-interface", "nonesuch0", "--", *job("plain", ranks=3)]
    done = launch(command, tmp_path, None, hosts(3))
    (message,) = warnings(done)
    assert "cannot probe on nonesuch0" in message
    assert (done.returncode, moments(read_record(tmp_path / RECORDS))) == (0, WHOLE)


def test_an_interface_with_only_ipv6_carries_probes(tmp_path):
    network = unshared("--net", setup=f"{PRIVATE_NETWORK}; ip address add 2001:db8::1/64 dev v1 nodad")
    cluster = hosts(2)
    command = [*network, TRACESYNC, "run", "--probe", "0.1", "--probe-interface", "v1", "--", *ring(0.3)]
    assert_true_stamps(cluster, recorded(command, tmp_path, None, cluster)[1].probes, CONVERSION_NS)


def test_hosts_on_different_networks_find_each_other_by_default(tmp_path):
    setup = (
        f"mount -t tmpfs none /run; {PRIVATE_NETWORK}; ip netns add far; ip link set v1 netns far; "
        "ip -n far address add 192.0.2.2/24 dev v1; ip -n far link set v1 up; ip -n far link set lo up; "
        "for _ in $(seq 100); do ip link show v0 | grep -q 'state UP' && break; sleep 0.05; done"
    )
    *launcher, program, seconds = ring(0.5, ranks=1)
    far = [":", "-n", 1, "nsenter", "--net=/run/netns/far", program, seconds]
    cluster = hosts(2)
    command = [*unshared("--net", "--mount", setup=setup), *PROBING, *launcher, program, seconds, *far]
    assert_true_stamps(cluster, recorded(command, tmp_path, None, cluster)[1].probes, CONVERSION_NS)
