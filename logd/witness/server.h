/* A cosigner's HTTP: POST /add-checkpoint, GET /HASH/checkpoint and GET /healthz. */
#pragma once

#include "logd/witness/cosigner.h"

/* Fill in the first two. */
struct witness_server {
	struct cosigner *cosigner;
	void (*tell)(const char *message); /* from any thread */

	struct MHD_Daemon *daemon;
};

#define WITNESS_DEFAULT_LISTEN "127.0.0.1:7380"

/*
 * Locks the cosigner's folder, and serves HOST:PORT, or the default for NULL, from one thread of
 * its own. Port 0 takes any. Tells where it listens, and its key.
 */
MUST_USE bool witness_server_start(struct witness_server *server, const char *address,
				   struct err *err);
void witness_server_stop(struct witness_server *server);
