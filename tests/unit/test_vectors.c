/* The proof code against other implementations' vectors, and against every small tree. */
#include "schema/base/encoding.h"
#include "schema/base/file.h"
#include "schema/codec/json.h"
#include "schema/proof/tlog_proof.h"
#include "tests/unit/unit.h"

#define LEAVES_MAX 100

static struct hash leaf_hash(struct slice entry)
{
	return hash_in(HASH_LEAF, entry, (struct slice){0});
}

static struct arena arena;
static struct hash leaves[LEAVES_MAX];
static struct err err;

static void each_vector(const char *name, size_t expected, void (*check)(struct json row))
{
	char path[100];
	struct buf text = {0};
	struct slice line;
	struct json row;
	size_t rows = 0;

	snprintf(path, sizeof(path), "../shared/data/vectors/%s.jsonl", name);
	if (!file_exists(path))
		skip();
	assert_ok(file_read(path, MIB, &text, &err));
	for (struct slice rest = buf_slice(&text); slice_split(&rest, '\n', &line); rows++) {
		assert_ok(json_parse(line, &row, &err));
		check(row);
		arena_free(&arena);
	}
	buf_free(&text);
	assert_int_equal(rows, expected);
}

static struct slice text_of(struct json row, const char *key)
{
	return json_text(json_get(row, key), &arena);
}

static uint64_t number_of(struct json row, const char *key)
{
	uint64_t number = 0;

	assert_true(slice_to_u64(json_raw(json_get(row, key)), &number));
	return number;
}

static struct slice from_hex(struct slice hex)
{
	uint8_t *bytes = arena_alloc(&arena, hex.len + 1);

	if (hex.len)
		assert_int_equal(sodium_hex2bin(bytes, hex.len, (const char *)hex.ptr, hex.len,
						NULL, NULL, NULL),
				 0);
	return slice_of(bytes, hex.len / 2);
}

static bool read_hash(struct json value, struct hash *ret)
{
	return base64_decode_exact(json_text(value, &arena), ret, HASH_SIZE);
}

static bool read_path(struct json row, struct proof *ret)
{
	ret->len = 0;
	JSON_EACH (item, json_get(row, "proof"))
		if (!read_hash(item.value, &ret->hashes[ret->len++]))
			return false;
	return true;
}

static struct vkey key_of(struct json value)
{
	struct vkey key;

	assert_ok(vkey_parse(json_text(value, &arena), &key, &err));
	return key;
}

static struct signer *signer_of(struct json row, const struct vkey *key)
{
	struct signer *signer = signer_from_seed(slice_str(key->name), KEY_SIGNS,
						 from_hex(text_of(row, "test_seed_hex")).ptr);

	assert_true(vkey_equal(signer_vkey(signer), key));
	return signer;
}

static void assert_verdict(struct json row, bool accepted, bool wanted)
{
	if (accepted != wanted)
		fail_msg("%.*s was %s", SLICE_FMT(text_of(row, "name")),
			 accepted ? "accepted" : "refused");
}

static void check_root(struct json row)
{
	struct span span = {0};

	JSON_EACH (leaf, json_get(row, "leaves_hex"))
		span_add_leaf(&span, leaf_hash(from_hex(json_text(leaf.value, &arena))));
	assert_true(slice_is(text_of(row, "root_hex"), hash_hex(span_root(&span)).text));
}

static void check_inclusion(struct json row)
{
	struct proof path;
	struct hash leaf;
	struct hash root;

	assert_verdict(row,
		       read_path(row, &path) && read_hash(json_get(row, "leafHash"), &leaf) &&
			       read_hash(json_get(row, "root"), &root) &&
			       tree_check_inclusion(&path, number_of(row, "leafIdx"), leaf,
						    number_of(row, "treeSize"), root),
		       !json_is_true(json_get(row, "wantErr")));
}

