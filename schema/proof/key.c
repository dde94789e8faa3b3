#include "schema/proof/key.h"

#include <assert.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>

#include "schema/base/encoding.h"
#include "schema/base/utf8.h"
#include "schema/proof/hash.h"

struct signer {
	struct vkey public;
	uint8_t secret[crypto_sign_SECRETKEYBYTES]; /* the seed, then the public key */
};

static bool is_unicode_space(uint32_t code)
{
	return code == ' ' || code == 0x85 || code == 0xa0 || code == 0x1680 ||
	       (code >= 0x2000 && code <= 0x200a) || code == 0x2028 || code == 0x2029 ||
	       code == 0x202f || code == 0x205f || code == 0x3000;
}

bool key_name_valid(struct slice name)
{
	if (!name.len || !utf8_valid(name))
		return false;
	while (name.len) {
		uint32_t code = 0;

		name = slice_from(name, utf8_decode(name, &code));
		if (code < ' ' || code == '+' || is_unicode_space(code))
			return false;
	}
	return true;
}

void vkey_retype(struct vkey *key, enum key_type type)
{
	const uint8_t between[] = {'\n', (uint8_t)type};
	struct hasher hasher;

	hasher_start(&hasher);
	hasher_add(&hasher, slice_str(key->name));
	hasher_add(&hasher, slice_of(between, sizeof(between)));
	hasher_add(&hasher, slice_of(key->key, KEY_SIZE));
	memcpy(key->id, hasher_finish(&hasher).bytes, KEY_ID_SIZE);
	key->type = type;
}

struct key_label vkey_label(const struct vkey *key)
{
	struct key_label label;

	snprintf(label.text, sizeof(label.text), "%s+%08" PRIx32, key->name,
		 (uint32_t)big_endian_get(key->id, KEY_ID_SIZE));
	return label;
}

/* Split NAME+ID+BASE64, whose last part holds a type and a key or seed. */
static bool split_key(struct slice text, struct slice *ret_name, struct slice *ret_label,
		      uint8_t bytes[static 1 + KEY_SIZE])
{
	struct slice rest = text;
	struct slice id;

	if (!slice_cut(&rest, '+', ret_name) || !slice_cut(&rest, '+', &id))
		return false;
	*ret_label = slice_head(text, ret_name->len + 1 + id.len);
	return key_name_valid(*ret_name) && ret_name->len <= KEY_NAME_MAX &&
	       base64_decode_exact(rest, bytes, 1 + KEY_SIZE) &&
	       (bytes[0] == KEY_SIGNS || bytes[0] == KEY_COSIGNS);
}

static void join_key(const struct vkey *key, const uint8_t *material, struct buf *out)
{
	uint8_t bytes[1 + KEY_SIZE] = {(uint8_t)key->type};

	memcpy(bytes + 1, material, KEY_SIZE);
	buf_printf(out, "%s+", vkey_label(key).text);
	base64_add(out, slice_of(bytes, sizeof(bytes)));
	sodium_memzero(bytes, sizeof(bytes));
}

bool vkey_parse(struct slice text, struct vkey *ret, struct err *err)
{
	uint8_t bytes[1 + KEY_SIZE];
	struct slice name;
	struct slice label;

	*ret = (struct vkey){0};
	if (!split_key(text, &name, &label, bytes))
		return err_set(err, ERR_INPUT, "not an Ed25519 verifier key (NAME+ID+BASE64)");
	memcpy(ret->name, name.ptr, name.len);
	memcpy(ret->key, bytes + 1, KEY_SIZE);
	vkey_retype(ret, bytes[0]);
	return slice_is(label, vkey_label(ret).text) ||
	       err_set(err, ERR_INPUT, "the verifier key's id does not match its name and key");
}

void vkey_format(const struct vkey *key, struct buf *out)
{
	join_key(key, key->key, out);
}

bool vkey_equal(const struct vkey *a, const struct vkey *b)
{
	return a->type == b->type && strcmp(a->name, b->name) == 0 &&
	       memcmp(a->key, b->key, KEY_SIZE) == 0;
}

bool vkey_verify(const struct vkey *key, struct slice message, struct slice signature)
{
	return key->name[0] && signature.len == SIGNATURE_SIZE &&
	       crypto_sign_verify_detached(signature.ptr, message.ptr, message.len, key->key) == 0;
}

struct signer *signer_from_seed(struct slice name, enum key_type type,
				const uint8_t seed[static KEY_SIZE])
{
	struct signer *signer = sodium_init() < 0 ? NULL : sodium_malloc(sizeof(*signer));

	if (!signer)
		abort();
	assert(name.len <= KEY_NAME_MAX);
	*signer = (struct signer){0};
	memcpy(signer->public.name, name.ptr, name.len);
	crypto_sign_seed_keypair(signer->public.key, signer->secret, seed);
	vkey_retype(&signer->public, type);
	sodium_mprotect_readonly(signer);
	return signer;
}

struct signer *signer_generate(struct slice name, enum key_type type)
{
	uint8_t seed[KEY_SIZE];

	randombytes_buf(seed, sizeof(seed));
	struct signer *signer = signer_from_seed(name, type, seed);

	sodium_memzero(seed, sizeof(seed));
	return signer;
}

bool signer_parse(struct slice text, struct signer **ret, struct err *err)
{
	uint8_t bytes[1 + KEY_SIZE];
	struct slice name;
	struct slice label = {0};

	*ret = NULL;
	if (slice_skip(&text, SLICE("PRIVATE+KEY+")) && split_key(text, &name, &label, bytes))
		*ret = signer_from_seed(name, bytes[0], bytes + 1);
	sodium_memzero(bytes, sizeof(bytes));
	if (*ret && slice_is(label, vkey_label(&(*ret)->public).text))
		return true;
	signer_free(*ret);
	*ret = NULL;
	return err_set(err, ERR_INPUT, "not a private key, or a damaged one");
}

void signer_format(const struct signer *signer, struct buf *out)
{
	buf_reserve(out, KEY_NAME_MAX + 256);
	buf_add_str(out, "PRIVATE+KEY+");
	join_key(&signer->public, signer->secret, out);
}

const struct vkey *signer_vkey(const struct signer *signer)
{
	return &signer->public;
}

void signer_sign(const struct signer *signer, struct slice message,
		 uint8_t out[static SIGNATURE_SIZE])
{
	crypto_sign_detached(out, NULL, message.ptr, message.len, signer->secret);
}

void signer_free(struct signer *signer)
{
	sodium_free(signer);
}
