#include "logd/index/summaries.h"

#include <pthread.h>
#include <zstd.h>

#include "schema/base/encoding.h"
#include "schema/derive/derive.h"
#include "schema/sql.h"

/* No signed note can start like this, since a note's text holds no NUL. */
#define SIGNED_AS "tracewax summary\0"

/* Far above what a block's sessions can make. */
#define SHARES_BYTES_MAX (64 * MIB)

static uint64_t version;

static void work_out_version(void)
{
	struct buf rules = {0};

	/* A new adapter counts what older releases take for unparsed. */
	buf_printf(&rules, "%d\n%s", DERIVE_VERSION, sql_index);
	for (const struct adapter *const *adapter = adapters; *adapter; adapter++)
		buf_printf(&rules, "%u %s\n", (*adapter)->number, (*adapter)->name);
	version = big_endian_get(hash_of(buf_slice(&rules)).bytes, sizeof(version)) & INT64_MAX;
	buf_free(&rules);
}

uint64_t derivation_version(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, work_out_version);
	return version;
}

struct hash summary_shares_hash(struct slice ids, struct slice packed)
{
	uint8_t len[sizeof(uint64_t)];
	struct hasher hasher;

	big_endian_put(len, ids.len, sizeof(len));
	hasher_start(&hasher);
	hasher_add(&hasher, slice_of(len, sizeof(len)));
	hasher_add(&hasher, ids);
	hasher_add(&hasher, packed);
	return hasher_finish(&hasher);
}

bool summary_shares_take(struct slice column, struct buf *out)
{
	const size_t size = ZSTD_getFrameContentSize(column.ptr, column.len);

	out->len = 0;
	if (size > SHARES_BYTES_MAX ||
	    ZSTD_decompress(buf_reserve(out, size), size, column.ptr, column.len) != size)
		return false;
	out->len = size;
	return true;
}

static bool compress_shares(const struct buf *shares, struct buf *out, struct err *err)
{
	const size_t room = ZSTD_compressBound(shares->len);
	const size_t size =
		ZSTD_compress(buf_reserve(out, room), room, shares->ptr, shares->len, 1);

	if (ZSTD_isError(size))
		return err_set(err, ERR_SYSTEM, "%s", ZSTD_getErrorName(size));
	out->len = size;
	return true;
}

struct summary_head summary_head_of(const struct summary *summary, struct hash root,
				    struct hash frame)
{
	struct summary_head head = {
		.first = summary->first,
		.end = summary->first + summary->count,
		.oldest = summary->shares.len ? summary->shares.items[0].row.id : UINT64_MAX,
		.root = root,
		.frame = frame,
		.shares =
			summary_shares_hash(buf_slice(&summary->ids), buf_slice(&summary->packed)),
		.marks = buf_slice(&summary->marks),
	};

	for (size_t i = 0; i < summary->shares.len; i++)
		head.opened += summary->shares.items[i].opens;
	return head;
}

void summary_head_pack(struct buf *out, const struct summary_head *head)
{
	varint_add(out, head->first);
	varint_add(out, head->end);
	varint_add(out, head->opened);
	varint_add(out, head->oldest);
	buf_add(out, hash_slice(&head->root));
	buf_add(out, hash_slice(&head->frame));
	buf_add(out, hash_slice(&head->shares));
	buf_add(out, head->marks);
}

static bool unpack_head(struct slice in, struct summary_head *ret)
{
	bool ok = varint_take(&in, &ret->first) && varint_take(&in, &ret->end) &&
		  varint_take(&in, &ret->opened) && varint_take(&in, &ret->oldest) &&
		  slice_take_copy(&in, &ret->root, HASH_SIZE) &&
		  slice_take_copy(&in, &ret->frame, HASH_SIZE) &&
		  slice_take_copy(&in, &ret->shares, HASH_SIZE);

	ret->marks = in;
	return ok && ret->first < ret->end;
}

static struct hash row_hash(const struct hash *link, struct slice head)
{
	uint8_t rules[sizeof(uint64_t)];
	struct hasher hasher;

	big_endian_put(rules, derivation_version(), sizeof(rules));
	hasher_start(&hasher);
	hasher_add(&hasher, SLICE(SIGNED_AS));
	hasher_add(&hasher, slice_of(rules, sizeof(rules)));
	hasher_add(&hasher, hash_slice(link));
	hasher_add(&hasher, head);
	return hasher_finish(&hasher);
}

struct message {
	uint8_t bytes[sizeof(SIGNED_AS) - 1 + HASH_SIZE];
};

static struct message message_of(const struct hash *hash)
{
	struct message message = {SIGNED_AS};

	memcpy(message.bytes + sizeof(message.bytes) - HASH_SIZE, hash->bytes, HASH_SIZE);
	return message;
}

bool summary_row_take(struct query *query, struct summary_row *ret)
{
	struct slice signature = column_blob(query, 2);
	struct slice head = column_blob(query, 3);

	if (!slice_copy(column_blob(query, 1), &ret->link, HASH_SIZE) ||
	    signature.len != SIGNATURE_SIZE || !unpack_head(head, &ret->head) ||
	    ret->head.first != column_int(query, 0))
		return false;
	memcpy(ret->signature, signature.ptr, SIGNATURE_SIZE);
	ret->hash = row_hash(&ret->link, head);
	return true;
}

bool summary_row_is_signed(const struct summary_row *row, const struct vkey *identity)
{
	const struct message message = message_of(&row->hash);

	return vkey_verify(identity, slice_of(&message, sizeof(message)),
			   slice_of(row->signature, SIGNATURE_SIZE));
}

/* A link vouches for the row that it names, so only one that we signed for this tree is named. */
static bool find_link(struct db *db, const struct span *before, const struct vkey *identity,
		      struct hash *ret, struct err *err)
{
	struct query query = db_query(db, "SELECT first, link, signature, head FROM summaries "
					  "WHERE first < ? ORDER BY first DESC LIMIT 1");
	struct summary_row row;

	query_int(&query, before->end);
	if (query_row(&query) && summary_row_take(&query, &row) && row.head.end == before->end &&
	    hash_equal(row.head.root, span_root(before)) && summary_row_is_signed(&row, identity))
		*ret = row.hash;
	return query_finish(&query, err);
}

static struct slice never_null(const struct buf *buf)
{
	return buf->ptr ? buf_slice(buf) : SLICE("");
}

bool summaries_put(struct db *db, const struct summary *summary, const struct summary_head *head,
		   const struct span *before, const struct signer *identity, struct err *err)
{
	uint8_t signature[SIGNATURE_SIZE];
	struct hash link = {0};
	struct buf packed = {0};
	struct buf shares = {0};

	if (!find_link(db, before, signer_vkey(identity), &link, err) ||
	    !compress_shares(&summary->packed, &shares, err)) {
		buf_free(&shares);
		return false;
	}
	summary_head_pack(&packed, head);
	const struct hash hash = row_hash(&link, buf_slice(&packed));
	const struct message message = message_of(&hash);
	struct query query = db_query(db, "REPLACE INTO summaries VALUES (?, ?, ?, ?, ?, ?)");

	signer_sign(identity, slice_of(&message, sizeof(message)), signature);
	query_int(&query, head->first);
	query_blob(&query, hash_slice(&link));
	query_blob(&query, slice_of(signature, sizeof(signature)));
	query_blob(&query, buf_slice(&packed));
	query_blob(&query, never_null(&summary->ids));
	query_blob(&query, buf_slice(&shares));
	bool ok = query_run(&query, err);

	buf_free(&packed);
	buf_free(&shares);
	return ok;
}
