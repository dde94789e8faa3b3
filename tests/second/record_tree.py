"""Format 1's records, their hashes and the tree over them."""
import struct
from dataclasses import dataclass
from typing import Iterator

from text_forms import sha256

HEADER = struct.Struct(">BBHQQQQQQ32s")
NO_HASH = bytes(32)
LARGEST_PAYLOAD = 128 << 20

Node = tuple[int, int]  # first and level


def u64(number: int) -> bytes:
    return number.to_bytes(8, "big")


def commit(salt: bytes, payload: bytes) -> bytes:
    return sha256(b"\x02", salt, payload)


def leaf_hash(session: int, inner: bytes) -> bytes:
    return sha256(b"\x00\x01", u64(session), inner)


@dataclass(frozen=True)
class Record:
    kind: int
    flags: int
    format: int
    seq: int
    time: int
    sender: int
    index: int
    source: int
    line: int
    prev: bytes
    session: int
    commitment: bytes
    payload: bytes | None

    def hash(self) -> bytes:
        header = HEADER.pack(self.kind, self.flags, self.format, self.seq, self.time, self.sender,
                             self.index, self.source, self.line, self.prev)
        return leaf_hash(self.session, sha256(b"\x03", header, self.commitment))


def cover(start: int, end: int) -> Iterator[Node]:
    while start < end:
        level = (end - start).bit_length() - 1
        while start % (1 << level):
            level -= 1
        yield start, level
        start += 1 << level


class Tree:
    """Grows from left to right, and remembers every node that it has seen or worked out."""

    def __init__(self) -> None:
        self.size = 0
        self.nodes: dict[Node, bytes] = {}

    def push(self, node: bytes, level: int = 0) -> None:
        first = self.size
        self.size += 1 << level
        self.nodes[first, level] = node
        while first >> level & 1:
            first -= 1 << level
            node = sha256(b"\x01", self.nodes[first, level], node)
            level += 1
            self.nodes[first, level] = node

    def frontier(self, size: int) -> list[bytes]:
        return [self.nodes[node] for node in cover(0, size)]

    def root(self, size: int) -> bytes:
        *lower, root = self.frontier(size)
        for node in reversed(lower):
            root = sha256(b"\x01", node, root)
        return root
