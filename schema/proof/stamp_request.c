/* Asking an RFC 3161 authority for a timestamp, and unwrapping its reply. */
#include "schema/proof/stamp.h"

#include <openssl/ts.h>

/* For libcrypto's calls that fail only when memory runs out. */
static void stamp_require(bool ok)
{
	if (!ok)
		abort();
}

/* It has no nonce: an earlier token for the same checkpoint would prove no less. */
void stamp_request(struct slice text, struct buf *out)
{
	struct hash digest = hash_of(text);
	TS_REQ *request = TS_REQ_new();
	TS_MSG_IMPRINT *imprint = TS_MSG_IMPRINT_new();
	X509_ALGOR *algorithm = X509_ALGOR_new();
	uint8_t *der = NULL;

	stamp_require(request && imprint && algorithm &&
		      X509_ALGOR_set0(algorithm, OBJ_nid2obj(NID_sha256), V_ASN1_NULL, NULL) &&
		      TS_MSG_IMPRINT_set_algo(imprint, algorithm) &&
		      TS_MSG_IMPRINT_set_msg(imprint, digest.bytes, HASH_SIZE) &&
		      TS_REQ_set_version(request, 1) && TS_REQ_set_msg_imprint(request, imprint) &&
		      TS_REQ_set_cert_req(request, 1));
	int len = i2d_TS_REQ(request, &der);

	stamp_require(len > 0);
	buf_add(out, slice_of(der, (size_t)len));
	OPENSSL_free(der);
	X509_ALGOR_free(algorithm);
	TS_MSG_IMPRINT_free(imprint);
	TS_REQ_free(request);
}

/* A member of the reply, whole, if it is a SEQUENCE. */
static struct slice member_of(const ASN1_SEQUENCE_ANY *reply, int place)
{
	const ASN1_TYPE *member = sk_ASN1_TYPE_value(reply, place);

	if (!member || ASN1_TYPE_get(member) != V_ASN1_SEQUENCE)
		return SLICE("");
	return slice_of(ASN1_STRING_get0_data(member->value.sequence),
			(size_t)ASN1_STRING_length(member->value.sequence));
}

/* d2i_TS_RESP would read the token as PKCS #7, which cannot name a signer by key identifier. */
bool stamp_take_token(struct slice reply, struct buf *out, struct err *err)
{
	ASN1_SEQUENCE_ANY *members = d2i_ASN1_SEQUENCE_ANY(NULL, &reply.ptr, (long)reply.len);
	struct slice der = member_of(members, 0);
	TS_STATUS_INFO *info = d2i_TS_STATUS_INFO(NULL, &der.ptr, (long)der.len);
	long status = info ? ASN1_INTEGER_get(TS_STATUS_INFO_get0_status(info)) : 0;
	bool ok =
		(info || stamp_refuse(err, "not an RFC 3161 reply")) &&
		(status == TS_STATUS_GRANTED || status == TS_STATUS_GRANTED_WITH_MODS ||
		 err_set(err, ERR_INPUT, "the authority refused the request (status %ld)", status));

	if (ok)
		buf_add(out, member_of(members, 1));
	TS_STATUS_INFO_free(info);
	sk_ASN1_TYPE_pop_free(members, ASN1_TYPE_free);
	return ok;
}
