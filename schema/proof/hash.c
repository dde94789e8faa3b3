#include "schema/proof/hash.h"

#include <sodium.h>

void hasher_start(struct hasher *hasher)
{
	SHA256_Init(&hasher->state);
}

void hasher_add(struct hasher *hasher, struct slice bytes)
{
	SHA256_Update(&hasher->state, bytes.ptr, bytes.len);
}

struct hash hasher_finish(struct hasher *hasher)
{
	struct hash hash;

	SHA256_Final(hash.bytes, &hasher->state);
	return hash;
}

struct hash hash_of(struct slice bytes)
{
	struct hasher hasher;

	hasher_start(&hasher);
	hasher_add(&hasher, bytes);
	return hasher_finish(&hasher);
}

struct hash hash_in(enum hash_domain domain, struct slice first, struct slice second)
{
	/* Most inputs are this short, and a call costs as much as hashing them does. */
	uint8_t start[128] = {(uint8_t)domain};
	const struct slice parts[] = {first, second};
	struct hasher hasher;
	size_t len = 1;
	size_t copied = 0;

	for (; copied < COUNT_OF(parts) && parts[copied].len <= sizeof(start) - len; copied++) {
		if (parts[copied].len)
			memcpy(start + len, parts[copied].ptr, parts[copied].len);
		len += parts[copied].len;
	}
	hasher_start(&hasher);
	hasher_add(&hasher, slice_of(start, len));
	for (; copied < COUNT_OF(parts); copied++)
		hasher_add(&hasher, parts[copied]);
	return hasher_finish(&hasher);
}

struct hash_text hash_hex(struct hash hash)
{
	struct hash_text out;

	sodium_bin2hex(out.text, sizeof(out.text), hash.bytes, HASH_SIZE);
	return out;
}

struct hash_text hash_base64(struct hash hash)
{
	struct hash_text out;

	sodium_bin2base64(out.text, sizeof(out.text), hash.bytes, HASH_SIZE,
			  sodium_base64_VARIANT_ORIGINAL);
	return out;
}
