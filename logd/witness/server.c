#include "logd/witness/server.h"

#include <microhttpd.h>
#include <netdb.h>
#include <stdlib.h>

#define CONNECTIONS_MAX 512U
#define CONNECTIONS_PER_ADDRESS 128U
#define IDLE_SECONDS 10U

static void route(struct cosigner *cosigner, const char *method, struct slice path,
		  struct slice body, struct cosigner_reply *reply)
{
	bool adding = slice_is(path, "/add-checkpoint");
	struct slice hash;

	if (strcmp(method, adding ? "POST" : "GET") != 0)
		cosigner_refuse(reply, 405, "POST /add-checkpoint, or GET /HASH/checkpoint");
	else if (body.len > COSIGNER_REQUEST_MAX)
		cosigner_refuse(reply, 413, "a request has %zu bytes at most",
				COSIGNER_REQUEST_MAX);
	else if (adding)
		cosigner_add(cosigner, body, reply);
	else if (slice_is(path, "/healthz"))
		cosigner_refuse(reply, 200, "ok");
	else if (slice_skip(&path, SLICE("/")) && slice_cut(&path, '/', &hash) &&
		 slice_is(path, "checkpoint"))
		cosigner_get(cosigner, hash, reply);
	else
		cosigner_refuse(reply, 404, "no such path");
}

static enum MHD_Result send_reply(struct MHD_Connection *connection, struct cosigner_reply *reply)
{
	struct MHD_Response *response = MHD_create_response_from_buffer(
		reply->body.len, reply->body.ptr, MHD_RESPMEM_MUST_COPY);

	if (!response)
		return MHD_NO;
	MHD_add_response_header(response, "Content-Type",
				reply->type ? reply->type : "text/plain; charset=utf-8");
	MHD_add_response_header(response, "Cache-Control", "no-store");
	MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
	enum MHD_Result result = MHD_queue_response(connection, reply->status, response);

	MHD_destroy_response(response);
	return result;
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
				  const char *path, const char *method, const char *version,
				  const char *data, size_t *size, void **state)
{
	struct witness_server *server = context;
	struct cosigner_reply reply = {0};
	struct buf *body = *state;

	(void)version;
	if (!body) {
		*state = mem_zeroed(1, sizeof(*body));
		return MHD_YES;
	}
	if (*size) {
		buf_add(body,
			slice_head(slice_of(data, *size), COSIGNER_REQUEST_MAX + 1 - body->len));
		*size = 0;
		return MHD_YES;
	}
	route(server->cosigner, method, slice_str(path), buf_slice(body), &reply);
	enum MHD_Result result = send_reply(connection, &reply);

	if (reply.alarming) {
		char *message =
			mem_printf("WARNING: %.*s", SLICE_FMT(slice_trim(buf_slice(&reply.body))));

		server->tell(message);
		free(message);
	}

	buf_free(&reply.body);
	return result;
}

static void on_end(void *context, struct MHD_Connection *connection, void **state,
		   enum MHD_RequestTerminationCode why)
{
	(void)context, (void)connection, (void)why;
	if (*state)
		buf_free(*state);
	free(*state);
}

static bool resolve(const char *address, struct addrinfo **ret, struct err *err)
{
	const struct addrinfo hints = {.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
	const char *colon = strrchr(address, ':');
	uint64_t port = 0;

	if (!colon || !slice_to_u64(slice_str(colon + 1), &port) || port > UINT16_MAX)
		return err_set(err, ERR_USAGE, "%s is not HOST:PORT", address);
	struct slice name = slice_of(address, (size_t)(colon - address));

	if (slice_ends(name, SLICE("]")) && slice_skip(&name, SLICE("[")))
		name.len--;
	char *host = mem_printf("%.*s", SLICE_FMT(name));
	int result = getaddrinfo(host, colon + 1, &hints, ret);

	free(host);
	return !result || err_set(err, ERR_USAGE, "%s: %s", address, gai_strerror(result));
}

static void announce(const struct witness_server *server, const char *address)
{
	const struct cosigner *cosigner = server->cosigner;
	struct buf text = {0};

	buf_printf(&text, "witnessing %zu log%s; at the log, run: tracewax witness add ",
		   cosigner->logs.len, plural(cosigner->logs.len));
	vkey_format(signer_vkey(cosigner->signer), &text);
	buf_printf(&text, " http://%.*s:%u", (int)(strrchr(address, ':') - address), address,
		   MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_BIND_PORT)->port);
	server->tell(buf_str(&text));
	buf_free(&text);
}

bool witness_server_start(struct witness_server *server, const char *address, struct err *err)
{
	struct addrinfo *place = NULL;

	address = address ? address : WITNESS_DEFAULT_LISTEN;
	if (!cosigner_lock(server->cosigner, err) || !resolve(address, &place, err))
		return false;
	server->daemon = MHD_start_daemon(
		MHD_USE_AUTO_INTERNAL_THREAD | (place->ai_family == AF_INET6 ? MHD_USE_IPv6 : 0), 0,
		NULL, NULL, on_request, server, MHD_OPTION_SOCK_ADDR, place->ai_addr,
		MHD_OPTION_NOTIFY_COMPLETED, on_end, NULL, MHD_OPTION_CONNECTION_LIMIT,
		CONNECTIONS_MAX, MHD_OPTION_PER_IP_CONNECTION_LIMIT, CONNECTIONS_PER_ADDRESS,
		MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, MHD_OPTION_END);
	bool ok = server->daemon || err_errno(err, "cannot listen on %s", address);

	if (ok)
		announce(server, address);
	freeaddrinfo(place);
	return ok;
}

void witness_server_stop(struct witness_server *server)
{
	if (server->daemon)
		MHD_stop_daemon(server->daemon);
}
