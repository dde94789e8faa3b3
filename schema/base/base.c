#include "schema/base/base.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void *or_exit(void *memory)
{
	if (memory)
		return memory;
	fputs("tracewax: out of memory\n", stderr);
	_Exit(2);
}

void *mem_zeroed(size_t count, size_t size)
{
	return or_exit(calloc(MAX(count, 1), size));
}

void *mem_resize(void *old, size_t count, size_t size)
{
	return or_exit(reallocarray(old, MAX(count, 1), size));
}

char *mem_printf(const char *format, ...)
{
	va_list args;
	char *text = NULL;

	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		text = NULL;
	va_end(args);
	return or_exit(text);
}

void *mem_push(void *items, size_t len, size_t *cap, size_t size)
{
	if (len == *cap) {
		*cap = MAX(*cap * 2, 8);
		items = mem_resize(items, *cap, size);
	}
	memset((uint8_t *)items + len * size, 0, size);
	return items;
}

static int compare_numbers(const void *key, const void *item)
{
	const uint64_t *left = key, *right = item;

	return (*left > *right) - (*left < *right);
}

void *mem_find(const void *items, size_t len, size_t size, uint64_t number)
{
	return len ? bsearch(&number, items, len, size, compare_numbers) : NULL;
}
