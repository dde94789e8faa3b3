#include "logd/writer/locked_key.h"

#include <sodium.h>

#include "schema/base/encoding.h"
#include "schema/proof/fields.h"

#define MARK "tracewax-locked-key"
#define PASSES 3
#define MEMORY (256 * MIB)
#define HEAD_SIZE (crypto_pwhash_SALTBYTES + crypto_secretbox_NONCEBYTES)

bool locked_key_is(struct slice text)
{
	return slice_starts(text, SLICE(MARK " 1\n"));
}

static bool stretch(struct slice passphrase, const uint8_t *salt,
		    uint8_t key[static crypto_secretbox_KEYBYTES], struct err *err)
{
	if (!passphrase.len)
		return err_set(err, ERR_USAGE, "the passphrase is empty");
	return crypto_pwhash(key, crypto_secretbox_KEYBYTES, (const char *)passphrase.ptr,
			     passphrase.len, salt, PASSES, MEMORY,
			     crypto_pwhash_ALG_ARGON2ID13) == 0 ||
	       err_set(err, ERR_SYSTEM, "stretching the passphrase needs %zu MiB of memory",
		       MEMORY / MIB);
}

bool locked_key_seal(const struct signer *signer, struct slice passphrase, struct buf *out,
		     struct err *err)
{
	uint8_t key[crypto_secretbox_KEYBYTES];
	struct buf plain = {0};
	struct buf box = {0};

	signer_format(signer, &plain);
	size_t size = HEAD_SIZE + crypto_secretbox_MACBYTES + plain.len;
	uint8_t *bytes = buf_reserve(&box, size);

	randombytes_buf(bytes, HEAD_SIZE);
	bool ok = stretch(passphrase, bytes, key, err);

	if (ok) {
		crypto_secretbox_easy(bytes + HEAD_SIZE, plain.ptr, plain.len,
				      bytes + crypto_pwhash_SALTBYTES, key);
		fields_put_count(out, MARK, 1);
		fields_put_vkey(out, "key", signer_vkey(signer));
		buf_add_str(out, "box ");
		base64_add(out, slice_of(bytes, size));
		buf_add_byte(out, '\n');
	}
	sodium_memzero(key, sizeof(key));
	buf_wipe(&plain);
	buf_free(&box);
	return ok;
}

bool locked_key_open(struct slice text, struct slice passphrase, struct signer **ret,
		     struct err *err)
{
	const size_t overhead = HEAD_SIZE + crypto_secretbox_MACBYTES;
	uint8_t key[crypto_secretbox_KEYBYTES];
	struct arena arena = {0};
	struct buf plain = {0};
	struct buf box = {0};
	bool ok = ((base64_decode(fields_get(text, "box", &arena), &box) && box.len > overhead) ||
		   err_set(err, ERR_INPUT, "the locked key is damaged")) &&
		  stretch(passphrase, box.ptr, key, err) &&
		  (crypto_secretbox_open_easy(buf_reserve(&plain, box.len), box.ptr + HEAD_SIZE,
					      box.len - HEAD_SIZE,
					      box.ptr + crypto_pwhash_SALTBYTES, key) == 0 ||
		   err_set(err, ERR_INPUT, "the passphrase is wrong")) &&
		  signer_parse(slice_of(plain.ptr, box.len - overhead), ret, err);

	sodium_memzero(key, sizeof(key));
	buf_wipe(&plain);
	buf_free(&box);
	arena_free(&arena);
	return ok;
}