static void check_consistency(struct json row)
{
	/* The one exception: upstream calls it valid, but its roots are 12-byte placeholders. */
	bool exception =
		json_is(json_get(row, "name"), "additional/sizes-are-equal-one-and-proof-is-empty");
	struct proof path;
	struct hash older;
	struct hash newer;

	assert_verdict(row,
		       read_path(row, &path) && read_hash(json_get(row, "root1"), &older) &&
			       read_hash(json_get(row, "root2"), &newer) &&
			       tree_check_consistency(&path, number_of(row, "size1"), older,
						      number_of(row, "size2"), newer),
		       !json_is_true(json_get(row, "wantErr")) && !exception);
}

static void check_checkpoint(struct json row)
{
	const struct vkey key = key_of(json_get(row, "vkey"));
	struct signer *signer = signer_of(row, &key);
	struct checkpoint parsed;
	struct span span = {0};
	struct buf made = {0};

	JSON_EACH (entry, json_get(row, "entries"))
		span_add_leaf(&span, leaf_hash(json_text(entry.value, &arena)));
	checkpoint_sign(&made, slice_str(key.name), span.end, span_root(&span),
			(const struct signer *const[]){signer}, 1);
	assert_true(slice_equal(buf_slice(&made), text_of(row, "checkpoint")));
	assert_ok(checkpoint_parse(buf_slice(&made), &parsed, &err));
	assert_true(checkpoint_is_from(&parsed, &key));
	assert_int_equal(parsed.size, number_of(row, "size"));
	signer_free(signer);
	buf_free(&made);
}

static void check_note(struct json row)
{
	size_t verdicts[NOTE_FORGED + 1] = {0};
	struct buf bytes = {0};
	struct note note;

	assert_true(base64_decode(text_of(row, "note_b64"), &bytes));
	bool parsed = note_parse(arena_adopt(&arena, &bytes), &note, &err);

	assert_verdict(row, parsed, !json_is(json_get(row, "expect"), "malformed"));
	if (!parsed)
		return;
	JSON_EACH (item, json_get(row, "vkeys")) {
		const struct vkey key = key_of(item.value);

		verdicts[note_check(&note, &key, NULL)]++;
		if (!json_given(json_get(row, "test_seed_hex")))
			continue;
		struct signer *signer = signer_of(row, &key);
		struct buf line = {0};

		note_add_signature(&line, note.text, signer, 0);
		assert_true(slice_equal(arena_adopt(&arena, &line), note.signatures));
		signer_free(signer);
	}
	assert_int_equal(verdicts[NOTE_SIGNED], number_of(row, "verified"));
	assert_int_equal(verdicts[NOTE_FORGED], json_is(json_get(row, "expect"), "bad-signature"));
}

static void check_cosignature(struct json row)
{
	const struct vkey cosigner = key_of(json_get(row, "cosigner_vkey"));
	struct vkey published = key_of(json_get(row, "published_vkey"));
	struct checkpoint checkpoint;
	uint64_t seconds = 0;

	assert_ok(checkpoint_parse(text_of(row, "checkpoint"), &checkpoint, &err));
	assert_int_equal(note_check(&checkpoint.note, &published, NULL), NOTE_UNSIGNED);
	vkey_retype(&published, KEY_COSIGNS);
	assert_memory_equal(published.id, cosigner.id, KEY_ID_SIZE);
	assert_int_equal(note_check(&checkpoint.note, &cosigner, &seconds), NOTE_SIGNED);
	assert_int_equal(seconds, number_of(row, "timestamp"));
	checkpoint.note.text.len--;
	assert_int_equal(note_check(&checkpoint.note, &cosigner, NULL), NOTE_FORGED);
}

