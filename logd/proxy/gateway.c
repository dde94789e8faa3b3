#include "logd/proxy/gateway.h"

#include <ctype.h>
#include <poll.h>
#include <sodium.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <strings.h>

#include "logd/ingest/unpack.h"
#include "logd/proxy/callers.h"
#include "logd/proxy/exchange.h"
#include "schema/base/timestamp.h"

/* Room for those that we have cut and that the library has yet to close. */
#define SPARE_CONNECTIONS 64
#define CONNECTION_MEMORY (64 * KIB)
#define IDLE_SECONDS 120U
#define ANSWER_SECONDS 3600U
#define TOKEN_HEADER "X-Tracewax-Token"
#define SESSION_HEADER "X-Tracewax-Session"
#define SESSION_PATH "/session/"
struct gateway {
	struct recorder *recorder;
	struct MHD_Daemon *daemon;
	struct callers callers;
	atomic_bool closing;
};

struct visit {
	struct gateway *gateway;
	struct exchange exchange;
	char *uri;
	struct buf body, headers;
	struct caller *caller; /* NULL until its headers have come */
	enum refusal refusal;  /* found while the body came in */
};

static bool is_listed(struct slice word, const char *const *words)
{
	for (; words && *words; words++)
		if (word.len == strlen(*words) && slice_find_folded(word, slice_str(*words)) == 0)
			return true;
	return false;
}

/* These are about one connection, or about a form of the body that does not get across. */
static bool is_hop_header(struct slice name)
{
	return is_listed(name, WORDS("connection", "keep-alive", "te", "trailer", "upgrade", "host",
				     "transfer-encoding", "content-length", "content-encoding",
				     "accept-encoding", "expect", "proxy-authorization",
				     "proxy-authenticate", "proxy-connection", TOKEN_HEADER,
				     SESSION_HEADER));
}

