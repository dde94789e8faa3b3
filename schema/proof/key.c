#include "schema/proof/key.h"

#include <sodium.h>
#include <stdio.h>
#include <wchar.h>

#include "schema/base/encoding.h"
#include "schema/base/utf8.h"
#include "schema/proof/hash.h"

bool key_name_valid(struct slice name)
{
	/* A plus, and Unicode's spaces but for those from U+2000 to U+200A. */
	const wchar_t *refused = L"+ \x85\xa0\x1680\x2028\x2029\x202f\x205f\x3000";
	bool ok = name.len && utf8_valid(name);

	for (uint32_t code = 0; ok && name.len;) {
		name = slice_from(name, utf8_decode(name, &code));
		ok = code >= ' ' && (code < 0x2000 || code > 0x200a) &&
		     !wcschr(refused, (wchar_t)code);
	}
	return ok;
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

bool key_split(struct slice text, struct slice *ret_name, struct slice *ret_label,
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

bool vkey_parse(struct slice text, struct vkey *ret, struct err *err)
{
	uint8_t bytes[1 + KEY_SIZE];
	struct slice name, label;

	*ret = (struct vkey){0};
	if (!key_split(text, &name, &label, bytes))
		return err_set(err, ERR_INPUT, "not an Ed25519 verifier key (NAME+ID+BASE64)");
	memcpy(ret->name, name.ptr, name.len);
	memcpy(ret->key, bytes + 1, KEY_SIZE);
	vkey_retype(ret, bytes[0]);
	return slice_is(label, vkey_label(ret).text) ||
	       err_set(err, ERR_INPUT, "the verifier key's id does not match its name and key");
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
