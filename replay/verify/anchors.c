#include "replay/verify/anchors.h"

#include <openssl/x509_vfy.h>

#include "logd/store/attestations.h"
#include "schema/base/file.h"
#include "schema/proof/tlog_proof.h"

bool anchors_read_checkpoint(const char *path, struct buf *out, struct err *err)
{
	bool is_proof = file_starts(path, SLICE(TLOG_PROOF_START));
	struct buf text = {0};
	bool ok = file_read_text(path, is_proof ? PROOF_FILE_MAX : NOTE_SIZE_MAX, &text, err);
	size_t gap = slice_find(buf_slice(&text), SLICE("\n\n"));

	/* A proof's checkpoint follows its first empty line. */
	buf_add(out,
		slice_from(buf_slice(&text), is_proof && gap != SLICE_NOT_FOUND ? gap + 2 : 0));
	buf_free(&text);
	return ok;
}

bool anchors_add_checkpoint(struct anchors *anchors, struct slice bytes, const char *from,
			    struct err *err)
{
	struct anchor anchor = {
		.bytes = arena_copy(&anchors->arena, bytes),
		.from = (const char *)arena_copy(&anchors->arena, slice_str(from)).ptr};
	bool ok = checkpoint_parse(anchor.bytes, &anchor.checkpoint, err);

	if (ok)
		*LIST_PUSH(&anchors->checkpoints) = anchor;
	return ok;
}

bool anchors_add_pin(struct anchors *anchors, const char *dir, struct err *err)
{
	struct pin pin = {0};
	bool ok = pin_load(dir, &pin, err) &&
		  (!pin.bytes.len ||
		   anchors_add_checkpoint(anchors, buf_slice(&pin.bytes), "the pin", err));

	anchors->pinned = ok && pin.found;
	if (anchors->pinned)
		*LIST_PUSH(&anchors->identities) =
			(struct expected_identity){.trust = pin.trust, .from = "the pin"};
	anchors->acknowledged = MAX(anchors->acknowledged, pin.acknowledged);
	pin_free(&pin);
	return ok;
}

bool anchors_add_trust_file(struct anchors *anchors, const char *path, struct err *err)
{
	struct expected_identity *expected = LIST_PUSH(&anchors->identities);
	struct buf text = {0};
	bool ok = file_read_text(path, NOTE_SIZE_MAX, &text, err) &&
		  ((trust_parse(buf_slice(&text), &expected->trust, err) &&
		    revocations_parse(buf_slice(&text), &expected->revocations, err)) ||
		   err_wrap(err, "%s", path));

	expected->from = (const char *)arena_printf(&anchors->arena, "the trust file %s", path).ptr;
	buf_free(&text);
	return ok;
}

bool anchors_add_checkpoint_file(struct anchors *anchors, const char *path, struct err *err)
{
	const char *from =
		(const char *)arena_printf(&anchors->arena, "the checkpoint in %s", path).ptr;
	struct buf text = {0};
	bool ok = anchors_read_checkpoint(path, &text, err) &&
		  (anchors_add_checkpoint(anchors, buf_slice(&text), from, err) ||
		   err_wrap(err, "%s", path));

	buf_free(&text);
	return ok;
}

bool anchors_set_policy(struct anchors *anchors, const char *path, const char *dir, struct err *err)
{
	char *place = path ? mem_printf("%s", path) : attestations_own_policy(dir);
	bool wanted = path || file_exists(place);

	if (wanted && tlog_policy_load(place, &anchors->policy, err)) {
		anchors->policy_path = place;
		anchors->policy_is_own = !path;
		return true;
	}
	tlog_policy_free(&anchors->policy);
	free(place);
	return !wanted;
}

void anchors_free(struct anchors *anchors)
{
	tlog_policy_free(&anchors->policy);
	free(anchors->policy_path);
	buf_free(&anchors->unanswered);
	X509_STORE_free(anchors->stamp_roots);
	for (size_t i = 0; i < anchors->identities.len; i++)
		ranges_free(&anchors->identities.items[i].revocations.records);
	free(anchors->identities.items);
	free(anchors->checkpoints.items);
	arena_free(&anchors->arena);
	*anchors = (struct anchors){0};
}
