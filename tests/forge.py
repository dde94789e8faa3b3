"""An intruder's tools: decode a log, change it, and write it back as convincingly as one can.

    log = Log(tw.log)
    log.find(b"rm -rf").payload = b"..."
    log.save()                          # the bytes alone
    log.save(rehash=True)               # with every stored hash recomputed
    log.save(keys=stolen_keys(tw.log))  # and signed again

The index is left as it was; pass `drop_index=True` to make readers build their own.
"""
import base64
import contextlib
import dataclasses
import hashlib
import os
import sqlite3
import struct
from pathlib import Path

import zstandard
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

GENESIS, EVENT, SESSION, SENDER, HANDOVER, ERASE, RETENTION, EXPIRE = 0, 1, 2, 3, 32, 34, 38, 39
COLUMNS = "kind flags format time sender session index source line".split()


def sha(*parts):
    return hashlib.sha256(b"".join(parts)).digest()


def b64(data):
    return base64.b64encode(data).decode()


class Key:
    def __init__(self, name, seed=None):
        self.name, self.seed = name, seed or os.urandom(32)
        self.private = Ed25519PrivateKey.from_private_bytes(self.seed)
        self.public = b"\1" + self.private.public_key().public_bytes(
            serialization.Encoding.Raw, serialization.PublicFormat.Raw)
        self.id = sha(name.encode(), b"\n", self.public)[:4]
        self.vkey = f"{name}+{self.id.hex()}+{b64(self.public)}"

    @classmethod
    def load(cls, path):
        _, _, name, _, seed = Path(path).read_text().strip().split("+", 4)
        return cls(name, base64.b64decode(seed)[1:])

    def line(self, text):
        return f"— {self.name} {b64(self.id + self.private.sign(text.encode()))}\n"


def stolen_keys(log):
    """What a thief finds on the collector: the identity key and the present epoch key."""
    return [Key.load(Path(log) / "keys" / name) for name in ("identity.key", "epoch.key")]


@dataclasses.dataclass
class Record:
    kind: int = EVENT
    flags: int = 0
    format: int = 0
    time: int = 0
    sender: int = 0
    session: int = 0
    index: int = 0
    source: int = 0
    line: int = 0
    payload: bytes = b""
    salt: bytes = bytes(16)
    erased_commitment: bytes = None

    def commitment(self):
        return self.erased_commitment or sha(b"\2", self.salt, self.payload)

    def blank(self):
        self.erased_commitment, self.payload = self.commitment(), b""

    def hash(self, seq, prev):
        header = struct.pack(">BBH6Q", self.kind, self.flags, self.format, seq, self.time,
                             self.sender, self.index, self.source, self.line)
        inner = sha(b"\3", header, prev, self.commitment())
        return sha(b"\0\1", struct.pack(">Q", self.session), inner)


def decode(body, first, count, seed):
    at, columns = 0, []
    for _ in range(len(COLUMNS) + 2):
        value, column = 0, []
        for _ in range(count):
            step = shift = 0
            while True:
                step |= (body[at] & 127) << shift
                shift, at = shift + 7, at + 1
                if body[at - 1] < 128:
                    break
            value += -(step + 1) // 2 if step & 1 else step // 2
            column.append(value)
        columns.append(column)
    records = []
    for seq, (*header, erased, length) in enumerate(zip(*columns), first):
        record = Record(*header)
        if erased:
            record.erased_commitment, at = body[at:at + 32], at + 32
        elif seed:
            record.salt = sha(b"\4", seed, struct.pack(">Q", seq))[:16]
        else:
            record.salt, at = body[at:at + 16], at + 16
        record.payload, at = body[at:at + length], at + length
        records.append(record)
    return records


def encode(records, seeded):
    out = bytearray()
    rows = [[getattr(r, name) for name in COLUMNS] + [bool(r.erased_commitment), len(r.payload)]
            for r in records]
    for column in zip(*rows):
        for before, value in zip((0,) + column, column):
            step = 2 * (value - before) if value >= before else 2 * (before - value) - 1
            while step > 127:
                out.append(step & 127 | 128)
                step >>= 7
            out.append(step)
    for record in records:
        out += (record.erased_commitment or (b"" if seeded else record.salt)) + record.payload
    return bytes(out)


def root(leaves):
    if len(leaves) == 1:
        return leaves[0]
    left = 1 << (len(leaves) - 1).bit_length() - 1
    return sha(b"\1", root(leaves[:left]), root(leaves[left:]))


def subtrees(first, end):
    while first < end:
        level = min((end - first).bit_length(), (first & -first).bit_length() or 99) - 1
        yield first, level
        first += 1 << level


@dataclasses.dataclass
class Block:
    records: list
    prev: bytes = b""
    frontier: bytes = b""
    checkpoint: bytes = b""