static void check_proof_file(struct json row)
{
	const struct vkey key = key_of(json_get(row, "vkey"));
	struct tlog_proof proof = {0};
	struct buf again = {0};

	assert_ok(tlog_proof_parse(text_of(row, "proof"), &proof, &err));
	assert_true(checkpoint_is_from(&proof.checkpoint, &key));
	assert_true(tlog_proof_includes(&proof, leaf_hash(text_of(row, "entry"))));
	assert_false(tlog_proof_includes(&proof, leaf_hash(SLICE("another entry"))));
	tlog_proof_format(&proof, &again);
	assert_true(slice_equal(arena_adopt(&arena, &again), text_of(row, "proof")));
	buf_free(&proof.extra);
}

CASE(roots_match_the_vectors)
{
	each_vector("rfc6962-roots", 9, check_root);
}

CASE(inclusion_proofs_match_the_vectors)
{
	each_vector("rfc6962-inclusion", 98, check_inclusion);
}

CASE(consistency_proofs_match_the_vectors)
{
	each_vector("rfc6962-consistency", 98, check_consistency);
}

CASE(checkpoints_are_reproduced_byte_for_byte)
{
	each_vector("checkpoints", 16, check_checkpoint);
}

CASE(signed_notes_match_the_vectors)
{
	each_vector("signed-notes", 15, check_note);
}

CASE(production_cosignatures_verify)
{
	each_vector("cosignatures", 2, check_cosignature);
}

CASE(proof_files_match_the_vectors)
{
	each_vector("tlog-proofs", 5, check_proof_file);
}

static uint64_t split_by_definition(uint64_t size)
{
	uint64_t left = 1;

	while (left * 2 < size)
		left *= 2;
	return left;
}

/* RFC 6962's definition, with libsodium's SHA-256, as the oracle. */
static struct hash root_by_definition(uint64_t first, uint64_t size)
{
	uint8_t joined[1 + 2 * HASH_SIZE] = {1};
	struct hash root = leaves[first];
	uint64_t left = split_by_definition(size);

	if (size == 1)
		return root;
	memcpy(joined + 1, root_by_definition(first, left).bytes, HASH_SIZE);
	memcpy(joined + 1 + HASH_SIZE, root_by_definition(first + left, size - left).bytes,
	       HASH_SIZE);
	crypto_hash_sha256(root.bytes, joined, sizeof(joined));
	return root;
}

static bool read_node(void *context, struct node *node, struct err *unused)
{
	(void)context, (void)unused;
	node->hash = root_by_definition(node->first, UINT64_C(1) << node->level);
	return true;
}

static const struct tree_source tree = {read_node, NULL};

/* RFC 6962, 2.1.1 (PATH) and 2.1.2 (SUBPROOF), over the `size` leaves from `first`. */
static void path_by_definition(uint64_t index, uint64_t first, uint64_t size, struct proof *out)
{
	uint64_t k = split_by_definition(size);

	if (size == 1)
		return;
	if (index < k)
		path_by_definition(index, first, k, out);
	else
		path_by_definition(index - k, first + k, size - k, out);
	out->hashes[out->len++] =
		index < k ? root_by_definition(first + k, size - k) : root_by_definition(first, k);
}

static void subproof_by_definition(uint64_t old, uint64_t first, uint64_t size, bool whole,
				   struct proof *out)
{
	uint64_t k = split_by_definition(size);

	if (old == size) {
		if (!whole)
			out->hashes[out->len++] = root_by_definition(first, size);
		return;
	}
	if (old <= k)
		subproof_by_definition(old, first, k, whole, out);
	else
		subproof_by_definition(old - k, first + k, size - k, false, out);
	out->hashes[out->len++] =
		old <= k ? root_by_definition(first + k, size - k) : root_by_definition(first, k);
}

static void assert_same_path(const struct proof *made, const struct proof *expected)
{
	assert_int_equal(made->len, expected->len);
	assert_memory_equal(made->hashes, expected->hashes, made->len * HASH_SIZE);
}

typedef bool check_fn(const struct proof *proof, uint64_t at, struct hash hash, uint64_t size,
		      struct hash root);

