/* Owned bytes that grow. Start one as {0}. */
#pragma once

#include <stdarg.h>

#include "schema/base/slice.h"

struct buf {
	uint8_t *ptr;
	size_t len, cap;
};

static inline struct slice buf_slice(const struct buf *buf)
{
	return slice_of(buf->ptr, buf->len);
}

/* Room for `n` more bytes and a NUL. The caller adds what it wrote to `len`. */
__attribute__((returns_nonnull)) uint8_t *buf_reserve(struct buf *buf, size_t n);
void buf_add(struct buf *buf, struct slice bytes);
void buf_add_byte(struct buf *buf, uint8_t byte);
void buf_add_str(struct buf *buf, const char *text);
PRINTF_LIKE(2, 3) void buf_printf(struct buf *buf, const char *format, ...);
PRINTF_LIKE(2, 0) void buf_vprintf(struct buf *buf, const char *format, va_list args);
/* Replace the contents. `bytes` must lie outside the buffer. */
void buf_set(struct buf *buf, struct slice bytes);
/* Remove the first `n` bytes. */
void buf_drop(struct buf *buf, size_t n);
/* The contents with a NUL after them, valid until the next change. */
const char *buf_str(struct buf *buf);
void buf_free(struct buf *buf);
/* Zero and free, for secrets. Reserve their room first: growing leaves copies behind. */
void buf_wipe(struct buf *buf);
