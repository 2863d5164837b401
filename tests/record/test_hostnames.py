import pytest

from tracesync.record.hostnames import first_mentions, match_hosts


@pytest.mark.parametrize(
    ("names", "candidates", "matches"),
    [
        (["node2", "node1", "node3"], ["node1", "node2"], [1, 0, None]),
        (["NODE1"], ["node10", "Node1"], [1]),
        (["node1", "node2.example.org."], ["node2", "node1.example.org"], [1, 0]),
        (["node1", "node1.rack"], ["node1.rack.example.org"], [0, 0]),
        (["node1.east"], ["node1.west"], [None]),
        (["node1"], ["node1.east", "node1.west"], [None]),
        (["node1.east", "node1.west"], ["node1"], [None, None]),
        (["node1.west", "node1"], ["node1", "node1.east", "node1.west"], [2, 0]),
        (["10", "10.0.0.1", "10.0.0.2"], ["10.0.0.2"], [None, None, 0]),
        (["10.0.0.1"], ["10", "10.0.0.10"], [None]),
        (["FE80::1", "::ffff:10"], ["::ffff:10.0.0.1", "fe80::1"], [1, None]),
        (["17"], ["17.example.org"], [0]),
        (["a", "A"], ["A", "a"], [1, 0]),
        (["a"], [], [None]),
    ],
)
def test_names_match_only_where_they_mean_one_host(names, candidates, matches):
    assert match_hosts(names, candidates) == matches


def test_one_list_is_grouped_by_host():
    assert first_mentions(["a", "b.x", "A.x", "b.y", "b", "B.X"]) == [0, 1, 0, 3, 4, 1]