static void assert_only_exact(check_fn *check, struct proof *path, uint64_t at, struct hash hash,
			      uint64_t size, struct hash root)
{
	const struct hash other = hash_of(SLICE("other"));

	assert_true(check(path, at, hash, size, root));
	assert_false(check(path, at, other, size, root));
	assert_false(check(path, at, hash, size, other));
	assert_false(check(path, at + 1, hash, size, root));
	assert_false(check(path, at - 1, hash, size, root));
	for (size_t i = 0; i < path->len; i++) {
		path->hashes[i].bytes[i] ^= 1;
		assert_false(check(path, at, hash, size, root));
		path->hashes[i].bytes[i] ^= 1;
	}
	path->hashes[path->len++] = root;
	assert_false(check(path, at, hash, size, root));
	if (path->len < 2)
		return;
	path->len -= 2;
	assert_false(check(path, at, hash, size, root));
}

CASE(every_proof_in_trees_up_to_100_holds_and_no_corruption_does)
{
	struct hash roots[LEAVES_MAX + 1];
	struct span span = {0};
	struct proof path;

	for (uint64_t size = 1; size <= LEAVES_MAX; size++) {
		const uint8_t prefixed[] = {0, (uint8_t)size};

		crypto_hash_sha256(leaves[size - 1].bytes, prefixed, sizeof(prefixed));
		span_add_leaf(&span, leaf_hash(slice_of(prefixed + 1, 1)));
		roots[size] = root_by_definition(0, size);
		assert_true(hash_equal(span_root(&span), roots[size]));
		for (uint64_t at = 0; at < size; at++) {
			struct proof inclusion = {0};
			struct proof consistency = {0};

			path_by_definition(at, 0, size, &inclusion);
			subproof_by_definition(at + 1, 0, size, true, &consistency);
			assert_ok(tree_prove_inclusion(&tree, at, size, &path, &err));
			assert_same_path(&path, &inclusion);
			assert_only_exact(tree_check_inclusion, &path, at, leaves[at], size,
					  roots[size]);
			assert_ok(tree_prove_consistency(&tree, at + 1, size, &path, &err));
			assert_same_path(&path, &consistency);
			assert_only_exact(tree_check_consistency, &path, at + 1, roots[at + 1],
					  size, roots[size]);
		}
	}
}

static bool proves_payload(struct slice file, const struct vkey *key, struct slice payload)
{
	struct tlog_proof proof = {0};
	enum disclosure disclosure;
	struct record record;
	bool holds = tlog_proof_parse(file, &proof, &err) &&
		     tlog_proof_record(&proof, &record, &disclosure, &err) &&
		     tlog_proof_includes(&proof, record.hash) &&
		     checkpoint_is_from(&proof.checkpoint, key) &&
		     tlog_proof_matches(&record, payload);

	buf_free(&proof.extra);
	return holds;
}

CASE(a_proof_file_carries_its_record_and_survives_no_changed_byte)
{
	struct signer *signer = signer_generate(SLICE("example.org/log"), KEY_SIGNS);
	const struct vkey *key = signer_vkey(signer);
	struct record record = {
		RECORD_EVENT,	  2, 300, 1, 4, 5, 6, 7, 8, 9, .payload = SLICE("ls"),
		.salt = {1, 2, 3}};
	struct buf checkpoint = {0};
	struct buf file = {0};

	record.prev = leaves[0];
	record_hash(&record);
	leaves[1] = record.hash;
	checkpoint_sign(&checkpoint, slice_str(key->name), 3, root_by_definition(0, 3),
			(const struct signer *const[]){signer}, 1);
	for (enum disclosure form = DISCLOSE_COMMITMENT; form <= DISCLOSE_PAYLOAD; form++) {
		file.len = 0;
		assert_ok(
			tlog_proof_make(&file, &record, form, &tree, buf_slice(&checkpoint), &err));
		assert_int_equal(proves_payload(buf_slice(&file), key, SLICE("ls")),
				 form != DISCLOSE_COMMITMENT);
		assert_false(proves_payload(buf_slice(&file), key, SLICE("rm")));
		for (size_t i = 0; i < file.len; i++) {
			assert_false(proves_payload(slice_of(file.ptr, i), key, SLICE("ls")));
			file.ptr[i] ^= 1;
			assert_false(proves_payload(buf_slice(&file), key, SLICE("ls")));
			file.ptr[i] ^= 1;
		}
	}
	record.seq = 2;
	assert_false(tlog_proof_make(&file, &record, DISCLOSE_SALT, &tree, buf_slice(&checkpoint),
				     &err));
	buf_free(&checkpoint);
	buf_free(&file);
	signer_free(signer);
}

