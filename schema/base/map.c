#include "schema/base/map.h"

#include <pthread.h>
#include <sodium.h>

struct map_slot {
	struct slice key; /* NULL in a free slot */
	uint64_t hash, value;
};

static uint8_t hash_key[crypto_shorthash_KEYBYTES];

static void draw_hash_key(void)
{
	randombytes_buf(hash_key, sizeof(hash_key));
}

uint64_t map_hash(struct slice bytes)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	uint64_t hash = 0;

	pthread_once(&once, draw_hash_key);
	crypto_shorthash((uint8_t *)&hash, bytes.len ? bytes.ptr : hash_key, bytes.len, hash_key);
	return hash;
}

static struct map_slot *probe(const struct map *map, struct slice key, uint64_t hash)
{
	for (size_t at = hash;; at++) {
		struct map_slot *slot = &map->slots[at & (map->cap - 1)];

		if (!slot->key.ptr || (slot->hash == hash && slice_equal(slot->key, key)))
			return slot;
	}
}

static void grow(struct map *map)
{
	struct map_slot *old = map->slots;
	size_t old_cap = map->cap;

	map->cap = MAX(old_cap * 2, 16);
	map->slots = mem_zeroed(map->cap, sizeof(*map->slots));
	for (size_t i = 0; i < old_cap; i++)
		if (old[i].key.ptr)
			*probe(map, old[i].key, old[i].hash) = old[i];
	free(old);
}

uint64_t *map_find(const struct map *map, struct slice key)
{
	struct map_slot *slot = map->len ? probe(map, key, map_hash(key)) : NULL;

	return slot && slot->key.ptr ? &slot->value : NULL;
}

uint64_t *map_put(struct map *map, struct slice key)
{
	uint64_t hash = map_hash(key);

	if (map->len * 3 >= map->cap * 2)
		grow(map);
	struct map_slot *slot = probe(map, key, hash);

	if (!slot->key.ptr) {
		*slot = (struct map_slot){arena_copy(&map->keys, key), hash, 0};
		map->len++;
	}
	return &slot->value;
}

void map_free(struct map *map)
{
	free(map->slots);
	arena_free(&map->keys);
	*map = (struct map){0};
}
