#include "replay/verify/bundle_rules.h"

#include "replay/verify/attested.h"
#include "schema/base/encoding.h"
#include "schema/proof/fields.h"

/* These yield false. One names no record, and the other one. */
#define broken(rules, kind, ...) (report_problem((rules)->report, kind, 0, 0, __VA_ARGS__), false)
#define broken_at(rules, kind, seq, ...) \
	(report_problem((rules)->report, kind, seq, (seq) + 1, __VA_ARGS__), false)

static bool take_genesis(struct bundle_rules *rules, const struct record *record)
{
	struct report *report = rules->report;
	struct err fault;

	if (!genesis_parse(record, &rules->genesis, &fault))
		return broken(rules, "content", "%s", fault.text);
	report->opened = true;
	report->trust = (struct trust){rules->genesis.identity, record->hash};
	orders_start(&rules->orders, &rules->genesis, record->hash, rules->anchors, report);
	for (size_t i = 0; i < rules->anchors->identities.len; i++) {
		const struct expected_identity *expected = &rules->anchors->identities.items[i];

		if (!vkey_equal(&expected->trust.identity, &report->trust.identity))
			return broken(
				rules, "swapped",
				"this is from another log: %s names the key %s, and the bundle %s",
				expected->from, vkey_label(&expected->trust.identity).text,
				vkey_label(&report->trust.identity).text);
		if (!trust_equal(&expected->trust, &report->trust))
			return broken_at(rules, "content", 0,
					 "it is not the first record that %s names",
					 expected->from);
	}
	return true;
}

static bool check_place(struct bundle_rules *rules, const struct record *record)
{
	uint64_t position = rules->tree.end;

	if (record->seq != position)
		return broken_at(rules, "missing", position,
				 "record %" PRIu64 " is in its place: something was dropped, added "
				 "or reordered",
				 record->seq);
	if (!rules->chained || hash_equal(record->prev, rules->last))
		return true;
	report_problem(rules->report, "chain", position - 1, position + 1,
		       "the hash chain breaks between them: one was edited or replaced");
	return false;
}

static bool take_session_record(struct bundle_rules *rules, const struct bundle_item *item)
{
	const struct record *record = &item->record;

	if (record->seq == record->session) {
		LIST_PUSH(&rules->facts->statement.sessions)->id = record->session;
		rules->facts->salvaged += record->seq < rules->report->salvaged.records;
	}
	const struct extent *extent = LIST_FIND(&rules->facts->statement.sessions, record->session);

	if (!extent || record->index != extent->count)
		return broken_at(rules, "missing", record->seq,
				 "a record of session @%" PRIu64 " before this one is left out",
				 record->session);
	statement_count(&rules->facts->statement, record, item->tag);
	ranges_add(&rules->held, record->seq, record->seq + 1);
	return true;
}

static bool changes_key(const struct record *record)
{
	return record->kind == RECORD_HANDOVER || record->kind == RECORD_KEY_REVOKED;
}

static bool take_trailing_record(struct bundle_rules *rules, const struct bundle_item *item)
{
	const struct record *record = &item->record;

	if (item->tag != BUNDLE_RECORD || record->session ||
	    (!changes_key(record) && record->kind != RECORD_EXPORT))
		return broken_at(rules, "content", record->seq, "it was added after the manifest");
	if (changes_key(record))
		return true;
	rules->stage = STAGE_EXPORTED;
	return slice_equal(record->payload, rules->facts->manifest) ||
	       broken_at(rules, "content", record->seq,
			 "the manifest is not the one that this export record holds");
}

static bool take_shown(struct bundle_rules *rules, const struct bundle_item *item)
{
	const struct record *record = &item->record;

	if (!check_place(rules, record) || (!record->seq && !take_genesis(rules, record)))
		return false;
	if (record->erased && !record_kind_erasable(record->kind))
		return broken_at(rules, "erasure", record->seq,
				 "its payload may never be left out");
	if (rules->stage == STAGE_TRAILER ? !take_trailing_record(rules, item)
					  : record->session && !take_session_record(rules, item))
		return false;
	if (item->tag == BUNDLE_ERASED)
		*LIST_PUSH(&rules->erased) = (struct erased_header){
			record->seq, record->session, record->sender, record->time, record->kind};
	if (changes_key(record)) {
		rules->key_change = *record;
		rules->key_change.payload = arena_copy(&rules->report->arena, record->payload);
	} else if (item->tag != BUNDLE_WITHHELD) {
		orders_read(&rules->orders, record, false);
	}
	return true;
}

