/* What every file needs: fixed-width types, attributes and allocation that cannot fail. */
#pragma once

#include <inttypes.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define TRACEWAX_VERSION "2.0.0"

#define MUST_USE __attribute__((warn_unused_result))
#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
/* A list of strings that ends in NULL. */
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

/* Allocation ends the process when memory runs out, so cap every size from outside first. */
__attribute__((returns_nonnull)) void *mem_zeroed(size_t count, size_t size);
__attribute__((returns_nonnull)) void *mem_resize(void *old, size_t count, size_t size);
__attribute__((returns_nonnull)) PRINTF_LIKE(1, 2) char *mem_printf(const char *format, ...);

/* A growing array of `type`. Start it as {0} and free `items`. */
#define LIST(type) \
	struct { \
		type *items; \
		size_t len, cap; \
	}

/* Append a zeroed item and give its address, which holds until the next push. */
#define LIST_PUSH(list) \
	((list)->items = \
		 mem_push((list)->items, (list)->len, &(list)->cap, sizeof(*(list)->items)), \
	 &(list)->items[(list)->len++])

__attribute__((returns_nonnull)) void *mem_push(void *items, size_t len, size_t *cap, size_t size);

/* The item that starts with that uint64_t, or NULL. The list must be in their order. */
#define LIST_FIND(list, number) mem_find((list)->items, (list)->len, sizeof(*(list)->items), number)

void *mem_find(const void *items, size_t len, size_t size, uint64_t number);

/* Sums of numbers that senders choose stop at INT64_MAX, the most that SQLite stores. */
static inline uint64_t add_capped(uint64_t a, uint64_t b)
{
	return a > INT64_MAX || b > INT64_MAX - a ? INT64_MAX : a + b;
}

static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}
