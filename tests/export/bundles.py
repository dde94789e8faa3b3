"""Takes a bundle apart, and puts it together again as convincingly as one can."""
import dataclasses
import re
import struct

from forge import Record, b64, root, sha, subtrees

MAGIC = b"tracewax-bundle 1\n"
HEADER = ">QBBH6Q32s"
HEADER_END = struct.calcsize(HEADER)


@dataclasses.dataclass(frozen=True)
class Item:
    tag: str
    body: bytes

    def __bytes__(self):
        return self.tag.encode() + struct.pack(">I", len(self.body)) + self.body

    @property
    def shown(self):
        return self.tag in "RWX"

    @property
    def session(self):
        return int.from_bytes(self.body[:8], "big")

    @property
    def kind(self):
        return self.body[8]

    @property
    def seq(self):
        return struct.unpack_from(HEADER, self.body)[4]

    @property
    def commitment(self):
        rest = self.body[HEADER_END:]
        return sha(b"\2", rest) if self.tag == "R" else rest

    @property
    def inner(self):
        return sha(b"\3", self.body[8:HEADER_END], self.commitment) if self.shown else self.body[8:]

    @property
    def hash(self):
        return sha(b"\0\1", self.body[:8], self.inner)

    def without_payload(self, tag):
        return Item(tag, self.body[:HEADER_END] + self.commitment)

    def as_other(self):
        return Item("O", self.body[:8] + self.inner)


def split(data):
    assert data.startswith(MAGIC)
    items, at = [], len(MAGIC)
    while at < len(data):
        end = at + 5 + int.from_bytes(data[at + 1:at + 5], "big")
        items.append(Item(chr(data[at]), data[at + 5:end]))
        at = end
    return items


def raw(items):
    return MAGIC + b"".join(map(bytes, items))


def join(items):
    """With the hash at the end made right."""
    items = [item for item in items if item.tag != "Z"]
    return raw(items + [Item("Z", sha(raw(items)))])


def manifest(items):
    return next(item.body for item in items if item.tag == "M").decode()


def gap(hashes, first, end):
    nodes = (root(hashes[at:at + (1 << level)]) for at, level in subtrees(first, end))
    return Item("G", struct.pack(">Q", end) + b"".join(nodes))


def hide(items, victim, hashes):
    """The victim inside a well-formed gap, joined with any gaps beside it."""
    out, position, start = [], 0, None
    for item in items:
        hidden = item is victim or item.tag == "G"
        if not hidden and start is not None:
            out.append(gap(hashes, start, position))
        start = (position if start is None else start) if hidden else None
        out += [] if hidden else [item]
        position = item.session if item.tag == "G" else position + (item.tag in "RWXO")
    return out


def restate(items, **changes):
    """The body, and a manifest that is true of it."""
    body = items[:[item.tag for item in items].index("M")]
    ours = [item for item in body if item.shown and item.session]
    kept = re.sub(r"(?m)^(session|records|range|digest|%s) .*\n" % "|".join(changes or "-"), "",
                  manifest(items))
    fields = {"records": len(ours), "digest": b64(sha(raw(body))), **changes}
    if ours:
        fields["range"] = f"{ours[0].session}-{ours[-1].seq}"
    text = kept + "".join(f"{name} {value}\n" for name, value in fields.items())
    for session in sorted({item.session for item in ours}):
        seqs = [item.seq for item in ours if item.session == session]
        text += f"session {session} {len(seqs)} {seqs[-1]}\n"
    return body + [Item("M", text.encode())]


def whole(record, seq, hashes):
    header = struct.pack(HEADER, record.session, record.kind, record.flags, record.format, seq,
                         record.time, record.sender, record.index, record.source, record.line,
                         hashes[seq - 1] if seq else bytes(32))
    return Item("R", header + record.salt + record.payload)


def sign(items, log, keys):
    """What a holder of the keys can do: log the manifest that `items` ends in, and sign it."""
    record = Record(13, time=log.records[-1].time, payload=items[-1].body)
    seq = log.append(record)
    log.save(keys=keys, drop_index=True)
    return items + [whole(record, seq, log.hashes()), Item("C", log.head)]