static bool take_other(struct bundle_rules *rules, const struct record *record)
{
	if (rules->stage != STAGE_BODY)
		return broken_at(rules, "content", rules->tree.end,
				 "it was added after the manifest");
	return !LIST_FIND(&rules->facts->statement.sessions, record->session) ||
	       broken_at(rules, "missing", rules->tree.end,
			 "it belongs to session @%" PRIu64 ", and is left out", record->session);
}

/* The tree's root is known at every item's end, so outside checkpoints are met there. */
static bool meet_anchors(struct bundle_rules *rules)
{
	struct report *report = rules->report;

	for (size_t i = 0; i < rules->anchors->checkpoints.len; i++) {
		const struct anchor *anchor = &rules->anchors->checkpoints.items[i];

		if (anchor->checkpoint.size != rules->tree.end)
			continue;
		if (!hash_equal(anchor->checkpoint.root, span_root(&rules->tree)))
			return broken(rules, "rollback",
				      "the first %" PRIu64 " records are not those of %s",
				      rules->tree.end, anchor->from);
		rules->facts->unrelated--;
		report->anchored = rules->tree.end;
		report->anchored_by = anchor->from;
	}
	return true;
}

static bool parse_leaf(enum bundle_tag tag, struct slice body, struct record *ret)
{
	struct hash inner = {0};

	if (tag != BUNDLE_OTHER)
		return record_take_header(&body, ret) &&
		       record_read_content(
			       body, tag == BUNDLE_RECORD ? DISCLOSE_PAYLOAD : DISCLOSE_COMMITMENT,
			       ret);
	*ret = (struct record){.session = big_endian_take(&body, 8), .erased = true};
	bool ok = slice_copy(body, &inner, HASH_SIZE);

	ret->hash = record_leaf_hash(ret->session, inner);
	return ok;
}

static bool take_leaf(struct bundle_rules *rules, struct bundle_item *item)
{
	if (rules->tree.end == INT64_MAX || !parse_leaf(item->tag, item->body, &item->record))
		return broken_at(rules, "content", rules->tree.end, "its item is malformed");
	if (item->tag == BUNDLE_OTHER ? !take_other(rules, &item->record)
				      : !take_shown(rules, item))
		return false;
	span_add_leaf(&rules->tree, item->record.hash);
	rules->last = item->record.hash;
	rules->chained = true;
	return meet_anchors(rules);
}

static bool take_gap(struct bundle_rules *rules, struct bundle_item *item)
{
	struct slice hashes = item->body;
	uint64_t first = rules->tree.end, end = big_endian_take(&hashes, 8);

	if (rules->before == BUNDLE_GAP)
		return broken_at(rules, "missing", first,
				 "one gap in the proof follows another: a record was dropped here");
	if (end <= first || end > INT64_MAX || !span_decode(hashes, first, end, &item->gap))
		return broken_at(
			rules, "missing", first,
			"the proof does not fit here: something was dropped, added or edited");
	if (rules->facts->statement.sessions.len && !rules->opaque.end)
		rules->opaque = (struct range){first, end};
	span_join(&rules->tree, &item->gap);
	rules->chained = false;
	return meet_anchors(rules);
}

