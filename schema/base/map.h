/* Bytes to numbers. Senders choose the keys, so the hash has a random key of its own. */
#pragma once

#include "schema/base/arena.h"

/* Start one as {0}. */
struct map {
	struct map_slot *slots;
	size_t len, cap;
	struct arena keys;
};

/* The value under `key`, or NULL. The address holds until the next map_put. */
uint64_t *map_find(const struct map *map, struct slice key);
/* The value under `key`, which is copied in with the value 0 if it is missing. */
__attribute__((returns_nonnull)) uint64_t *map_put(struct map *map, struct slice key);
void map_free(struct map *map);

/* The value under `key`, or 0. */
static inline uint64_t map_get(const struct map *map, struct slice key)
{
	const uint64_t *value = map_find(map, key);

	return value ? *value : 0;
}

/* Unpredictable from outside, and the same for as long as the process lives. */
uint64_t map_hash(struct slice bytes);

/* A number as a key. */
static inline struct slice map_key(const uint64_t *number)
{
	return slice_of(number, sizeof(*number));
}
