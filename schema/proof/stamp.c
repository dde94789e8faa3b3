#include "schema/proof/stamp.h"

#include <openssl/cms.h>
#include <openssl/err.h>
#include <openssl/ts.h>

#include "schema/base/file.h"
#include "schema/base/timestamp.h"

bool stamp_refuse(struct err *err, const char *what)
{
	const char *detail = "";
	const char *reason = ERR_reason_error_string(ERR_peek_last_error_data(&detail, NULL));

	err_fill(err, ERR_INPUT, reason ? "%s (%s)" : "%s", what, *detail ? detail : reason);
	ERR_clear_error();
	return false;
}

bool stamp_roots_load(const char *path, X509_STORE **ret, struct err *err)
{
	*ret = X509_STORE_new();
	return file_readable(path, err) &&
	       ((*ret && X509_STORE_load_file(*ret, path) &&
		 X509_STORE_set_purpose(*ret, X509_PURPOSE_TIMESTAMP_SIGN)) ||
		stamp_refuse(err, "it holds no certificate in PEM form") ||
		err_wrap(err, "%s", path));
}

static bool is_imprint_of(TS_MSG_IMPRINT *imprint, struct slice text)
{
	const ASN1_OCTET_STRING *bytes = TS_MSG_IMPRINT_get_msg(imprint);
	const struct hash digest = hash_of(text);
	const ASN1_OBJECT *algorithm = NULL;

	X509_ALGOR_get0(&algorithm, NULL, NULL, TS_MSG_IMPRINT_get_algo(imprint));
	return OBJ_obj2nid(algorithm) == NID_sha256 &&
	       slice_equal(
		       slice_of(ASN1_STRING_get0_data(bytes), (size_t)ASN1_STRING_length(bytes)),
		       hash_slice(&digest));
}

static int64_t whole_seconds(TS_TST_INFO *info)
{
	struct tm parts;

	return ASN1_TIME_to_tm(TS_TST_INFO_get_time(info), &parts) ? timegm(&parts) : 0;
}

static bool read_bound(TS_TST_INFO *info, int64_t *ret)
{
	const TS_ACCURACY *accuracy = TS_TST_INFO_get_accuracy(info);
	int64_t seconds = whole_seconds(info);
	/* A fraction of a second, in the time or in its accuracy, counts as a whole one. */
	int64_t margin =
		ASN1_STRING_length(TS_TST_INFO_get_time(info)) > (int)strlen("YYYYMMDDhhmmssZ");

	if (accuracy) {
		long stated = ASN1_INTEGER_get(TS_ACCURACY_get_seconds(accuracy));

		if (stated < 0 || stated > INT32_MAX)
			return false;
		margin += stated + (ASN1_INTEGER_get(TS_ACCURACY_get_millis(accuracy)) ||
				    ASN1_INTEGER_get(TS_ACCURACY_get_micros(accuracy)));
	}
	return seconds > 0 && !__builtin_mul_overflow(seconds + margin, TIME_SECOND, ret);
}

/* Through CMS, since libcrypto's PKCS #7 code knows neither RSA-PSS nor key identifiers. */
static TS_TST_INFO *open_token(struct slice token, CMS_ContentInfo **ret_signed)
{
	const uint8_t *at = token.ptr;
	CMS_ContentInfo *cms = *ret_signed = d2i_CMS_ContentInfo(NULL, &at, (long)token.len);

	if (!cms || at != token.ptr + token.len ||
	    OBJ_obj2nid(CMS_get0_type(cms)) != NID_pkcs7_signed ||
	    OBJ_obj2nid(CMS_get0_eContentType(cms)) != NID_id_smime_ct_TSTInfo ||
	    CMS_is_detached(cms))
		return NULL;
	const ASN1_OCTET_STRING *content = *CMS_get0_content(cms);

	at = ASN1_STRING_get0_data(content);
	return d2i_TS_TST_INFO(NULL, &at, ASN1_STRING_length(content));
}

static bool is_signed(CMS_ContentInfo *cms, X509_STORE *roots, int64_t seconds)
{
	X509_VERIFY_PARAM_set_time(X509_STORE_get0_param(roots), seconds);
	/* CMS_CADES demands the signed hash of the signer's certificate, as RFC 3161 does. */
	return sk_CMS_SignerInfo_num(CMS_get0_SignerInfos(cms)) == 1 &&
	       CMS_verify(cms, NULL, roots, NULL, NULL, CMS_BINARY | CMS_CADES);
}

bool stamp_read(struct slice token, struct slice text, X509_STORE *roots, int64_t *ret_time,
		struct err *err)
{
	CMS_ContentInfo *cms = NULL;
	TS_TST_INFO *info = open_token(token, &cms);
	bool ok = (info || stamp_refuse(err, "not an RFC 3161 token")) &&
		  (is_imprint_of(TS_TST_INFO_get_msg_imprint(info), text) ||
		   err_set(err, ERR_INPUT, "the timestamp is not of this checkpoint")) &&
		  (read_bound(info, ret_time) ||
		   err_set(err, ERR_INPUT, "the timestamp's time is impossible")) &&
		  (!roots || is_signed(cms, roots, whole_seconds(info)) ||
		   stamp_refuse(err, "the timestamp is not signed under the given certificates"));

	TS_TST_INFO_free(info);
	CMS_ContentInfo_free(cms);
	return ok;
}
