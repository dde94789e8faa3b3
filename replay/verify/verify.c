/* The walk over every block, and what holds the blocks together. */
#include "replay/verify/verify.h"

#include "logd/store/layout.h"
#include "replay/verify/attested.h"
#include "replay/verify/orders.h"
#include "schema/sql.h"

struct walk {
	struct store *store;
	const struct anchors *anchors;
	struct report *report;
	struct orders orders;

	bool chained; /* the block before was authentic, so `tree` and `last` hold */
	struct span tree;
	struct hash last;
	bool broken;		 /* it has ever been otherwise */
	struct ranges unchained; /* signed, but with no path to the head */
	uint64_t nodes, wrong_nodes, rows;
};

bool verify_open(const char *dir, const struct anchors *anchors, struct report *report,
		 struct store **ret, struct err *err)
{
	uint64_t known = 0;

	if (store_open_snapshot(dir, ret, err))
		return true;
	store_close(*ret);
	*ret = NULL;
	for (size_t i = 0; i < anchors->checkpoints.len; i++)
		known = MAX(known, anchors->checkpoints.items[i].checkpoint.size);
	if (err->kind == ERR_DAMAGED)
		report_problem(report, "database", 0, known, "%s", err->text);
	else if (err->kind == ERR_MISSING && (anchors->identities.len || known))
		report_problem(report, "missing", 0, known, "the log that should be in %s is gone",
			       dir);
	return report->problems.len > 0;
}

static void check_identity(struct walk *walk)
{
	struct store *store = walk->store;
	struct err ignored;

	if (store->genesis_fault.kind)
		report_problem(walk->report, "content", 0, 1, "the log's keys cannot be read: %s",
			       store->genesis_fault.text);
	for (size_t i = 0; i < walk->anchors->identities.len; i++) {
		const struct expected_identity *expected = &walk->anchors->identities.items[i];

		if (trust_equal(&expected->trust, &store->trust))
			continue;
		/* Only record 0 is damaged, and the rest can be checked by the key from outside. */
		if (checkpoint_is_from(&store->head, &expected->trust.identity)) {
			if (!store->genesis_fault.kind)
				report_problem(walk->report, "content", 0, 1,
					       "it is not the first record that %s names",
					       expected->from);
			store->trust = expected->trust;
			if (store_load(store, &ignored))
				continue;
		}
		if (!store->genesis_fault.kind)
			report_problem(
				walk->report, "swapped", 0, 0,
				"this is another log: %s names the key %s, and this one has %s",
				expected->from, vkey_label(&expected->trust.identity).text,
				vkey_label(&store->trust.identity).text);
	}
	walk->report->trust = store->trust;
	if (store->head_fault.kind)
		report_problem(walk->report, "signature", 0, 0, "%s", store->head_fault.text);
}

static void check_node(void *context, const struct node *node)
{
	struct walk *walk = context;
	struct node stored = *node;
	bool found = false;
	struct err ignored;

	walk->nodes++;
	walk->wrong_nodes += !store_find_node(walk->store, &stored, &found, &ignored) || !found ||
			     !hash_equal(stored.hash, node->hash);
}

/* `before` covers the records before the block. */
static void check_anchors_in(struct walk *walk, const struct block *block,
			     const struct span *before)
{
	for (size_t i = 0; i < walk->anchors->checkpoints.len; i++) {
		const struct anchor *anchor = &walk->anchors->checkpoints.items[i];
		uint64_t size = anchor->checkpoint.size;

		if (size <= block->first || size > block_end(block) ||
		    size > walk->report->records ||
		    !checkpoint_is_from(&anchor->checkpoint, &walk->store->trust.identity))
			continue;
		struct span tree = *before;

		while (tree.end < size)
			span_add_leaf(&tree, block_find(block, tree.end)->hash);
		if (!hash_equal(span_root(&tree), anchor->checkpoint.root)) {
			report_problem(walk->report, "rollback", 0, 0,
				       "the first %" PRIu64
				       " records are not those of %s: the log's "
				       "history was rewritten and signed again",
				       size, anchor->from);
		} else if (size > walk->report->anchored && !anchor->doubtful) {
			walk->report->anchored = size;
			walk->report->anchored_by = anchor->from;
		}
	}
}

static void check_anchors_beyond(struct walk *walk)
{
	const struct store *store = walk->store;

	for (size_t i = 0; i < walk->anchors->checkpoints.len; i++) {
		const struct anchor *anchor = &walk->anchors->checkpoints.items[i];

		if (!checkpoint_is_from(&anchor->checkpoint, &store->trust.identity))
			report_problem(walk->report, "swapped", 0, 0,
				       "%s is not signed by this log's key", anchor->from);
		else if (anchor->checkpoint.size > walk->report->records)
			report_problem(walk->report, "rollback", walk->report->records,
				       anchor->checkpoint.size,
				       "the log is older than %s, which shows %" PRIu64
				       " records: it was cut short or put back from a copy",
				       anchor->from, anchor->checkpoint.size);
	}
}

