/* Many allocations with one lifetime. Start one as {0}. */
#pragma once

#include "schema/base/buf.h"

struct arena {
	struct arena_chunk *chunk;
	size_t used;
};

/* Zeroed and aligned for any type. */
__attribute__((returns_nonnull)) void *arena_alloc(struct arena *arena, size_t size);
/* A copy with a NUL after it. */
struct slice arena_copy(struct arena *arena, struct slice bytes);
/* Copy the buffer's contents, and free it. */
struct slice arena_adopt(struct arena *arena, struct buf *buf);
PRINTF_LIKE(2, 3) struct slice arena_printf(struct arena *arena, const char *format, ...);
/* Forget every allocation, and keep a little memory for the next ones. */
void arena_reset(struct arena *arena);
void arena_free(struct arena *arena);
