/* The provider's side of the model recorder. It follows no redirect, and checks certificates. */
#pragma once

#include "schema/base/buf.h"
#include "schema/base/err.h"

struct request {
	const char *method;
	const char *path; /* starts with a slash, and has the query */
	struct slice body;
	struct slice headers; /* lines of "name: value" */
	bool anthropic;
};

/* Start one as {0}. */
struct answer {
	unsigned status;    /* 0 until the headers have come */
	struct buf headers; /* lines of "name: value", with names in lower case */
	struct buf body;    /* so far */
	bool ended;
	struct buf cut; /* why it ended early; empty if it is whole */
};

/* Empty if there is none. `name` is in lower case. */
struct slice answer_header(const struct answer *answer, const char *name);
/* Make it an error of our own, in a form that the clients of both providers show. */
PRINTF_LIKE(4, 5)
void answer_refuse(struct answer *answer, unsigned status, const char *type, const char *format,
		   ...);
void answer_free(struct answer *answer);

struct upstream_plan {
	const char *openai, *anthropic; /* http or https URLs; a final /v1 is dropped */
	const char *ca_file;		/* NULL for the system's certificates */
	struct slice key;		/* sent in place of the agent's, unless it is empty */
};

struct upstream;

/* The plan's strings must outlive it. */
MUST_USE bool upstream_open(const struct upstream_plan *plan, struct upstream **ret,
			    struct err *err);
void upstream_close(struct upstream *upstream);

struct transfer;

/* Any thread may start one. The request and the answer must outlive it. */
struct transfer *transfer_start(struct upstream *upstream, const struct request *request,
				struct answer *answer);
/* Add to the answer whatever arrives within about `ms`. Returns as soon as something has. */
void transfer_pump(struct transfer *transfer, int ms);
/* Takes NULL. */
void transfer_end(struct transfer *transfer);