static bool take_checkpoint(struct bundle_rules *rules, struct slice bytes)
{
	struct report *report = rules->report;
	struct checkpoint *checkpoint = &rules->checkpoint;
	struct err fault;

	buf_set(&rules->note, bytes);
	if (!checkpoint_parse(buf_slice(&rules->note), checkpoint, &fault))
		return broken(rules, "signature", "a checkpoint is unreadable: %s", fault.text);
	if (!checkpoint_is_from(checkpoint, &report->trust.identity))
		return broken(rules, "signature", "a checkpoint is not signed by the log's key");
	if (checkpoint->size != rules->tree.end || checkpoint->size == rules->checked)
		return broken(rules, "missing",
			      "a checkpoint of %" PRIu64 " records comes after %" PRIu64
			      ": something was dropped, added or reordered",
			      checkpoint->size, rules->tree.end);
	if (rules->stage == STAGE_TRAILER && !rules->key_change.seq)
		return broken(rules, "content",
			      "a checkpoint comes where the export record should");
	if (!hash_equal(checkpoint->root, span_root(&rules->tree))) {
		report_problem(report, "content", rules->checked, checkpoint->size,
			       "these records, or the proof between them, are not what was signed");
		return false;
	}
	if (rules->key_change.seq) {
		orders_check_epoch(&rules->orders, checkpoint, rules->key_change.seq,
				   &rules->key_change);
		orders_read(&rules->orders, &rules->key_change, true);
		if (report->problems.len)
			return false;
	}
	rules->epoch_signed =
		rules->key_change.seq ||
		note_check(&checkpoint->note, &rules->orders.epoch, NULL) == NOTE_SIGNED;
	rules->key_change.seq = 0;
	report->records = rules->checked = checkpoint->size;
	/* Two lines are the identity key's and the epoch key's. */
	for (size_t at = 0, lines = 0; at < checkpoint->note.signatures.len; at++)
		report->cosignatures += checkpoint->note.signatures.ptr[at] == '\n' && ++lines > 2;
	attested_read_cosignatures(rules->anchors, checkpoint, report);
	return true;
}

static bool compare_field(struct bundle_rules *rules, struct slice found, const char *name)
{
	for (struct slice stated = rules->facts->manifest;;) {
		struct slice said, seen;
		bool is_said = fields_next_named(&stated, name, &said);
		bool is_seen = fields_next_named(&found, name, &seen);

		if (!is_said && !is_seen)
			return true;
		if (is_said != is_seen || !slice_equal(said, seen))
			return broken(rules, "missing",
				      "the manifest's \"%s\" is \"%.*s\", but the bundle gives "
				      "\"%.*s\": something was left out, added or edited",
				      name, SLICE_FMT(slice_head(said, 80)),
				      SLICE_FMT(slice_head(seen, 80)));
	}
}

static bool take_manifest(struct bundle_rules *rules, struct slice manifest, struct hash digest)
{
	/* The most telling first. */
	static const char *const names[] = {"format",  "size",	"session", "withheld",	  "erased",
					    "records", "range", "digest",  "completeness"};
	struct bundle_facts *facts = rules->facts;
	struct buf found = {0};
	bool ok = true;

	if (rules->stage != STAGE_BODY)
		return broken(rules, "content", "the bundle has two manifests");
	rules->stage = STAGE_TRAILER;
	facts->manifest = arena_copy(&rules->report->arena, manifest);
	facts->strict = slice_is(fields_raw(manifest, "completeness"), "strict");
	facts->size = rules->tree.end;
	buf_printf(&found, "format bundle\ncompleteness %s\n", facts->strict ? "strict" : "stated");
	fields_put_count(&found, "size", facts->size);
	fields_put_hash(&found, "digest", digest);
	statement_format(&rules->facts->statement, &found);
	for (size_t i = 0; ok && i < COUNT_OF(names); i++)
		ok = compare_field(rules, buf_slice(&found), names[i]);
	buf_free(&found);
	if (!ok || !facts->strict || !rules->opaque.end)
		return ok;
	report_problem(rules->report, "missing", rules->opaque.first, rules->opaque.end,
		       "a strict bundle must show whose these records are");
	return false;
}

static void check_erased(struct bundle_rules *rules)
{
	for (size_t i = 0; i < rules->erased.len; i++) {
		const struct erased_header *header = &rules->erased.items[i];
		const struct record record = {.kind = header->kind,
					      .seq = header->seq,
					      .time = header->time,
					      .sender = header->sender,
					      .session = header->session};

		orders_check_erased(&rules->orders, &record);
	}
	orders_finish(&rules->orders);
}

