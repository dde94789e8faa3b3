/* RFC 3161 timestamps of a checkpoint's text, through libcrypto. Everything here is DER. */
#pragma once

#include "schema/base/buf.h"
#include "schema/base/err.h"
#include "schema/proof/hash.h" /* which chooses how much of OpenSSL is declared */

#define STAMP_SIZE_MAX (64 * KIB)

/* The certificates of the timestamp authorities that a verifier trusts. */
struct x509_store_st;

/* Give `*ret` to X509_STORE_free whatever the result. */
MUST_USE bool stamp_roots_load(const char *path, struct x509_store_st **ret, struct err *err);

/* Append a request for the SHA-256 of `text`, which asks for the authority's certificate. */
void stamp_request(struct slice text, struct buf *out);
/* Append the token that an authority's reply grants. */
MUST_USE bool stamp_take_token(struct slice reply, struct buf *out, struct err *err);
/*
 * The time by which the token says that `text` existed: its own plus its accuracy, rounded up to a
 * second. Fails if it is of other bytes, or, unless `roots` is NULL, if it is not signed under one
 * of them by a certificate that was valid at its time.
 */
MUST_USE bool stamp_read(struct slice token, struct slice text, struct x509_store_st *roots,
			 int64_t *ret_time, struct err *err);

/* Fill `err` with `what` and libcrypto's reason, and give false. */
bool stamp_refuse(struct err *err, const char *what);
