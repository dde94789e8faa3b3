/*
 * Sends events to a tracewax collector. Link with -ltracewax -lcurl.
 *
 * A client belongs to one thread at a time. Each request gets a random key, so that one which is
 * sent again, at once or from the spool, counts once. Running out of memory ends the process.
 */
#ifndef TRACEWAX_H
#define TRACEWAX_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

struct tracewax;

/*
 * Leave out what you do not need. Of `socket`, `url`, $TRACEWAX_SOCKET and $TRACEWAX_URL the first
 * that is set counts. With none it is http://127.0.0.1:4318 if there is a token, and otherwise the
 * socket in the log's folder.
 */
struct tracewax_options {
	const char *socket;
	const char *url;     /* such as https://collector.example:4318 */
	const char *token;   /* for a URL; default $TRACEWAX_TOKEN */
	const char *ca_file; /* default $TRACEWAX_CA, then the system's authorities */
	const char *log;     /* default $TRACEWAX_LOG, then $XDG_DATA_HOME/tracewax */
	const char *spool;   /* default $TRACEWAX_SPOOL, then $XDG_STATE_HOME/tracewax/spool */
	unsigned timeout_ms; /* for the collector to answer; default 10000 */
};

struct tracewax_request {
	const void *body; /* events, one a line, or whatever `format` holds */
	size_t size;
	const char *format;  /* one that `tracewax import` reads; default "events" */
	const char *session; /* for records that name none */
	bool fail_closed;    /* never spool: it is recorded now, or the call fails */
	bool receipts;	     /* ask for proofs, in the answer; implies fail_closed */
};

enum tracewax_outcome {
	TRACEWAX_RECORDED, /* acknowledged: durable and signed, or with a forwarder, replicated */
	TRACEWAX_SPOOLED,  /* on the local disk, for a later send or flush to deliver */
	TRACEWAX_REFUSED,  /* sending it again would not help; unless fail_closed, a copy is kept */
	TRACEWAX_FAILED,   /* neither acknowledged nor spooled */
};

/* Copies the options, which may be NULL. Connects only when there is something to send. */
struct tracewax *tracewax_open(const struct tracewax_options *options);
void tracewax_close(struct tracewax *client);

/* Delivers what is spooled first, which keeps the order. */
enum tracewax_outcome tracewax_send(struct tracewax *client,
				    const struct tracewax_request *request);
/* Deliver what is spooled. TRACEWAX_RECORDED once all of it is, and also if there was none. */
enum tracewax_outcome tracewax_flush(struct tracewax *client);

/* These two hold until the next call. After a send that was recorded: the collector's JSON. */
const char *tracewax_answer(struct tracewax *client);
/* Why the outcome was another, or a warning about the spool, or "". Escape it for a terminal. */
const char *tracewax_message(struct tracewax *client);

#ifdef __cplusplus
}
#endif

#endif
