#include "schema/base/buf.h"

#include <stdio.h>

uint8_t *buf_reserve(struct buf *buf, size_t n)
{
	if (!buf->ptr || buf->cap - buf->len <= n) {
		buf->cap = MAX(buf->cap * 2, buf->len + n + 64);
		buf->ptr = mem_resize(buf->ptr, buf->cap, 1);
	}
	return buf->ptr + buf->len;
}

void buf_add(struct buf *buf, struct slice bytes)
{
	if (!bytes.len)
		return;
	memcpy(buf_reserve(buf, bytes.len), bytes.ptr, bytes.len);
	buf->len += bytes.len;
}

void buf_add_byte(struct buf *buf, uint8_t byte)
{
	*buf_reserve(buf, 1) = byte;
	buf->len++;
}

void buf_add_str(struct buf *buf, const char *text)
{
	buf_add(buf, slice_str(text));
}

void buf_vprintf(struct buf *buf, const char *format, va_list args)
{
	const size_t guess = 128;
	va_list again;

	va_copy(again, args);
	int printed = vsnprintf((char *)buf_reserve(buf, guess), guess, format, args);
	size_t len = (size_t)MAX(printed, 0);

	if (len >= guess)
		vsnprintf((char *)buf_reserve(buf, len), len + 1, format, again);
	va_end(again);
	buf->len += len;
}

void buf_printf(struct buf *buf, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	buf_vprintf(buf, format, args);
	va_end(args);
}

void buf_set(struct buf *buf, struct slice bytes)
{
	buf->len = 0;
	buf_add(buf, bytes);
}

const char *buf_str(struct buf *buf)
{
	*buf_reserve(buf, 0) = 0;
	return (const char *)buf->ptr;
}

void buf_free(struct buf *buf)
{
	free(buf->ptr);
	*buf = (struct buf){0};
}
