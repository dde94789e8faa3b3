/* SHA-256. The first byte of every input says what is being hashed. */
#pragma once

/* The plain context needs no allocation, which the newer interface makes for each digest. */
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>

#include "schema/base/slice.h"

#define HASH_SIZE ((size_t)32)

struct hash {
	uint8_t bytes[HASH_SIZE];
};

enum hash_domain {
	HASH_LEAF = 0, /* RFC 6962 */
	HASH_NODE = 1, /* RFC 6962 */
	HASH_COMMITMENT = 2,
	HASH_INNER = 3,
	HASH_SALT = 4,
};

struct hasher {
	SHA256_CTX state;
};

void hasher_start(struct hasher *hasher);
void hasher_add(struct hasher *hasher, struct slice bytes);
struct hash hasher_finish(struct hasher *hasher);

struct hash hash_of(struct slice bytes);
/* H(domain || first || second) */
struct hash hash_in(enum hash_domain domain, struct slice first, struct slice second);

static inline struct slice hash_slice(const struct hash *hash)
{
	return slice_of(hash->bytes, HASH_SIZE);
}

static inline bool hash_equal(struct hash a, struct hash b)
{
	return memcmp(a.bytes, b.bytes, HASH_SIZE) == 0;
}

struct hash_text {
	char text[HASH_SIZE * 2 + 1];
};

struct hash_text hash_hex(struct hash hash);
struct hash_text hash_base64(struct hash hash);