static int descriptor_of(struct MHD_Connection *connection)
{
	return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

static struct slice shown_key(struct MHD_Connection *connection)
{
	struct slice key = web_bearer_token(connection);

	if (!key.len)
		key = web_header(connection, "x-api-key");
	return key.len ? key : web_header(connection, "api-key");
}

static struct slice shown_token(struct MHD_Connection *connection)
{
	struct slice token = web_header(connection, TOKEN_HEADER);

	return token.len ? token : shown_key(connection);
}

/* The agent chooses what it shows, and must not get a sentence or a command masked that way. */
static bool has_key_shape(struct slice word)
{
	for (size_t i = 0; i < word.len; i++)
		if (!isalnum(word.ptr[i]) && !strchr("-._~+/=:|", word.ptr[i]))
			return false;
	return slice_find(word, SLICE("://")) == SLICE_NOT_FOUND;
}

/* Only what opens something is kept out of the log: a sender's token, and keys that are sent on. */
static void note_keys(struct exchange *exchange, struct MHD_Connection *connection, bool own_key)
{
	const struct slice shown[] = {web_bearer_token(connection),
				      web_header(connection, "x-api-key"),
				      web_header(connection, "api-key")};
	struct recorder *recorder = exchange->recorder;
	bool standing = !recorder->track.session.len;

	if (standing)
		exchange->keys.keys[COUNT_OF(shown)] =
			arena_copy(&exchange->arena, shown_token(connection));
	for (size_t i = 0; own_key && i < COUNT_OF(shown); i++)
		if (has_key_shape(shown[i]) && (standing || !recorder_know_key(recorder, shown[i])))
			exchange->keys.keys[i] = arena_copy(&exchange->arena, shown[i]);
}

struct header_walk {
	struct buf *out;
	bool own_key; /* the agent's key is for the provider, and not for us */
};

static enum MHD_Result pass_header(void *context, enum MHD_ValueKind kind, const char *name,
				   const char *value)
{
	struct header_walk *walk = context;
	bool is_key = is_listed(slice_str(name), WORDS("authorization", "x-api-key", "api-key"));

	(void)kind;
	if (value && *value && !is_hop_header(slice_str(name)) && (walk->own_key || !is_key) &&
	    !strpbrk(name, "\r\n \t") && !strpbrk(value, "\r\n"))
		buf_printf(walk->out, "%s: %s\n", name, value);
	return MHD_YES;
}

/* Sets the path that is left after "/session/NAME". */
static struct slice take_session(struct visit *visit, struct MHD_Connection *connection)
{
	struct exchange *exchange = &visit->exchange;
	struct slice named = web_header(connection, SESSION_HEADER);
	struct slice rest = slice_str(visit->uri);
	struct slice name;

	if (slice_skip(&rest, SLICE(SESSION_PATH)) && slice_cut(&rest, '/', &name)) {
		char *text = mem_printf("%.*s", SLICE_FMT(name));

		exchange->request.path = (const char *)rest.ptr - 1;
		if (!named.len)
			named = arena_copy(&exchange->arena,
					   slice_of(text, MHD_http_unescape(text)));
		free(text);
	}
	return named;
}

/* Refuses the request unless its token is in force. */
static bool find_sender(struct exchange *exchange, struct MHD_Connection *connection,
			struct sender *ret)
{
	struct err err;

	if (!scribe_find_sender(exchange->recorder->scribe, shown_token(connection),
				&exchange->arena, ret, &err))
		exchange_turn_away(exchange, REFUSAL_UNWRITABLE, 503, "the log cannot be read");
	else if (!ret->id)
		exchange_turn_away(exchange, REFUSAL_UNKNOWN_SENDER, 401,
				   "give a token from `tracewax sender add` as the API key");
	return !exchange->answer.ended;
}

/* Gives the id of the token's sender. */
static uint64_t identify(struct visit *visit, struct MHD_Connection *connection)
{
	struct exchange *exchange = &visit->exchange;
	struct slice session = take_session(visit, connection);
	struct sender sender;

	if (!find_sender(exchange, connection, &sender))
		return 0;
	exchange->track.sender =
		(struct sender){.name = arena_printf(&exchange->arena, RECORDER_PROXY_PREFIX "%.*s",
						     SLICE_FMT(sender.name)),
				.sandbox = sender.sandbox,
				.env = sender.env};
	exchange->track.session =
		session.len ? session
			    : arena_printf(&exchange->arena, "%.*s-%.10s", SLICE_FMT(sender.name),
					   time_rfc3339(time_now()).text);
	if (session.len > SESSION_NAME_MAX)
		exchange_turn_away(exchange, REFUSAL_MALFORMED, 400,
				   "a session's name has at most 1024 bytes");
	return sender.id;
}

/* Nothing in it can lead away from the upstream, or out of its path. */
static bool path_is_plain(const char *path)
{
	struct slice name = slice_of(path, strcspn(path, "?"));

	for (const char *at = path; *at; at++)
		if (*at <= ' ' || *at > '~' || *at == '\\' || *at == '#')
			return false;
	return path[0] == '/' && path[1] != '/' &&
	       slice_find(name, SLICE("..")) == SLICE_NOT_FOUND &&
	       slice_find_folded(name, SLICE("%2e")) == SLICE_NOT_FOUND;
}

/* A provider's key opens much besides models: stored files, fine-tuning, billing. */
static bool key_may_be_used(const struct recorder *recorder, const struct request *request)
{
	struct slice name = slice_of(request->path, strcspn(request->path, "?"));

	if (strcmp(request->method, "GET") == 0 && slice_is(name, "/v1/models"))
		return true;
	return is_listed(name, recorder->allowed) ||
	       (strcmp(request->method, "POST") == 0 &&
		is_listed(name, WORDS("/v1/chat/completions", "/v1/responses", "/v1/messages",
				      "/v1/messages/count_tokens", "/v1/embeddings")));
}

/* Leaves an answer if the request is turned away on its headers. */
static void admit(struct visit *visit, struct MHD_Connection *connection, const char *method)
{
	struct exchange *exchange = &visit->exchange;
	struct recorder *recorder = exchange->recorder;
	struct slice token = recorder->token;
	struct slice key = shown_key(connection);
	uint64_t sender = 0;
	bool standing = !recorder->track.session.len;
	struct header_walk walk = {&visit->headers,
				   !recorder->key.len &&
					   (!standing || web_header(connection, TOKEN_HEADER).len)};

	exchange->request = (struct request){.method = method, .path = visit->uri};
	exchange->agent_fd = descriptor_of(connection);
	if (visit->gateway->closing)
		exchange_turn_away(exchange, REFUSAL_STOPPING, 503, "the recorder is stopping");
	else if (standing)
		sender = identify(visit, connection);
	else if (token.len &&
		 (key.len != token.len || sodium_memcmp(key.ptr, token.ptr, token.len) != 0))
		exchange_turn_away(exchange, REFUSAL_UNKNOWN_SENDER, 401,
				   "use the key that is in OPENAI_API_KEY and ANTHROPIC_API_KEY");
	if (!exchange->answer.ended &&
	    !caller_begin(&visit->gateway->callers, visit->caller, sender))
		exchange_turn_away(exchange, REFUSAL_CONNECTIONS, 429,
				   "this sender has too many requests under way");
	if (exchange->answer.ended)
		return;
	note_keys(exchange, connection, walk.own_key);
	MHD_get_connection_values(connection, MHD_HEADER_KIND, pass_header, &walk);
	exchange->request.headers = buf_slice(&visit->headers);
	exchange->request.anthropic =
		web_header(connection, "anthropic-version").len ||
		slice_starts(slice_str(exchange->request.path), SLICE("/v1/messages"));
	if (!is_listed(slice_str(method), WORDS("POST", "GET", "HEAD", "DELETE", "PUT", "PATCH")))
		exchange_refuse(exchange, REFUSAL_UNSUPPORTED, 405, "this method is not forwarded");
	else if (!path_is_plain(exchange->request.path))
		exchange_refuse(exchange, REFUSAL_MALFORMED, 400,
				"give a plain path, such as /v1/messages");
	else if (recorder->key.len && !key_may_be_used(recorder, &exchange->request))
		exchange_refuse(exchange, REFUSAL_UNSUPPORTED, 403,
				"the provider's key is not used for this path; see --allow");
}

static void take_bytes(struct visit *visit, struct slice bytes)
{
	if (visit->refusal)
		return;
	if (bytes.len > RECORDING_BODY_MAX - visit->body.len)
		visit->refusal = REFUSAL_TOO_LARGE;
	else if (!caller_hold(&visit->gateway->callers, visit->caller, bytes.len))
		visit->refusal = REFUSAL_QUEUE_FULL;
	else
		buf_add(&visit->body, bytes);
}

static void unpack_body(struct visit *visit)
{
	struct buf packed = visit->body;
	struct slice rest = buf_slice(&packed);
	struct unpacker *unpacker = unpack_new(rest);
	struct slice piece = {.len = 1};
	struct err ignored;
	bool ok = unpacker != NULL;

	visit->body = (struct buf){0};
	while (ok && !visit->refusal && (piece.len || rest.len))
		if ((ok = unpack_next(unpacker, &rest, &piece, &ignored)))
			take_bytes(visit, piece);
	if (!visit->refusal && !(ok && unpack_finish(unpacker, &ignored)))
		visit->refusal = REFUSAL_UNSUPPORTED;
	if (unpacker)
		unpack_free(unpacker);
	buf_free(&packed);
}

static ssize_t read_answer(void *context, uint64_t sent, char *out, size_t room)
{
	struct exchange *exchange = context;

	exchange_wait(exchange, sent);
	struct slice bytes = slice_head(slice_from(buf_slice(&exchange->answer.body), sent), room);

	if (!bytes.len)
		return exchange->answer.cut.len ? MHD_CONTENT_READER_END_WITH_ERROR
						: MHD_CONTENT_READER_END_OF_STREAM;
	memcpy(out, bytes.ptr, bytes.len);
	return (ssize_t)bytes.len;
}

static enum MHD_Result respond(struct exchange *exchange, struct MHD_Connection *connection)
{
	const struct answer *answer = &exchange->answer;
	bool sized = answer->ended && !answer->cut.len;
	struct slice line;
	struct slice name;

	if (!answer->status)
		return MHD_NO;
	struct MHD_Response *response = MHD_create_response_from_callback(
		sized ? answer->body.len : MHD_SIZE_UNKNOWN, 32 * KIB, read_answer, exchange, NULL);

	if (!response)
		return MHD_NO;
	for (struct slice rest = buf_slice(&answer->headers); slice_split(&rest, '\n', &line);)
		/* An agent that followed a redirect would go round the recorder. */
		if (slice_cut(&line, ':', &name) && !is_hop_header(name) &&
		    !is_listed(name, WORDS("location", "alt-svc")))
			MHD_add_response_header(
				response, (const char *)arena_copy(&exchange->arena, name).ptr,
				(const char *)arena_copy(&exchange->arena, slice_trim(line)).ptr);
	enum MHD_Result result = MHD_queue_response(connection, answer->status, response);

	MHD_destroy_response(response);
	return result;
}

static void take_request(struct visit *visit, struct MHD_Connection *connection)
{
	struct exchange *exchange = &visit->exchange;
	struct slice encoding = web_header(connection, MHD_HTTP_HEADER_CONTENT_ENCODING);
	struct sender sender;

	/* A body can take as long as its sender likes, and the token may have been revoked since.
	 */
	if (!exchange->recorder->track.session.len && !find_sender(exchange, connection, &sender))
		return;
	if (!visit->refusal && encoding.len && !is_listed(encoding, WORDS("identity")))
		unpack_body(visit);
	exchange->request.body = buf_slice(&visit->body);
	MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, ANSWER_SECONDS);
	if (visit->refusal == REFUSAL_TOO_LARGE)
		exchange_refuse(exchange, visit->refusal, 413, "a request may have at most 64 MiB");
	else if (visit->refusal == REFUSAL_UNSUPPORTED)
		exchange_refuse(exchange, visit->refusal, 415,
				"the body is not whole gzip or Zstandard");
	else if (visit->refusal)
		exchange_refuse(exchange, visit->refusal, 503,
				"too many large requests are under way");
	else
		exchange_begin(exchange);
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *url,
				  const char *method, const char *version, const char *bytes,
				  size_t *len, void **state)
{
	struct visit *visit = *state;

	(void)context, (void)url, (void)version;
	if (!visit->caller) {
		visit->caller =
			MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)
				->socket_context;
		admit(visit, connection, method);
		return MHD_YES;
	}
	/* A refusal waits for the body too: closing on a client that is sending destroys it. */
	if (*len) {
		if (!visit->exchange.answer.ended)
			take_bytes(visit, slice_of(bytes, *len));
		*len = 0;
		return MHD_YES;
	}
	if (!visit->exchange.answer.ended)
		take_request(visit, connection);
	return respond(&visit->exchange, connection);
}

