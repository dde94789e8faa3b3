CREATE TABLE head (
	id INTEGER PRIMARY KEY CHECK (id = 1),
	checkpoint BLOB NOT NULL, -- signed, and covering every record
	prev BLOB, -- the hash of the record before the tail; NULL while the tail is empty
	seed BLOB -- of the tail's salts; NULL while the tail is empty
) STRICT;

CREATE TABLE tail (
	first INTEGER PRIMARY KEY, -- a row for each commit since the last block
	count INTEGER NOT NULL,
	body BLOB NOT NULL
) STRICT;

CREATE TABLE blocks (
	first INTEGER PRIMARY KEY,
	count INTEGER NOT NULL,
	prev BLOB NOT NULL, -- the hash of the record before the block
	seed BLOB, -- of its salts; NULL once the body holds them one by one
	frontier BLOB NOT NULL, -- the roots of the full subtrees before the block
	checkpoint BLOB NOT NULL, -- signed, and ending with the block
	size INTEGER NOT NULL, -- of the body when decompressed
	body BLOB NOT NULL -- one zstd frame
) STRICT;

CREATE TABLE nodes (
	first INTEGER NOT NULL, -- the full subtrees that no one block holds a larger one of
	level INTEGER NOT NULL,
	hash BLOB NOT NULL,
	PRIMARY KEY (first, level)
) STRICT, WITHOUT ROWID;

CREATE TABLE attestations (
	kind TEXT NOT NULL, -- what others have signed about a checkpoint
	size INTEGER NOT NULL,
	name BLOB NOT NULL,
	body BLOB NOT NULL,
	PRIMARY KEY (kind, size, name)
) STRICT, WITHOUT ROWID;
