"""The tokens that may come next, so that an answer is well formed and its spans are whole words.

Two things are followed at once for each row: a node in a graph of the format's fixed tokens, and
the places in the prompt where the open span could go on. A token that fits both keeps both alive,
until the fixed tokens are complete and close the span.

Shapes: B rows, S prompt tokens, N nodes, K markers (the distinct fixed tokens), C = K + S columns.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, fields

import torch
from torch import Tensor

from absa_batch.extract.codec import MAY_BEGIN, MAY_END, MAY_HOLD, NUM_SENTINELS, Codec, Tokens
from absa_batch.extract.formats import ASPECT, OPINION, SENTIMENT, SENTINEL

NOWHERE, START, DONE = range(3)

Place = tuple[int, int]
"""A triplet's number and an index into its template."""


def _runs(codec: Codec, place: Place, so_far: Tokens) -> Iterator[tuple[Tokens, Place | None]]:
    """Each run of fixed tokens from `place` up to a span's place, or to the end (None)."""
    triplet, index = place
    following = (triplet, index + 1)
    if index == len(codec.parts):
        yield so_far + codec.eos, None
        period = NUM_SENTINELS if SENTINEL in codec.parts else 1
        yield from _runs(codec, ((triplet + 1) % period, 0), so_far + codec.separator)
    elif codec.parts[index] in (ASPECT, OPINION):
        yield so_far, place
        if codec.parts[index] == ASPECT:
            yield from _runs(codec, following, so_far + codec.implicit)
    elif codec.parts[index] == SENTIMENT:
        for tokens in codec.sentiments.values():
            yield from _runs(codec, following, so_far + tokens)
    else:
        yield from _runs(codec, following, so_far + codec.marker(*place))


def _graph(codec: Codec) -> tuple[list[dict[str, int]], dict[int, int]]:
    """Each node's edges, and for a node that opens a span, the node to go on from after it."""
    edges: list[dict[str, int]] = [{}, {}, {codec.eos: DONE}]
    resumes: dict[int, int] = {}

    def new_node() -> int:
        edges.append({})
        return len(edges) - 1

    after_span: dict[Place, int] = defaultdict(new_node)
    todo = [(START, tokens, span) for tokens, span in _runs(codec, (0, 0), "")]
    todo.append((START, codec.empty + codec.eos, None))
    while todo:
        node, tokens, span = todo.pop()
        for token in tokens:
            if token not in edges[node]:
                edges[node][token] = DONE if token == codec.eos else new_node()
            node = edges[node][token]
        if span is None:
            continue
        if span not in after_span:
            todo += [(after_span[span], *run) for run in _runs(codec, (span[0], span[1] + 1), "")]
        resumes[node] = after_span[span]
    return edges, resumes


class Grammar:
    """A format's graph, as tables on a device."""

    def __init__(self, codec: Codec, device: torch.device) -> None:
        edges, resumes = _graph(codec)
        markers = sorted({token for node in edges for token in node})
        self.markers_K = torch.tensor([ord(token) for token in markers], device=device)
        self.edges_NK = torch.tensor([[n.get(t, NOWHERE) for t in markers] for n in edges], device=device)
        self.resume_N = torch.tensor([resumes.get(n, NOWHERE) for n in range(len(edges))], device=device)

    def start(self, tokens_BS: Tensor, flags_BS: Tensor) -> Cursor:
        """The state before the first token of each row's answer."""
        tokens_BC = torch.cat([self.markers_K.expand(len(tokens_BS), -1), tokens_BS], dim=1)
        # A stable sort brings equal tokens together, with the leftmost column leading them.
        ordered_BC, order_BC = tokens_BC.sort(dim=1, stable=True)
        leader_BC = order_BC.gather(1, torch.searchsorted(ordered_BC, tokens_BC))
        node_B = torch.full_like(tokens_BS[:, 0], START)
        resume_B = self.resume_N[node_B]
        begins_BS = flags_BS & MAY_BEGIN > 0
        return Cursor(
            tokens_BC=tokens_BC,
            leader_BC=leader_BC,
            begins_BS=begins_BS,
            ends_BS=flags_BS & MAY_END > 0,
            holds_BS=flags_BS & MAY_HOLD > 0,
            node_B=node_B,
            resume_B=resume_B,
            moves_BK=self.edges_NK[node_B],
            next_BS=begins_BS & (resume_B != NOWHERE)[:, None],
        )

    def advance(self, at: Cursor, column_B1: Tensor) -> None:
        """Move each row past the token in its chosen column."""
        num_markers = len(self.markers_K)
        moved_B1 = at.moves_BK.gather(1, column_B1.clamp(max=num_markers - 1))
        at.node_B = (moved_B1 * (column_B1 < num_markers))[:, 0]
        opened_B = self.resume_N[at.node_B]
        opens_B = opened_B != NOWHERE
        at.resume_B = torch.where(opens_B, opened_B, at.resume_B)

        copied_BS = at.next_BS & (at.leader_BC[:, num_markers:] == column_B1) & ~opens_B[:, None]
        # The last column is the end token or padding, never copied, so nothing wraps round.
        at.next_BS = (copied_BS.roll(1, 1) & at.holds_BS) | (at.begins_BS & opens_B[:, None])
        may_close_B = (copied_BS & at.ends_BS).any(1)
        own_BK, closing_BK = self.edges_NK[at.node_B], self.edges_NK[at.resume_B * may_close_B]
        at.moves_BK = torch.where(own_BK != NOWHERE, own_BK, closing_BK)


@dataclass
class Cursor:
    """Where each row of a batch stands in the grammar."""

    tokens_BC: Tensor
    """All that a row can ever say: the markers, then its own prompt."""
    leader_BC: Tensor
    """The first column with the same token. Only that column is offered, so none counts twice."""
    begins_BS: Tensor
    ends_BS: Tensor
    holds_BS: Tensor
    node_B: Tensor
    resume_B: Tensor
    moves_BK: Tensor
    """The node that each marker would lead to."""
    next_BS: Tensor
    """Prompt tokens that would begin or extend the span."""

    def allowed(self) -> Tensor:
        """Which columns may be chosen next."""
        fits_BC = torch.cat([self.moves_BK != NOWHERE, self.next_BS], dim=1)
        return torch.zeros_like(fits_BC).scatter_add_(1, self.leader_BC, fits_BC)

    def keep(self, rows: Tensor) -> Cursor:
        """Only these rows."""
        return Cursor(*(getattr(self, field.name).index_select(0, rows) for field in fields(self)))

    def put(self, rows: Tensor, moved: Cursor) -> None:
        """Take back rows that were kept apart and advanced."""
        for name in ("node_B", "resume_B", "moves_BK", "next_BS"):
            getattr(self, name).index_copy_(0, rows, getattr(moved, name))