static const char *base64_of(const uint8_t *bytes, size_t len)
{
	return sodium_bin2base64(arena_alloc(&arena, 2 * len + 8), 2 * len + 8, bytes, len,
				 BASE64_VARIANT);
}

/* C2SP's signed-note and tlog-cosignature, with libsodium alone: a signature line and its key. */
static struct slice line_by_definition(const uint8_t seed[static KEY_SIZE], enum key_type type,
				       struct slice text, uint8_t seconds, struct vkey *ret_key)
{
	uint8_t named[2 + 1 + KEY_SIZE] = {'k', '\n', (uint8_t)type};
	uint8_t secret[crypto_sign_SECRETKEYBYTES];
	uint8_t line[4 + 8 + SIGNATURE_SIZE] = {[11] = seconds};
	uint8_t id[HASH_SIZE];
	const size_t start = type == KEY_COSIGNS ? 12 : 4;

	crypto_sign_seed_keypair(named + 3, secret, seed);
	crypto_hash_sha256(id, named, sizeof(named));
	assert_ok(vkey_parse(arena_printf(&arena, "k+%02x%02x%02x%02x+%s", id[0], id[1], id[2],
					  id[3], base64_of(named + 2, 1 + KEY_SIZE)),
			     ret_key, &err));
	if (type == KEY_COSIGNS)
		text = arena_printf(&arena, "cosignature/v1\ntime %d\n%.*s", seconds,
				    SLICE_FMT(text));
	memcpy(line, id, 4);
	crypto_sign_detached(line + start, NULL, text.ptr, text.len, secret);
	return arena_printf(&arena, "\xe2\x80\x94 k %s\n", base64_of(line, start + SIGNATURE_SIZE));
}

static bool both_signed(struct slice bytes, const struct vkey *log, const struct vkey *witness,
			uint64_t *ret_seconds)
{
	struct checkpoint parsed;

	return checkpoint_parse(bytes, &parsed, &err) && checkpoint_is_from(&parsed, log) &&
	       note_check(&parsed.note, witness, ret_seconds) == NOTE_SIGNED;
}

