/*
 * Loads a collector on this machine with the lines of a file, and prints one line of JSON:
 * {"events":N,"seconds":S,"per_second":R,"median_us":M,"p99_us":P}, with times for each request.
 *
 *   load FILE (PORT | SOCKET) CONNECTIONS BATCH [EVENTS]    over HTTP, with $TRACEWAX_TOKEN
 *   load FILE --sqlite NEW.db EVENTS                        the yardstick: a commit for each line
 *
 * Each connection waits for its acknowledgement before it sends again. Any refusal ends the run.
 */
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <sqlite3.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "logd/client/wire.h"
#include "schema/base/file.h"
#include "schema/base/timestamp.h"

struct load {
	struct slice rest;
	uint64_t port, batch, events, events_max;
	struct buf request;
	LIST(int64_t) waits;
};

struct connection {
	int fd;
	int64_t sent;
	struct buf answer;
};

static void need(bool ok, const char *what)
{
	if (ok)
		return;
	fprintf(stderr, "load: %s\n", what);
	exit(2);
}

static uint64_t number(const char *text)
{
	uint64_t value = 0;

	need(slice_to_u64(slice_str(text), &value) && value, "expected a number above 0");
	return value;
}

static struct slice take_batch(struct load *load)
{
	struct slice all = load->rest;
	struct slice line;

	for (uint64_t i = 0; i < load->batch && load->events < load->events_max &&
			     slice_split(&load->rest, '\n', &line);
	     i++)
		load->events++;
	return slice_head(all, all.len - load->rest.len);
}

static int connect_to(const struct load *load, const char *path)
{
	const struct sockaddr_in address = {.sin_family = AF_INET,
					    .sin_port = htons((uint16_t)load->port),
					    .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
	int fd = socket(load->port ? AF_INET : AF_UNIX, SOCK_STREAM, 0);

	need(fd >= 0 && (load->port ? connect(fd, (const struct sockaddr *)&address,
					      sizeof(address)) == 0
				    : wire_attach(fd, path, false)),
	     "cannot connect");
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
	return fd;
}

static bool send_next(struct load *load, struct connection *connection)
{
	struct slice body = take_batch(load);
	struct buf *request = &load->request;

	if (!body.len)
		return false;
	request->len = connection->answer.len = 0;
	if (load->port)
		buf_printf(
			request,
			"POST /v1/events HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %.*s\r\nContent-Length: %zu\r\n\r\n",
			SLICE_FMT(slice_str(getenv("TRACEWAX_TOKEN"))), body.len);
	else
		buf_printf(request, WIRE_HEADER_MARK "{\"bytes\":%zu}\n", body.len);
	buf_add(request, body);
	connection->sent = time_monotonic();
	need(file_write_all(connection->fd, buf_slice(request)), "cannot send");
	return true;
}

/* True once the whole answer is there. */
static bool receive(struct load *load, struct connection *connection)
{
	struct buf *answer = &connection->answer;
	ssize_t got = read(connection->fd, buf_reserve(answer, KIB), KIB);

	need(got > 0, "the collector closed the connection");
	answer->len += (size_t)got;
	if (!slice_ends(buf_slice(answer), SLICE("}\n")))
		return false;
	need(strstr(buf_str(answer), "{\"accepted\":") != NULL, buf_str(answer));
	*LIST_PUSH(&load->waits) = time_monotonic() - connection->sent;
	return true;
}

static void load_collector(struct load *load, const char *place, size_t count)
{
	struct connection *connections = mem_zeroed(count, sizeof(*connections));
	int epoll = epoll_create1(0);
	size_t active = 0;

	if (!slice_to_u64(slice_str(place), &load->port))
		load->port = 0;
	for (size_t i = 0; i < count; i++) {
		connections[i].fd = connect_to(load, place);
		epoll_ctl(epoll, EPOLL_CTL_ADD, connections[i].fd,
			  &(struct epoll_event){.events = EPOLLIN, .data.ptr = &connections[i]});
		active += send_next(load, &connections[i]);
	}
	while (active) {
		struct epoll_event events[64];
		int ready = epoll_wait(epoll, events, COUNT_OF(events), 60000);

		need(ready > 0, "the collector does not answer");
		for (int i = 0; i < ready; i++)
			if (receive(load, events[i].data.ptr) &&
			    !send_next(load, events[i].data.ptr))
				active--;
	}
	for (size_t i = 0; i < count; i++)
		buf_free(&connections[i].answer);
	free(connections);
}

static void load_sqlite(struct load *load, const char *path)
{
	sqlite3_stmt *insert = NULL;
	sqlite3 *db = NULL;

	need(sqlite3_open(path, &db) == SQLITE_OK &&
		     sqlite3_exec(
			     db,
			     "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE events (line BLOB)",
			     NULL, NULL, NULL) == SQLITE_OK &&
		     sqlite3_prepare_v2(db, "INSERT INTO events VALUES (?)", -1, &insert, NULL) ==
			     SQLITE_OK,
	     "cannot make the database");
	for (struct slice line; (line = take_batch(load)).len;) {
		int64_t start = time_monotonic();

		sqlite3_bind_blob64(insert, 1, line.ptr, line.len, SQLITE_STATIC);
		need(sqlite3_step(insert) == SQLITE_DONE, "cannot insert");
		sqlite3_reset(insert);
		*LIST_PUSH(&load->waits) = time_monotonic() - start;
	}
	sqlite3_finalize(insert);
	sqlite3_close(db);
}

static int by_value(const void *a, const void *b)
{
	return (*(const int64_t *)a > *(const int64_t *)b) -
	       (*(const int64_t *)a < *(const int64_t *)b);
}

int main(int argc, char **argv)
{
	struct buf file = {0};
	struct err err;

	need(argc == 5 || argc == 6,
	     "usage: load FILE (PORT | SOCKET) CONNECTIONS BATCH [EVENTS], or load FILE --sqlite NEW.db EVENTS");
	need(file_read(argv[1], SIZE_MAX / 2, &file, &err), err.text);
	bool yardstick = strcmp(argv[2], "--sqlite") == 0;
	struct load load = {.rest = buf_slice(&file),
			    .batch = yardstick ? 1 : number(argv[4]),
			    .events_max =
				    yardstick || argc == 6 ? number(argv[argc - 1]) : UINT64_MAX};
	int64_t start = time_monotonic();

	if (yardstick)
		load_sqlite(&load, argv[3]);
	else
		load_collector(&load, argv[2], number(argv[3]));
	double seconds = (double)(time_monotonic() - start) / (double)TIME_SECOND;

	need(load.waits.len > 0, "the file is empty");
	qsort(load.waits.items, load.waits.len, sizeof(int64_t), by_value);
	printf("{\"events\":%" PRIu64 ",\"seconds\":%.3f,\"per_second\":%.0f,\"median_us\":%" PRId64
	       ",\"p99_us\":%" PRId64 "}\n",
	       load.events, seconds, (double)load.events / seconds,
	       load.waits.items[load.waits.len / 2] / 1000,
	       load.waits.items[load.waits.len * 99 / 100] / 1000);
	free(load.waits.items);
	buf_free(&load.request);
	buf_free(&file);
	return 0;
}