static bool holds_doubtful(const struct bundle_rules *rules)
{
	const struct report *report = rules->report;
	struct slice manifest = rules->facts->manifest;

	return ranges_meet(&report->revoked, &rules->held) || report->early_erasures.len ||
	       (rules->held.len &&
		ranges_touch(&report->salvaged.lost, rules->held.items[0].first, UINT64_MAX)) ||
	       fields_have(manifest, "erased-early") || fields_have(manifest, "problem");
}

static bool take_end(struct bundle_rules *rules, struct slice stated, struct hash digest)
{
	struct bundle_facts *facts = rules->facts;

	facts->is_signed = rules->stage == STAGE_EXPORTED;
	if (rules->stage == STAGE_BODY)
		return broken(rules, "missing", "the bundle has no manifest");
	if (!facts->is_signed && (rules->before != BUNDLE_MANIFEST || !facts->strict))
		return broken(rules, "signature",
			      "the export record that signs the manifest is missing");
	if (rules->checked != rules->tree.end)
		return broken(rules, "signature", "no checkpoint covers the last records");
	if (!rules->epoch_signed)
		return broken(rules, "signature",
			      "the last checkpoint is not signed by the key of its epoch: a "
			      "signature was changed, or a handover is left out");
	if (!slice_equal(stated, hash_slice(&digest)))
		return broken(rules, "content", "the file does not match the digest at its end");
	for (size_t i = 0; i < rules->anchors->checkpoints.len; i++) {
		const struct anchor *anchor = &rules->anchors->checkpoints.items[i];

		if (!checkpoint_is_from(&anchor->checkpoint, &rules->report->trust.identity))
			return broken(rules, "swapped", "%s is not signed by this log's key",
				      anchor->from);
	}
	check_erased(rules);
	rules->report->holds_doubtful = holds_doubtful(rules);
	attested_conclude(rules->anchors, &rules->checkpoint, rules->report);
	rules->stage = STAGE_ENDED;
	return true;
}

static bool take_item(struct bundle_rules *rules, struct bundle_item *item, struct hash digest)
{
	switch (item->tag) {
	case BUNDLE_RECORD:
	case BUNDLE_WITHHELD:
	case BUNDLE_ERASED:
	case BUNDLE_OTHER:
		return take_leaf(rules, item);
	case BUNDLE_GAP:
		return take_gap(rules, item);
	case BUNDLE_CHECKPOINT:
		return take_checkpoint(rules, item->body);
	case BUNDLE_TIMESTAMP:
		if (rules->before != BUNDLE_CHECKPOINT || rules->stage != STAGE_BODY)
			return broken(rules, "content", "a timestamp is out of its place");
		attested_read_token(rules->anchors, &rules->checkpoint, item->body, rules->report);
		return true;
	case BUNDLE_MANIFEST:
		return take_manifest(rules, item->body, digest);
	case BUNDLE_END:
		return take_end(rules, item->body, digest);
	}
	return broken_at(rules, "content", rules->tree.end,
			 "an item here has the unknown tag 0x%02x", (unsigned)item->tag);
}

bool bundle_rules_take(struct bundle_rules *rules, struct bundle_item *item, struct hash digest)
{
	bool closing = item->tag == BUNDLE_CHECKPOINT || item->tag == BUNDLE_END;

	if (!rules->before && item->tag != BUNDLE_RECORD)
		return broken_at(rules, "missing", 0, "the bundle does not start with it");
	if (rules->key_change.seq && item->tag != BUNDLE_CHECKPOINT)
		return broken_at(rules, "signature", rules->key_change.seq,
				 "this change of key lacks its closing checkpoint");
	if (rules->stage == STAGE_EXPORTED && !closing)
		return broken(rules, "content", "something was added after the export record");
	if (!take_item(rules, item, digest))
		return false;
	rules->before = item->tag;
	return true;
}

void bundle_rules_free(struct bundle_rules *rules)
{
	orders_free(&rules->orders);
	free(rules->erased.items);
	ranges_free(&rules->held);
	buf_free(&rules->note);
}
