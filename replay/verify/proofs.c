#include "replay/verify/proofs.h"

#include "replay/verify/attested.h"
#include "schema/base/file.h"

bool proofs_recognise(const char *path)
{
	return file_starts(path, SLICE(TLOG_PROOF_START)) ||
	       file_starts(path, SLICE(CONSISTENCY_FILE_START));
}

static bool check_payload(struct proof_facts *proof, struct report *report, struct err *err)
{
	struct slice payload = buf_slice(&proof->payload);

	if (!proof->file.is_inclusion || proof->disclosure == DISCLOSE_COMMITMENT)
		return err_set(err, ERR_USAGE,
			       "this proof has no salt, so no payload can be matched to it");
	/* A record is stored without the newline that ended its line. */
	if (!tlog_proof_matches(&proof->record, payload))
		payload.len -= slice_ends(payload, SLICE("\n"));
	if (tlog_proof_matches(&proof->record, payload)) {
		proof->record.payload = payload;
		proof->disclosure = DISCLOSE_PAYLOAD;
	} else {
		report_problem(
			report, "payload", 0, 0,
			"the given payload is not the record's: it is another file, or was changed");
	}
	return true;
}

static bool check_hashes(struct proof_facts *proof, struct err *why)
{
	const struct tlog_proof *file = &proof->file;

	if (!tlog_proof_parse(buf_slice(&proof->bytes), &proof->file, why) ||
	    !(file->is_inclusion ? tlog_proof_record(file, &proof->record, &proof->disclosure, why)
				 : checkpoint_parse(buf_slice(&file->extra), &proof->older, why)))
		return false;
	proof->newer = file->checkpoint;
	if (!file->is_inclusion)
		return (file->old_size == proof->older.size &&
			slice_equal(proof->older.origin, proof->newer.origin) &&
			consistency_holds(file, proof->older.root)) ||
		       err_set(why, ERR_DAMAGED, "the hashes do not join the two checkpoints");
	proof->older = proof->newer;
	return (proof->record.seq == file->index &&
		tlog_proof_includes(file, proof->record.hash)) ||
	       err_set(why, ERR_DAMAGED, "the record is not in the checkpoint's tree");
}

static void check_signer(struct proof_facts *proof, struct report *report, const struct vkey *key,
			 const char *from)
{
	if (key && checkpoint_is_from(&proof->older, key) &&
	    checkpoint_is_from(&proof->newer, key)) {
		proof->signer = *key;
		proof->signer_from = from;
	} else {
		report_problem(report, "signature", 0, 0,
			       "the checkpoint is not signed by the key in %s", from);
	}
}

static bool check_anchor(struct proof_facts *proof, struct report *report,
			 const struct anchor *anchor, struct err *err)
{
	const struct checkpoint *own =
		anchor->checkpoint.size == proof->older.size ? &proof->older : &proof->newer;

	if (own->size != anchor->checkpoint.size)
		return err_set(err, ERR_USAGE,
			       "the proof says nothing of %s, which has %" PRIu64
			       " records; ask for one made with --checkpoint FILE",
			       anchor->from, anchor->checkpoint.size);
	if (!slice_equal(own->note.text, anchor->checkpoint.note.text))
		report_problem(report, "rollback", 0, 0, "the proof is of another history than %s",
			       anchor->from);
	return true;
}

static void check_vouching(struct proof_facts *proof, struct report *report,
			   const struct anchors *anchors)
{
	for (size_t i = 0; i < anchors->identities.len; i++)
		check_signer(proof, report, &anchors->identities.items[i].trust.identity,
			     anchors->identities.items[i].from);
	if (anchors->policy.logs.len)
		check_signer(proof, report, tlog_policy_log_of(&anchors->policy, &proof->newer),
			     anchors->policy_path);
	attested_read_cosignatures(anchors, &proof->newer, report);
	report->records = proof->newer.size;
	attested_conclude(anchors, &proof->newer, report);
	for (size_t i = 0; i < anchors->identities.len; i++) {
		const struct revocations *known = &anchors->identities.items[i].revocations;

		report->holds_doubtful |=
			proof->file.is_inclusion && ranges_have(&known->records, proof->record.seq);
		/* A proof shows no change of key, so only an outside checkpoint tells it from the
		 * thief's. */
		if (known->last && !report->holds_doubtful && !anchors->checkpoints.len &&
		    !anchors_need_quorum(anchors))
			report->shortfall =
				"a key was revoked, and its thief could have made it; give --checkpoint FILE or --policy FILE";
	}
	if (!proof->signer_from)
		report->shortfall = "anyone could have made it; give --trust FILE";
}

bool proofs_check(const char *path, const struct anchors *anchors, const char *payload,
		  struct proof_facts *ret, struct report *report, struct err *err)
{
	struct err why;

	report->proof = ret;
	if ((payload && !file_read(payload, RECORD_PAYLOAD_MAX + 1, &ret->payload, err)) ||
	    !file_read(path, PROOF_FILE_MAX, &ret->bytes, err))
		return false;
	if (!check_hashes(ret, &why)) {
		struct slice extra = buf_slice(&ret->file.extra);

		if (ret->file.is_inclusion && extra.len && extra.ptr[0] > LOG_FORMAT)
			return err_set(err, ERR_INPUT,
				       "%s proves a record of format %d; upgrade tracewax", path,
				       extra.ptr[0]);
		report_problem(report, "content", 0, 0, "%s", why.text);
		return true;
	}
	check_vouching(ret, report, anchors);
	for (size_t i = 0; i < anchors->checkpoints.len; i++)
		if (!check_anchor(ret, report, &anchors->checkpoints.items[i], err))
			return false;
	return !payload || check_payload(ret, report, err);
}

void proofs_free(struct proof_facts *proof)
{
	buf_free(&proof->payload);
	buf_free(&proof->bytes);
	buf_free(&proof->file.extra);
}
