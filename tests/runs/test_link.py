import socket
from contextlib import closing

from hypothesis import given
from hypothesis import strategies as st

from pi_textual.runs.link import Frame, Kind, Link


@given(st.lists(st.binary(min_size=1, max_size=300), max_size=8), st.integers(1, 40))
def test_frames_arrive_whole_however_the_bytes_are_split(bodies, piece):
    wire = b"".join(bytes([Kind.KEYS]) + len(body).to_bytes(4) + body for body in bodies)
    near, far = socket.socketpair()
    with near, closing(Link(far)) as link:
        frames = []
        for at in range(0, len(wire), piece):
            near.sendall(wire[at : at + piece])
            link.pull()
            frames += iter(link.take, None)
    assert frames == [Frame(Kind.KEYS, body) for body in bodies]


def test_sending_never_waits_and_a_broken_link_has_merely_ended():
    with closing(Link((pair := socket.socketpair())[0])) as link:
        link.send(Kind.OUTPUT, bytes(8 << 20))
        assert link.outgoing
        pair[1].close()
        link.send(Kind.ASK)
        assert not link.outgoing and link.receive(10) is None


def test_a_frame_past_the_limit_ends_the_link_at_once():
    near, far = socket.socketpair()
    with near, closing(Link(far)) as link:
        near.sendall(b"GET / HTTP/1.1\r\n")
        assert link.receive(10) is None