static void check_kept_checkpoint(struct walk *walk, const struct stored_block *stored)
{
	struct checkpoint kept;
	struct span before;
	struct err ignored;

	if (!checkpoint_parse(buf_slice(&stored->checkpoint), &kept, &ignored) ||
	    kept.size != walk->tree.end || !hash_equal(kept.root, span_root(&walk->tree)) ||
	    !checkpoint_is_from(&kept, &walk->store->trust.identity) ||
	    !span_decode(buf_slice(&stored->frontier), 0, stored->block.first, &before))
		report_problem(walk->report, "signature", stored->block.first, walk->tree.end,
			       "the checkpoint kept with these records is damaged");
	else
		orders_check_epoch(&walk->orders, &kept, stored->block.first,
				   block_find(&stored->block, kept.size - 1));
}

/* The subtrees before an authentic block, and a problem if they are not those that we passed. */
static void find_tree_before(struct walk *walk, const struct stored_block *stored, bool is_tail)
{
	const struct block *block = &stored->block;
	const struct tree_source nodes = store_tree(walk->store);
	struct span claimed = {0};
	struct err ignored;
	bool known =
		!is_tail && span_decode(buf_slice(&stored->frontier), 0, block->first, &claimed);

	if (walk->chained && hash_equal(block->prev, walk->last)) {
		if (known && !hash_equal(span_root(&claimed), span_root(&walk->tree)))
			report_problem(walk->report, "chain", block->first, block_end(block),
				       "the block misstates the tree before it");
		return;
	}
	if (walk->chained)
		report_problem(walk->report, "chain", block->first, block_end(block),
			       "these records are signed, but do not follow the one before them");
	walk->broken = true;
	walk->tree = claimed;
	if (known && stored->proof != PROOF_IN_HEAD)
		return;
	span_start(&walk->tree, 0);
	/* It has just been proved through these nodes. */
	if (!span_extend(&walk->tree, block->first, &nodes, &ignored))
		walk->tree.end = block->first;
}

/* The tail has no checkpoint but the head, and wrong nodes must not make it look forged. */
static bool completes_head(const struct walk *walk, const struct stored_block *stored)
{
	struct span tree = walk->tree;

	if (!walk->chained || walk->store->head_fault.kind)
		return false;
	span_join(&tree, &stored->span);
	return tree.end == walk->store->head.size &&
	       hash_equal(span_root(&tree), walk->store->head.root);
}

static void check_authentic(struct walk *walk, const struct stored_block *stored, bool is_tail)
{
	const struct block *block = &stored->block;
	const struct record *last = &block->records.items[block->records.len - 1];

	find_tree_before(walk, stored, is_tail);
	check_anchors_in(walk, block, &walk->tree);
	for (size_t i = 0; i < stored->span.len; i++) {
		if (!is_tail)
			check_node(walk, &stored->span.nodes[i]);
		span_add(&walk->tree, &stored->span.nodes[i], is_tail ? NULL : check_node, walk);
	}
	if (!is_tail)
		check_kept_checkpoint(walk, stored);
	if (block_end(block) == walk->store->head.size && !walk->store->head_fault.kind)
		orders_check_epoch(&walk->orders, &walk->store->head, block->first, last);
	if (stored->proof == PROOF_ALONE)
		ranges_add(&walk->unchained, block->first, block_end(block));
	for (const struct record *record = block->records.items; record <= last; record++)
		orders_read(&walk->orders, record, !is_tail && record == last);
	/* Only the new key has signed this block, so the old one vouches for none of it. */
	if (last->kind == RECORD_KEY_REVOKED)
		ranges_add(&walk->report->revoked, block->first, last->seq);
	walk->last = last->hash;
}

/* Fills in `range` from `range->first`. */
static bool check_next(struct walk *walk, struct verify_range *range, struct err *err)
{
	struct report *report = walk->report;
	size_t problems = report->problems.len + report->more_problems;
	struct err fault;

	range->is_tail = range->first >= walk->store->sealed;
	if (store_block(walk->store, range->first, &range->stored, &fault) &&
	    range->stored->block.first == range->first) {
		range->end = block_end(&range->stored->block);
		range->authentic =
			range->stored->proof != PROOF_FAILED || completes_head(walk, range->stored);
		report->blocks++;
		walk->rows += !range->is_tail;
		if (range->authentic) {
			check_authentic(walk, range->stored, range->is_tail);
		} else {
			/* A forged count must not hide the blocks that follow. */
			if (!range->is_tail &&
			    !store_next_block(walk->store, range->first, &range->end, err))
				return false;
			report_problem(
				report, "content", range->first, range->end,
				"these records do not match what was signed: some were edited, "
				"added, removed or reordered");
		}
	} else {
		if (range->stored)
			err_fill(&fault, ERR_DAMAGED, "two blocks claim these records");
		range->stored = NULL;
		if (fault.kind != ERR_DAMAGED)
			return err_set(err, fault.kind, "%s", fault.text);
		if (!store_next_block(walk->store, range->first, &range->end, err)) {
			if (err->kind != ERR_DAMAGED)
				return false;
			range->end = walk->store->sealed;
		}
		report_problem(report, "missing", range->first, range->end, "%s", fault.text);
	}
	walk->chained = range->authentic;
	if (!range->authentic) {
		walk->broken = walk->orders.lost_track = true;
		ranges_add(&report->damaged, range->first, range->end);
	}
	range->sound = range->authentic && problems == report->problems.len + report->more_problems;
	return true;
}

