/* Putting text that was built up or formatted into an arena. */
#include "schema/base/arena.h"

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
