#include "schema/proof/note.h"

#include "schema/base/encoding.h"
#include "schema/base/utf8.h"

/* Take one line; `signature` gets the key id and what follows it. */
static bool take_signature(struct slice *lines, struct slice *ret_name, struct buf *signature)
{
	struct slice line;

	signature->len = 0;
	return slice_cut(lines, '\n', &line) && slice_skip(&line, SLICE(NOTE_DASH)) &&
	       slice_cut(&line, ' ', ret_name) && key_name_valid(*ret_name) &&
	       base64_decode(line, signature) && signature->len > KEY_ID_SIZE;
}

static bool signatures_well_formed(struct slice lines)
{
	struct buf signature = {0};
	struct slice name;
	bool ok = lines.len > 0;

	for (size_t count = 1; ok && lines.len; count++)
		ok = count <= NOTE_SIGNATURES_MAX && take_signature(&lines, &name, &signature);
	buf_free(&signature);
	return ok;
}

bool note_parse(struct slice bytes, struct note *ret, struct err *err)
{
	size_t gap = 0;

	if (bytes.len > NOTE_SIZE_MAX || !utf8_valid(bytes))
		return err_set(err, ERR_INPUT, "not a signed note: too long, or not UTF-8");
	for (size_t i = 0; i < bytes.len; i++) {
		if (bytes.ptr[i] < ' ' && bytes.ptr[i] != '\n')
			return err_set(err, ERR_INPUT, "not a signed note: byte %zu is a control",
				       i + 1);
		if (i && bytes.ptr[i] == '\n' && bytes.ptr[i - 1] == '\n')
			gap = i;
	}
	*ret = (struct note){slice_head(bytes, gap), slice_from(bytes, gap + 1)};
	return (gap && signatures_well_formed(ret->signatures)) ||
	       err_set(err, ERR_INPUT, "not a signed note: it does not end in signature lines");
}

void note_add_message(struct buf *out, struct slice text, enum key_type type, uint64_t seconds)
{
	if (type == KEY_COSIGNS)
		buf_printf(out, "cosignature/v1\ntime %" PRIu64 "\n", seconds);
	buf_add(out, text);
}

enum note_verdict note_check(const struct note *note, const struct vkey *key, uint64_t *ret_seconds)
{
	enum note_verdict verdict = NOTE_UNSIGNED;
	struct slice name, lines = note->signatures;
	struct buf bytes = {0}, message = {0};

	while (verdict != NOTE_FORGED && take_signature(&lines, &name, &bytes)) {
		struct slice signature = buf_slice(&bytes);

		if (!slice_is(name, key->name) ||
		    !slice_skip(&signature, slice_of(key->id, KEY_ID_SIZE)))
			continue;
		uint64_t seconds =
			big_endian_take(&signature, key->type == KEY_COSIGNS ? NOTE_TIME_SIZE : 0);

		message.len = 0;
		note_add_message(&message, note->text, key->type, seconds);
		verdict = seconds <= INT64_MAX && vkey_verify(key, buf_slice(&message), signature)
				  ? NOTE_SIGNED
				  : NOTE_FORGED;
		if (ret_seconds)
			*ret_seconds = seconds;
	}
	buf_free(&bytes);
	buf_free(&message);
	return verdict;
}

bool checkpoint_parse(struct slice bytes, struct checkpoint *ret, struct err *err)
{
	struct slice size, root;

	*ret = (struct checkpoint){0};
	if (!note_parse(bytes, &ret->note, err))
		return false;
	struct slice lines = ret->note.text;

	if (!slice_cut(&lines, '\n', &ret->origin) || !ret->origin.len ||
	    !slice_cut(&lines, '\n', &size) || !slice_to_u64(size, &ret->size) ||
	    !slice_cut(&lines, '\n', &root) || !base64_decode_exact(root, &ret->root, HASH_SIZE) ||
	    slice_has(ret->note.text, "\n\n"))
		return err_set(err, ERR_INPUT, "not a checkpoint: expected origin, size and root");
	return true;
}

bool checkpoint_is_from(const struct checkpoint *checkpoint, const struct vkey *identity)
{
	return slice_is(checkpoint->origin, identity->name) &&
	       note_check(&checkpoint->note, identity, NULL) == NOTE_SIGNED;
}
