/* Targets for what the verifier and the witness read. */
#include "logd/witness/cosigner.h"
#include "replay/verify/bundle.h"
#include "replay/verify/orders.h"
#include "schema/proof/block.h"
#include "schema/proof/fields.h"
#include "schema/proof/statement.h"
#include "schema/proof/tlog_policy.h"
#include "schema/proof/tlog_proof.h"
#include "schema/proof/trust.h"
#include "tests/fuzz/fuzz.h"

static bool decode(struct block *block, struct slice stored, uint8_t shape, struct span *ret_span)
{
	struct err err;

	*block = (struct block){.first = 5, .seeded = shape & 1};
	if (!block_decode(block, stored, shape >> 1, &err))
		return false;
	span_start(ret_span, block->first);
	block_hash(block, ret_span);
	return true;
}

/* The first byte is twice the count of records, plus 1 if their salts derive from a seed. */
void fuzz_block(struct slice input)
{
	struct block block = {0};
	struct block again = {0};
	struct buf stored = {0};
	struct span span;

	if (input.len && decode(&block, slice_from(input, 1), input.ptr[0], &span)) {
		block_encode(&block, 0, &stored);
		EXPECT(decode(&again, buf_slice(&stored), input.ptr[0], &span));
		EXPECT(hash_equal(block_find(&block, span.end - 1)->hash,
				  block_find(&again, span.end - 1)->hash));
	}
	block_free(&block);
	block_free(&again);
	buf_free(&stored);
}

static void read_keys(struct slice input)
{
	struct signer *signer = NULL;
	struct buf out = {0};
	struct trust trust;
	struct trust again;
	struct vkey key;
	struct err err;

	if (vkey_parse(input, &key, &err))
		EXPECT(key_name_valid(slice_str(key.name)));
	if (signer_parse(input, &signer, &err))
		signer_free(signer);
	if (trust_parse(input, &trust, &err)) {
		trust_format(&trust, &out);
		EXPECT(trust_parse(buf_slice(&out), &again, &err) && trust_equal(&trust, &again));
	}
	buf_free(&out);
}

static void read_proofs(struct slice input)
{
	struct tlog_proof consistency = {0};
	struct tlog_proof proof = {0};
	enum disclosure disclosure;
	struct record record = {0};
	struct buf out = {0};
	struct err err;

	if (tlog_proof_parse(input, &proof, &err)) {
		(void)!tlog_proof_record(&proof, &record, &disclosure, &err);
		(void)tlog_proof_includes(&proof, record.hash);
		(void)consistency_holds(&proof, proof.checkpoint.root);
		tlog_proof_format(&proof, &out);
	}
	if (consistency_parse(input, &consistency, &err))
		(void)consistency_holds(&consistency, consistency.checkpoint.root);
	buf_free(&proof.extra);
	buf_free(&out);
}

/* The witness knows a log by the origin that the request names, with a key that signed nothing. */
static void ask_witness(struct slice request, const struct checkpoint *checkpoint)
{
	struct vkey log = {.type = KEY_SIGNS};
	struct cosigner cosigner = {.logs = {&log, 1, 1}};
	struct cosigner_reply reply = {0};

	if (checkpoint->origin.len)
		memcpy(log.name, checkpoint->origin.ptr, MIN(checkpoint->origin.len, KEY_NAME_MAX));
	cosigner_add(&cosigner, request, &reply);
	EXPECT(reply.status >= 400 && reply.status <= 404);
	buf_free(&reply.body);
}

/* A NUL parts a witness policy from a checkpoint to be judged by it. */
void fuzz_notes(struct slice input)
{
	struct cosignings cosignings = {0};
	struct tlog_proof request = {0};
	struct tlog_policy policy = {0};
	struct checkpoint checkpoint;
	struct slice text = input;
	struct err err;

	read_keys(input);
	read_proofs(input);
	(void)!consistency_parse(input, &request, &err);
	ask_witness(input, &request.checkpoint);
	slice_cut(&input, 0, &text);
	bool has_policy = tlog_policy_parse(text, &policy, &err);

	if (has_policy)
		EXPECT(!tlog_policy_met(&policy, 0));
	if (checkpoint_parse(input, &checkpoint, &err) && has_policy) {
		(void)tlog_policy_log_of(&policy, &checkpoint);
		tlog_policy_read_cosignatures(&policy, &checkpoint, &cosignings);
		EXPECT(tlog_policy_witnessed(&policy, &cosignings).records <= checkpoint.size);
	}
	free(cosignings.items);
	tlog_policy_free(&policy);
}

/* The log's own records, as if they were signed: each a byte for its kind, fields, and a NUL. */
void fuzz_orders(struct slice input)
{
	struct record record = {.seq = 100, .time = TIME_DAY, .session = 7};
	struct terms terms = {0};
	struct arena arena = {0};
	struct genesis genesis;
	struct slice text;
	struct err err;

	for (; slice_split(&input, 0, &text); record.seq++) {
		record.kind = text.len ? text.ptr[0] : RECORD_GENESIS;
		record.payload = slice_from(text, 1);
		(void)terms_read(&terms, &record);
		(void)!genesis_parse(&(struct record){.payload = record.payload}, &genesis, &err);
	}
	record.kind = RECORD_EVENT;
	(void)terms_removal_of(&terms, 5);
	bool held = terms_hold_on(&terms, record.session, record.seq);

	EXPECT(!terms_let_expire(&terms, record.seq, &record, SLICE("dev"), INT64_MAX) || !held);
	terms_free(&terms);
	arena_free(&arena);
}

void show_report(const struct report *report)
{
	struct anchors anchors = {0};
	struct buf out = {0};

	buf_add_byte(&out, '{');
	report_put_members(report, &anchors, &out);
	expect_members(&out);
	report_headline(report, &anchors, &out);
	report_details(report, &anchors, FOR_OWNER, &out);
	buf_free(&out);
}

static void verify_bundle(struct slice bytes)
{
	struct anchors anchors = {0};
	struct report report = {0};
	struct err err;

	if (bundle_read(fuzz_file("bundle", bytes), &anchors, NULL, NULL, &report, &err))
		show_report(&report);
	report_free(&report);
}

/* The hash at its end is made right, as a forger would make it. */
void fuzz_bundle(struct slice input)
{
	struct buf bytes = {0};

	buf_add(&bytes, input);
	if (input.len > BUNDLE_FRAME_SIZE + HASH_SIZE) {
		struct hash digest =
			hash_of(slice_head(input, input.len - BUNDLE_FRAME_SIZE - HASH_SIZE));

		bytes.len -= HASH_SIZE;
		buf_add(&bytes, hash_slice(&digest));
	}
	verify_bundle(buf_slice(&bytes));
	buf_free(&bytes);
}
