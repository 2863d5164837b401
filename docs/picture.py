"""Draws docs/messages.svg, the README's picture, from the two traces that bin/demo leaves.

usage: .venv/bin/python docs/picture.py [DEMO_OUTPUT [SVG]]
"""

import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import otf2

DOCS = Path(__file__).resolve().parent
STEPS = range(20, 26)  # past the start-up, and few enough to tell the arrows apart
WIDTH, LEFT, RIGHT, LANE, PANEL = 860, 62, 12, 36, 196
# The picture has no background, and these have a contrast of about 4:1 on both white and near-black.
GREY, BLUE, RED = "#768091", "#2f7ff0", "#e5484d"


@dataclass
class Trace:
    computing: dict
    """For each rank: the start and the end of each step's computation, in ns."""
    messages: list
    """The sender's step, the sender, the time of the send, the receiver and the time of the receive."""


def read(anchor):
    edges, sends, receives = defaultdict(list), defaultdict(list), defaultdict(list)
    with otf2.reader.open(str(anchor)) as reader:
        rank_of = {location: rank for rank, location in enumerate(reader.definitions.locations)}
        for location, event in reader.events:
            rank = rank_of[location]
            if isinstance(event, otf2.events.MpiSend):
                sends[rank, event.receiver].append((len(edges[rank]) // 2 - 1, event.time))
            elif isinstance(event, otf2.events.MpiRecv):
                receives[event.sender, rank].append(event.time)
            elif event.region.name == "compute":
                edges[rank].append(event.time)
    messages = [
        (step, sender, sent_ns, receiver, received_ns)
        for (sender, receiver), channel in sends.items()
        for (step, sent_ns), received_ns in zip(channel, receives[sender, receiver], strict=True)
    ]
    return Trace({rank: list(zip(ns[::2], ns[1::2], strict=True)) for rank, ns in sorted(edges.items())}, messages)


def panel(title, trace, top, x):
    def y(rank):
        return top + 50 + LANE * rank

    backwards = sum(received_ns < sent_ns for _, _, sent_ns, _, received_ns in trace.messages)
    remark = f"{backwards or 'none'} of {len(trace.messages):,} messages arrive before they were sent"
    yield (
        f'<text x="0" y="{top + 18}" font-size="15"><tspan font-weight="bold">{title}</tspan>'
        f'<tspan dx="12" fill="{RED if backwards else BLUE}">{remark}</tspan></text>'
    )
    for rank, steps in trace.computing.items():
        yield f'<text x="0" y="{y(rank) + 4}">rank {rank}</text>'
        yield f'<path d="M{LEFT} {y(rank)}H{WIDTH - RIGHT}" stroke="{GREY}" opacity=".3"/>'
        for start_ns, end_ns in (steps[step] for step in STEPS):
            size = f'width="{x(end_ns) - x(start_ns) - 1:.1f}" height="12" rx="2"'
            yield f'<rect x="{x(start_ns) + 1:.1f}" y="{y(rank) - 6}" {size} opacity=".35"/>'
    for step, sender, sent_ns, receiver, received_ns in trace.messages:
        if step in STEPS and abs(sender - receiver) == 1:  # the arrow that closes the ring would cross all others
            colour, gap = RED if received_ns < sent_ns else BLUE, 6 * (receiver - sender)
            line = f"M{x(sent_ns):.1f} {y(sender) + gap}L{x(received_ns):.1f} {y(receiver) - gap}"
            yield f'<path d="{line}" stroke="{colour}" stroke-width="1.6" marker-end="url(#to{colour[1:]})"/>'


def picture(before, after):
    times = [ns for trace in (before, after) for steps in trace.computing.values() for s in STEPS for ns in steps[s]]
    times += [message[4] for trace in (before, after) for message in trace.messages if message[0] in STEPS]
    first_ns, span_ns = min(times), max(times) - min(times)

    def x(ns):
        return LEFT + (ns - first_ns) / span_ns * (WIDTH - LEFT - RIGHT)

    height, scale_end = 2 * PANEL + 8, x(first_ns + 5e6)
    yield (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}" height="{height}" '
        f'font-family="system-ui, Helvetica, Arial, sans-serif" font-size="13" fill="{GREY}">'
    )
    yield "<title>The messages of an MPI job, before and after tracesync fix</title>"
    for colour in (RED, BLUE):
        yield (
            f'<marker id="to{colour[1:]}" viewBox="0 0 8 8" refX="7" refY="4" markerWidth="5" markerHeight="5" '
            f'orient="auto"><path d="M0 0L8 4L0 8z" fill="{colour}"/></marker>'
        )
    yield from panel("As traced", before, 0, x)
    yield from panel("After tracesync fix", after, PANEL, x)
    yield f'<path d="M{LEFT} {height - 14}v5H{scale_end:.1f}v-5" stroke="{GREY}" fill="none"/>'
    yield f'<text x="{scale_end + 8:.1f}" y="{height - 6}">5 ms</text>'
    yield f'<rect x="{scale_end + 70:.1f}" y="{height - 17}" width="28" height="12" rx="2" opacity=".35"/>'
    yield f'<text x="{scale_end + 106:.1f}" y="{height - 6}">computing</text>'
    yield "</svg>"


def main(demo=DOCS.parent / "demo-output", svg=DOCS / "messages.svg"):
    before, after = (read(Path(demo, name, "traces.otf2")) for name in ("trace", "fixed"))
    Path(svg).write_text("\n".join(picture(before, after)) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
