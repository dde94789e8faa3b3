#include "logd/ingest/unpack.h"

#define ZLIB_CONST
#include <stdlib.h>
#include <zlib.h>
#include <zstd.h>

#define GZIP_ONLY (16 + MAX_WBITS)

struct unpacker {
	ZSTD_DCtx *zstd; /* NULL for gzip */
	z_stream gzip;
	bool may_end;
	uint64_t packed, unpacked;
	struct err fault; /* told once what came before it has been given out */
	uint8_t out[128 * KIB];
};

static bool is_zstd(struct slice start)
{
	bool skippable = slice_starts(slice_from(start, 1), SLICE("\x2a\x4d\x18")) &&
			 (start.ptr[0] & 0xf0) == 0x50;

	return skippable || slice_starts(start, SLICE("\x28\xb5\x2f\xfd"));
}

struct unpacker *unpack_new(struct slice start)
{
	if (!is_zstd(start) && !slice_starts(start, SLICE("\x1f\x8b")))
		return NULL;
	struct unpacker *unpacker = mem_zeroed(1, sizeof(*unpacker));

	if (is_zstd(start) ? !(unpacker->zstd = ZSTD_createDCtx())
			   : inflateInit2(&unpacker->gzip, GZIP_ONLY) != Z_OK)
		err_fill(&unpacker->fault, ERR_INPUT, "there is no memory to unpack it");
	return unpacker;
}

static size_t step_zstd(struct unpacker *unpacker, struct slice *in)
{
	ZSTD_inBuffer from = {in->ptr, in->len, 0};
	ZSTD_outBuffer to = {unpacker->out, sizeof(unpacker->out), 0};
	size_t status = ZSTD_decompressStream(unpacker->zstd, &to, &from);

	if (ZSTD_isError(status))
		err_fill(&unpacker->fault, ERR_INPUT, "its Zstandard data is damaged: %s",
			 ZSTD_getErrorName(status));
	unpacker->may_end = !status;
	*in = slice_from(*in, from.pos);
	return to.pos;
}

/* Members may follow each other, and zeros may follow the last. */
static size_t step_gzip(struct unpacker *unpacker, struct slice *in)
{
	z_stream *stream = &unpacker->gzip;
	size_t given = MIN(in->len, MIB);

	if (unpacker->may_end && slice_skip(in, SLICE("\0")))
		return 0;
	if (unpacker->may_end)
		inflateReset(stream);
	stream->next_in = in->ptr;
	stream->avail_in = (uInt)given;
	stream->next_out = unpacker->out;
	stream->avail_out = sizeof(unpacker->out);
	int status = inflate(stream, Z_NO_FLUSH);

	if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR)
		err_fill(&unpacker->fault, ERR_INPUT, "its gzip data is damaged: %s",
			 stream->msg ? stream->msg : zError(status));
	unpacker->may_end = status == Z_STREAM_END;
	*in = slice_from(*in, given - stream->avail_in);
	return sizeof(unpacker->out) - stream->avail_out;
}

bool unpack_next(struct unpacker *unpacker, struct slice *in, struct slice *ret, struct err *err)
{
	size_t before = in->len;
	size_t made = 0;

	while (!made && !unpacker->fault.kind && (in->len || !unpacker->may_end)) {
		made = unpacker->zstd ? step_zstd(unpacker, in) : step_gzip(unpacker, in);
		if (!in->len)
			break;
	}
	unpacker->packed += before - in->len;
	unpacker->unpacked += made;
	*ret = slice_of(unpacker->out, made);
	if (unpacker->unpacked > unpack_allowance(unpacker->packed))
		return err_set(err, ERR_INPUT, UNPACK_TOO_DENSE);
	if (made || !unpacker->fault.kind)
		return true;
	*err = unpacker->fault;
	return false;
}

bool unpack_finish(const struct unpacker *unpacker, struct err *err)
{
	return unpacker->may_end || err_set(err, ERR_INPUT, "its %s data is cut short",
					    unpacker->zstd ? "Zstandard" : "gzip");
}

void unpack_free(struct unpacker *unpacker)
{
	if (unpacker && unpacker->zstd)
		ZSTD_freeDCtx(unpacker->zstd);
	else if (unpacker)
		inflateEnd(&unpacker->gzip);
	free(unpacker);
}

bool unpack_is_bomb(struct slice start)
{
	struct unpacker *trial = unpack_new(start);
	struct slice out;
	struct err ignored;

	while (trial && unpack_next(trial, &start, &out, &ignored) && out.len)
		;
	bool bomb = trial && trial->unpacked > unpack_allowance(trial->packed);

	unpack_free(trial);
	return bomb;
}
