#include "schema/base/arena.h"

#include <stdalign.h>

#define CHUNK_MIN KIB
#define CHUNK_MAX (256 * KIB)

struct arena_chunk {
	struct arena_chunk *older;
	size_t size;
	alignas(max_align_t) uint8_t bytes[];
};

static uint8_t *take(struct arena *arena, size_t size, size_t align)
{
	size_t start = (arena->used + align - 1) & ~(align - 1);

	if (!arena->chunk || start + size > arena->chunk->size) {
		size_t usual = arena->chunk ? MIN(arena->chunk->size * 2, CHUNK_MAX) : CHUNK_MIN;
		size_t room = MAX(size, usual);
		struct arena_chunk *chunk = mem_resize(NULL, 1, sizeof(*chunk) + room);

		chunk->older = arena->chunk;
		chunk->size = room;
		arena->chunk = chunk;
		start = 0;
	}
	arena->used = start + size;
	return arena->chunk->bytes + start;
}

void *arena_alloc(struct arena *arena, size_t size)
{
	return memset(take(arena, size, alignof(max_align_t)), 0, size);
}

struct slice arena_copy(struct arena *arena, struct slice bytes)
{
	uint8_t *copy = take(arena, bytes.len + 1, 1);

	if (bytes.len)
		memcpy(copy, bytes.ptr, bytes.len);
	copy[bytes.len] = 0;
	return slice_of(copy, bytes.len);
}

struct slice arena_adopt(struct arena *arena, struct buf *buf)
{
	struct slice copy = arena_copy(arena, buf_slice(buf));

	buf_free(buf);
	return copy;
}

struct slice arena_printf(struct arena *arena, const char *format, ...)
{
	struct buf text = {0};
	va_list args;

	va_start(args, format);
	buf_vprintf(&text, format, args);
	va_end(args);
	return arena_adopt(arena, &text);
}

static void free_chunks(struct arena_chunk *chunk)
{
	while (chunk) {
		struct arena_chunk *older = chunk->older;

		free(chunk);
		chunk = older;
	}
}

void arena_reset(struct arena *arena)
{
	if (!arena->chunk || arena->chunk->size > CHUNK_MAX) {
		arena_free(arena);
		return;
	}
	free_chunks(arena->chunk->older);
	arena->chunk->older = NULL;
	arena->used = 0;
}

void arena_free(struct arena *arena)
{
	free_chunks(arena->chunk);
	*arena = (struct arena){0};
}
