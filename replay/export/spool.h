/*
 * Output that has no name until it is whole, so that no failure or signal leaves half a file. The
 * first write error sticks, and the later calls report it.
 */
#pragma once

#include "schema/base/buf.h"
#include "schema/base/err.h"
#include "schema/proof/hash.h"

/* Start one as {0}. */
struct spool {
	struct buf out; /* append here, and call spool_drain now and then */
	const char *path;
	uint64_t size;
	bool open;
	int fd, error;
	struct hasher hasher;
};

/* On the file system where `path` will be. "-" stands for standard output. */
MUST_USE bool spool_open(struct spool *spool, const char *path, struct err *err);
/* Write `out` away if it has grown large. */
MUST_USE bool spool_drain(struct spool *spool, struct err *err);
/* Of everything so far. */
struct hash spool_digest(struct spool *spool);
/* Add all that `part` holds. */
MUST_USE bool spool_append(struct spool *spool, struct spool *part, struct err *err);
/* Make everything so far durable, so that a full disk shows before anything depends on it. */
MUST_USE bool spool_sync(struct spool *spool, struct err *err);
/* Put it in place of a file at its path, or send it to what is not a file. */
MUST_USE bool spool_publish(struct spool *spool, struct err *err);
void spool_close(struct spool *spool);