static void *on_uri(void *context, const char *uri, struct MHD_Connection *connection)
{
	struct gateway *gateway = context;
	struct visit *visit = mem_zeroed(1, sizeof(*visit));

	(void)connection;
	visit->gateway = gateway;
	visit->uri = mem_printf("%s", uri ? uri : "");
	visit->exchange.recorder = gateway->recorder;
	visit->exchange.track = gateway->recorder->track;
	return visit;
}

static void on_request_end(void *context, struct MHD_Connection *connection, void **state,
			   enum MHD_RequestTerminationCode how)
{
	struct gateway *gateway = context;
	struct visit *visit = *state;

	(void)how;
	if (!visit)
		return;
	MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, IDLE_SECONDS);
	exchange_end(&visit->exchange);
	if (visit->caller)
		caller_end(&gateway->callers, visit->caller);
	buf_free(&visit->body);
	buf_wipe(&visit->headers);
	free(visit->uri);
	free(visit);
	*state = NULL;
}

static void on_connection(void *context, struct MHD_Connection *connection, void **state,
			  enum MHD_ConnectionNotificationCode change)
{
	struct gateway *gateway = context;

	if (change == MHD_CONNECTION_NOTIFY_STARTED)
		*state = callers_add(&gateway->callers, descriptor_of(connection));
	else
		callers_remove(&gateway->callers, *state);
}