CASE(cosigned_checkpoints_are_as_specified_and_survive_no_changed_byte)
{
	for (uint8_t size = 0; size < 200; size += 25) {
		const uint8_t seeds[2][KEY_SIZE] = {{1, size}, {2, size}};
		struct signer *log = signer_from_seed(SLICE("k"), KEY_SIGNS, seeds[0]);
		struct signer *witness = signer_from_seed(SLICE("k"), KEY_COSIGNS, seeds[1]);
		const struct hash root = hash_of(slice_of(&size, 1));
		struct slice text =
			arena_printf(&arena, "k\n%d\n%s\n", size, base64_of(root.bytes, HASH_SIZE));
		struct vkey keys[2];
		struct slice own = line_by_definition(seeds[0], KEY_SIGNS, text, 0, &keys[0]);
		struct slice other =
			line_by_definition(seeds[1], KEY_COSIGNS, text, size, &keys[1]);
		struct buf made = {0};
		uint64_t seconds = 0;

		checkpoint_sign(&made, SLICE("k"), size, root, (const struct signer *const[]){log},
				1);
		assert_false(both_signed(buf_slice(&made), &keys[0], &keys[1], NULL));
		note_add_signature(&made, text, witness, size);
		assert_true(slice_equal(buf_slice(&made),
					arena_printf(&arena, "%.*s\n%.*s%.*s", SLICE_FMT(text),
						     SLICE_FMT(own), SLICE_FMT(other))));
		assert_true(both_signed(buf_slice(&made), &keys[0], &keys[1], &seconds));
		assert_int_equal(seconds, size);
		for (size_t i = 0; i < made.len; i++) {
			assert_false(both_signed(slice_of(made.ptr, i), &keys[0], &keys[1], NULL));
			made.ptr[i] ^= 1;
			assert_false(both_signed(buf_slice(&made), &keys[0], &keys[1], NULL));
			made.ptr[i] ^= 1;
		}
		buf_free(&made);
		signer_free(log);
		signer_free(witness);
		arena_free(&arena);
	}
}

CASE(a_note_is_signed_unsigned_forged_or_malformed)
{
	const uint8_t seeds[2][KEY_SIZE] = {{1}, {2}};
	struct vkey key;
	struct vkey other_key;
	const char *good =
		(const char *)line_by_definition(seeds[0], KEY_SIGNS, SLICE("a\n\nb\n"), 0, &key)
			.ptr;
	const char *wrong =
		(const char *)line_by_definition(seeds[0], KEY_SIGNS, SLICE("b\n"), 0, &key).ptr;
	const char *other = (const char *)line_by_definition(seeds[1], KEY_SIGNS, SLICE("a\n\nb\n"),
							     0, &other_key)
				    .ptr;
	const struct {
		const char *first, *second;
		enum note_verdict verdict;
	} notes[] = {{good, "", NOTE_SIGNED},	 {other, good, NOTE_SIGNED},
		     {other, "", NOTE_UNSIGNED}, {wrong, "", NOTE_FORGED},
		     {good, wrong, NOTE_FORGED}, {wrong, good, NOTE_FORGED}};
	const char *const malformed[] = {"a\n", "a\r\n\n", "a\xff\n\n", "a\n\n- k AAAAAAAA\n",
					 "a\n\n\xe2\x80\x94 k AAAA\n"};
	struct note note;

	for (size_t i = 0; i < COUNT_OF(notes); i++) {
		assert_ok(note_parse(
			arena_printf(&arena, "a\n\nb\n\n%s%s", notes[i].first, notes[i].second),
			&note, &err));
		assert_int_equal(note_check(&note, &key, NULL), notes[i].verdict);
	}
	for (size_t i = 0; i < COUNT_OF(malformed); i++)
		assert_false(
			note_parse(arena_printf(&arena, "%s%s", malformed[i], good), &note, &err));
	assert_false(note_parse(SLICE("a\n\n"), &note, &err));
	arena_free(&arena);
}

RUN_CASES(cmocka_unit_test(roots_match_the_vectors),
	  cmocka_unit_test(inclusion_proofs_match_the_vectors),
	  cmocka_unit_test(consistency_proofs_match_the_vectors),
	  cmocka_unit_test(checkpoints_are_reproduced_byte_for_byte),
	  cmocka_unit_test(signed_notes_match_the_vectors),
	  cmocka_unit_test(production_cosignatures_verify),
	  cmocka_unit_test(proof_files_match_the_vectors),
	  cmocka_unit_test(every_proof_in_trees_up_to_100_holds_and_no_corruption_does),
	  cmocka_unit_test(a_proof_file_carries_its_record_and_survives_no_changed_byte),
	  cmocka_unit_test(cosigned_checkpoints_are_as_specified_and_survive_no_changed_byte),
	  cmocka_unit_test(a_note_is_signed_unsigned_forged_or_malformed))
