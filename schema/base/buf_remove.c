/* Removing bytes from a buffer: its start, or all of a secret. */
#include "schema/base/buf.h"

void buf_wipe(struct buf *buf)
{
	if (buf->ptr)
		explicit_bzero(buf->ptr, buf->cap);
	buf_free(buf);
}

void buf_drop(struct buf *buf, size_t n)
{
	n = MIN(n, buf->len);
	if (n)
		memmove(buf->ptr, buf->ptr + n, buf->len - n);
	buf->len -= n;
}