bool gateway_open(struct recorder *recorder, struct web_plan where, struct gateway **ret,
		  struct buf *url, struct err *err)
{
	struct gateway *gateway = mem_zeroed(1, sizeof(*gateway));
	const struct MHD_OptionItem options[] = {
		{MHD_OPTION_URI_LOG_CALLBACK, (intptr_t)on_uri, gateway},
		{MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)on_request_end, gateway},
		{MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)on_connection, gateway},
		{MHD_OPTION_CONNECTION_LIMIT, CALLERS_MAX + SPARE_CONNECTIONS, NULL},
		{MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, NULL},
		{MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_MEMORY, NULL},
		{MHD_OPTION_END, 0, NULL},
	};

	gateway->recorder = recorder;
	gateway->callers = (struct callers){
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.sender_requests =
			recorder->track.session.len ? CALLERS_MAX : recorder->sender_requests,
		.sender_bytes =
			recorder->track.session.len ? CALLERS_BYTES_MAX : CALLERS_BYTES_MAX / 4,
	};
	where.flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC;
	where.handler = on_request;
	where.options = options;
	*ret = web_start(&where, &gateway->daemon, url, err) ? gateway : NULL;
	if (!*ret)
		free(gateway);
	return *ret != NULL;
}

void gateway_close(struct gateway *gateway, int64_t patience)
{
	if (!gateway)
		return;
	gateway->closing = true;
	for (int64_t until = time_monotonic() + patience;
	     callers_busy(&gateway->callers) && time_monotonic() < until;)
		poll(NULL, 0, 10);
	MHD_stop_daemon(gateway->daemon);
	free(gateway->callers.list.items);
	free(gateway);
}
