#include "replay/verify/anchors.h"

#include <openssl/x509_vfy.h>

#include "logd/store/attestations.h"
#include "schema/base/file.h"
#include "schema/proof/tlog_proof.h"

static const char *keep(struct anchors *anchors, const char *start, const char *end)
{
	char *text = arena_alloc(&anchors->arena, strlen(start) + strlen(end) + 1);

	stpcpy(stpcpy(text, start), end);
	return text;
}

bool anchors_read_checkpoint(const char *path, struct buf *out, struct err *err)
{
	bool is_proof = file_starts(path, SLICE(TLOG_PROOF_START));
	struct buf text = {0};
	bool ok = file_read_text(path, is_proof ? PROOF_FILE_MAX : NOTE_SIZE_MAX, &text, err);
	struct slice line, rest = buf_slice(&text);

	/* A proof's checkpoint follows its first empty line. */
	while (is_proof && slice_cut(&rest, '\n', &line))
		is_proof = line.len > 0;
	buf_add(out, rest);
	buf_free(&text);
	return ok;
}

bool anchors_add_checkpoint(struct anchors *anchors, struct slice bytes, const char *from,
			    struct err *err)
{
	struct anchor anchor = {.bytes = arena_copy(&anchors->arena, bytes),
				.from = keep(anchors, from, "")};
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

	expected->from = keep(anchors, "the trust file ", path);
	buf_free(&text);
	return ok;
}

bool anchors_add_checkpoint_file(struct anchors *anchors, const char *path, struct err *err)
{
	const char *from = keep(anchors, "the checkpoint in ", path);
	struct buf text = {0};
	bool ok = anchors_read_checkpoint(path, &text, err) &&
		  (anchors_add_checkpoint(anchors, buf_slice(&text), from, err) ||
		   err_wrap(err, "%s", path));

	buf_free(&text);
	return ok;
}

bool anchors_set_policy(struct anchors *anchors, const char *path, const char *dir, struct err *err)
{
	const char *place = path ? path : keep(anchors, dir, "/" OWN_POLICY_FILE);

	if (!path && !file_exists(place))
		return true;
	if (!tlog_policy_load(place, &anchors->policy, err)) {
		tlog_policy_free(&anchors->policy);
		return false;
	}
	anchors->policy_path = place;
	anchors->policy_is_own = !path;
	return true;
}

void anchors_free(struct anchors *anchors)
{
	tlog_policy_free(&anchors->policy);
	buf_free(&anchors->unanswered);
	X509_STORE_free(anchors->stamp_roots);
	for (size_t i = 0; i < anchors->identities.len; i++)
		ranges_free(&anchors->identities.items[i].revocations.records);
	free(anchors->identities.items);
	free(anchors->checkpoints.items);
	arena_free(&anchors->arena);
	*anchors = (struct anchors){0};
}
