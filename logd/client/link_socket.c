#include <errno.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#include "logd/client/link.h"
#include "logd/client/wire.h"

#define READ_SIZE (16 * KIB)

void link_socket_close(struct link *link)
{
	if (link->fd >= 0)
		close(link->fd);
	link->fd = -1;
}

static bool open_socket(struct link *link)
{
	const struct timeval patience = {.tv_sec = link->timeout_ms / 1000,
					 .tv_usec = (suseconds_t)(link->timeout_ms % 1000) * 1000};

	link->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	return link->fd >= 0 &&
	       setsockopt(link->fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) == 0 &&
	       setsockopt(link->fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)) == 0 &&
	       wire_attach(link->fd, link->socket, false);
}

static bool send_all(int fd, struct slice bytes)
{
	while (bytes.len) {
		ssize_t sent = send(fd, bytes.ptr, bytes.len, MSG_NOSIGNAL);

		if (sent < 0 && errno != EINTR)
			return false;
		bytes = slice_from(bytes, (size_t)MAX(sent, 0));
	}
	return true;
}

static bool receive_line(int fd, struct buf *line)
{
	line->len = 0;
	while (!slice_ends(buf_slice(line), SLICE("\n"))) {
		ssize_t got = line->len < LINK_ANSWER_MAX
				      ? recv(fd, buf_reserve(line, READ_SIZE), READ_SIZE, 0)
				      : 0;

		if (!got)
			errno = ECONNRESET;
		if (got <= 0 && errno != EINTR)
			return false;
		line->len += (size_t)MAX(got, 0);
	}
	return true;
}

static bool exchange(struct link *link, struct slice request)
{
	return (link->fd >= 0 || open_socket(link)) && send_all(link->fd, request) &&
	       receive_line(link->fd, &link->answer);
}

bool link_socket_exchange(struct link *link, const struct parcel *parcel, struct err *err)
{
	struct buf request = {0};
	bool reused = link->fd >= 0;

	parcel_add_header(&request, parcel);
	buf_add(&request, parcel->body);
	bool ok = exchange(link, buf_slice(&request));

	/* The collector may have been restarted since we last spoke. */
	if (!ok && reused && errno != EAGAIN) {
		link_socket_close(link);
		ok = exchange(link, buf_slice(&request));
	}
	if (!ok && errno == EAGAIN)
		errno = ETIMEDOUT;
	if (!ok)
		err_fill_errno(err, "no collector answers at %s", link->socket);
	buf_free(&request);
	return ok;
}