class Log:
    """`blocks` holds the records; the tail, if any, is the last one and `has_tail` is set."""

    def __init__(self, folder):
        self.path = Path(folder) / "log.db"
        self.blocks = []
        with contextlib.closing(sqlite3.connect(self.path)) as db:
            self.head, prev, tail_seed = db.execute(
                "SELECT checkpoint, prev, seed FROM head").fetchone()
            for first, count, before, seed, frontier, checkpoint, size, body in db.execute(
                    "SELECT * FROM blocks ORDER BY first"):
                records = decode(zstandard.decompress(body, size), first, count, seed)
                self.blocks.append(Block(records, before, frontier, checkpoint))
            tail = [record for first, count, body in db.execute("SELECT * FROM tail")
                    for record in decode(body, first, count, tail_seed)]
        self.has_tail = bool(tail)
        if tail:
            self.blocks.append(Block(tail, prev, checkpoint=self.head))
        self.origin = self.head.decode().split("\n")[0]

    @property
    def records(self):
        return [record for block in self.blocks for record in block.records]

    def find(self, text):
        return next(record for record in self.records if text in record.payload)

    def seq(self, record):
        return next(seq for seq, other in enumerate(self.records) if other is record)

    def block_of(self, record):
        return next(b for b in self.blocks if any(other is record for other in b.records))

    def hashes(self):
        hashes = [bytes(32)]
        for seq, record in enumerate(self.records):
            hashes.append(record.hash(seq, hashes[-1]))
        return hashes[1:]

    def append(self, record):
        """Add a record in a block of its own, and give its seq."""
        self.blocks.append(Block([record], self.hashes()[-1], checkpoint=self.head))
        return len(self.records) - 1

    def append_order(self, kind, fields, authority):
        hashes = self.hashes()
        message = (f"tracewax-order 1\ngenesis {b64(hashes[0])}\nkind {kind}\nseq {len(hashes)}\n"
                   f"prev {b64(hashes[-1])}\n{fields}").encode()
        payload = f"{fields}signature {b64(authority.private.sign(message))}\n"
        return self.append(Record(kind, payload=payload.encode(), time=self.records[-1].time))

    def rekey(self):
        """Put keys of our own in the genesis record, and give those that sign checkpoints."""
        keys = [Key(self.origin + role) for role in ("", "/epoch", "/authority")]
        self.records[0].payload = (f"format 1\nidentity {keys[0].vkey}\nepoch {keys[1].vkey}\n"
                                   f"authority {keys[2].vkey}\n").encode()
        return keys[:2]

    def _checkpoint(self, old, leaves, keys):
        text = f"{self.origin}\n{len(leaves)}\n{b64(root(leaves))}\n"
        if old.startswith(text.encode()):
            return old
        signatures = "".join(key.line(text) for key in keys).encode()
        return text.encode() + b"\n" + (signatures or old.split(b"\n\n")[1])

    def _rehash(self, db, keys):
        hashes, first = self.hashes(), 0
        spans, edges = set(), {0}
        for block in self.blocks:
            end = first + len(block.records)
            block.prev = hashes[first - 1] if first else bytes(32)
            block.frontier = b"".join(root(hashes[at:at + (1 << level)])
                                      for at, level in subtrees(0, first))
            block.checkpoint = self._checkpoint(block.checkpoint, hashes[:end], keys)
            spans.update(subtrees(first, end))
            edges.add(end)
            first = end
        spans.update((edge >> level << level, level) for edge in edges for level in range(1, 40)
                     if edge % (1 << level) and (edge >> level) + 1 << level <= first)
        db.execute("DELETE FROM nodes")
        db.executemany("INSERT INTO nodes VALUES (?, ?, ?)",
                       [(at, level, root(hashes[at:at + (1 << level)])) for at, level in spans])
        self.head = self.blocks[-1].checkpoint

    def save(self, rehash=False, keys=(), drop_index=False):
        """Rewrites every block with explicit salts. Only checkpoints that change are signed."""
        self.blocks = [block for block in self.blocks if block.records]
        with contextlib.closing(sqlite3.connect(self.path)) as db, db:
            if rehash or keys or self.has_tail:
                if not (rehash or keys):
                    raise ValueError("seal the tail first, or rehash")
                self._rehash(db, keys)
            db.execute("DELETE FROM blocks")
            db.execute("DELETE FROM tail")
            first = 0
            for block in self.blocks:
                body = encode(block.records, seeded=False)
                db.execute("INSERT INTO blocks VALUES (?, ?, ?, NULL, ?, ?, ?, ?)",
                           (first, len(block.records), block.prev, block.frontier,
                            block.checkpoint, len(body), zstandard.compress(body)))
                first += len(block.records)
            db.execute("UPDATE head SET checkpoint = ?, prev = NULL, seed = NULL", (self.head,))
            if drop_index or self.has_tail:
                db.execute("UPDATE derivation SET version = 0")
        self.has_tail = False