/* An erasure or expiry comes long after the records that it names, so those get a second look. */
static bool check_erased(struct walk *walk, struct range absent, struct err *err)
{
	/* Without these, a record's number alone decides, so its block is not read again. */
	const bool reads = walk->orders.terms.policies.len || walk->orders.terms.holds.len ||
			   walk->report->salvaged.early.len;
	const struct stored_block *stored = NULL;

	for (uint64_t seq = absent.first, next = 0; seq < absent.end; seq = next) {
		next = seq + 1;
		if (!reads || store_block_unchecked(walk->store, seq, &stored, err)) {
			orders_check_erased(&walk->orders, reads ? block_find(&stored->block, seq)
								 : &(struct record){.seq = seq});
			continue;
		}
		/* The walk could read it, so a row that was added now stands in its way. */
		if (err->kind != ERR_DAMAGED)
			return false;
		if (!store_next_block(walk->store, seq, &next, err))
			next = absent.end;
		report_problem(
			walk->report, "erasure", seq, MIN(next, absent.end),
			"another row claims these erased records, so their erasure is not checked");
	}
	return true;
}

static void check_head(struct walk *walk)
{
	const struct store *store = walk->store;
	bool reached = !walk->broken && walk->tree.end == store->head.size &&
		       hash_equal(span_root(&walk->tree), store->head.root);

	if (reached || store->head_fault.kind)
		return;
	for (size_t i = 0; i < walk->unchained.len; i++)
		report_problem(
			walk->report, "chain", walk->unchained.items[i].first,
			walk->unchained.items[i].end,
			"these records are signed, but nothing ties them to the head checkpoint");
	if (!walk->report->problems.len)
		report_problem(walk->report, "chain", 0, 0,
			       "the records do not add up to the head");
}

/* Whatever is in the file and was not on the walk. */
static void check_leftovers(struct walk *walk)
{
	struct store *store = walk->store;
	struct report *report = walk->report;
	struct query query = db_query(
		&store->db, "SELECT (SELECT count(*) FROM blocks), (SELECT count(*) FROM nodes), "
			    "(SELECT count(*) FROM tail WHERE first >= ?)");
	struct err fault;

	query_int(&query, report->records);
	bool counted = query_row(&query), whole = counted && !walk->broken;
	bool more_records = (counted && column_int(&query, 2)) ||
			    (whole && column_int(&query, 0) != walk->rows);
	bool other_nodes = whole && column_int(&query, 1) != walk->nodes;

	if ((!query_finish(&query, &fault) || !layout_check_values(&store->db, &fault)) &&
	    !report->problems.len)
		report_problem(report, "database", 0, 0, "%s", fault.text);
	if (store->tail_fault.kind && !walk->broken)
		report_problem(report, "content", 0, 0, "%s", store->tail_fault.text);
	if (more_records || (store->head.size && walk->tree.end > store->head.size))
		report_problem(report, "content", 0, 0,
			       "the file holds records that the head checkpoint does not cover");
	if (walk->wrong_nodes || other_nodes)
		report_problem(report, "index", 0, 0,
			       "the stored tree nodes are not those of the records");
	if (!layout_check(&store->db, sql_log, NULL, &fault))
		report_problem(report, "database", 0, 0, "%s", fault.text);
}

bool verify_rule_out_system(const struct store *store, const struct report *report, struct err *err)
{
	if (!report->problems.len || !store->db.failure.kind)
		return true;
	*err = store->db.failure;
	return err_wrap(err, "reading %s", store->dir);
}

bool verify_store(struct store *store, const struct anchors *anchors, verify_range_fn *on_range,
		  void *context, struct report *report, struct err *err)
{
	struct walk walk = {.store = store, .anchors = anchors, .report = report, .chained = true};
	bool ok = true;

	report->opened = true;
	store->db.failure.kind = ERR_NONE;
	check_identity(&walk);
	report->records = store->head.size ? store->head.size : block_end(&store->tail.block);
	orders_start(&walk.orders, &store->genesis, store->trust.genesis, anchors, report);

	for (uint64_t seq = 0; ok && seq < report->records;) {
		struct verify_range range = {.first = seq, .total = report->records};

		ok = check_next(&walk, &range, err) &&
		     (!on_range || on_range(context, &range, err));
		seq = range.end;
	}
	for (size_t i = 0; ok && i < walk.orders.absent.len; i++)
		ok = check_erased(&walk, walk.orders.absent.items[i], err);
	if (ok) {
		check_head(&walk);
		check_anchors_beyond(&walk);
		check_leftovers(&walk);
		orders_finish(&walk.orders);
		ok = (report->problems.len || attested_check(store, anchors, report, err)) &&
		     verify_rule_out_system(store, report, err);
		report_find_sessions(report, store);
	}
	orders_free(&walk.orders);
	ranges_free(&walk.unchained);
	return ok;
}
