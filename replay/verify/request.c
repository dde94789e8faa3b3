#include "replay/verify/request.h"

#include <unistd.h>

#include "schema/base/file.h"

static bool read_limit(const char *name, const char *value, uint64_t *ret, struct err *err)
{
	return !value || slice_to_u64(slice_str(value), ret) ||
	       err_set(err, ERR_USAGE, "--%s takes a whole number, not \"%s\"", name, value);
}

bool verify_request_anchors(const struct verify_request *request, struct anchors *anchors,
			    struct err *err)
{
	for (size_t i = 0; i < request->trust.len; i++)
		if (!anchors_add_trust_file(anchors, request->trust.items[i], err))
			return false;
	for (size_t i = 0; i < request->checkpoints.len; i++)
		if (!anchors_add_checkpoint_file(anchors, request->checkpoints.items[i], err))
			return false;
	if (!anchors_set_policy(anchors, request->policy, request->path, err)) {
		if (request->policy)
			return false;
		err_prefix(err, "WARNING: the log's own witness policy is ignored");
		request->warn(err->text);
	}
	if (!read_limit("acknowledge", request->acknowledge, &anchors->acknowledged, err))
		return false;
	anchors->acknowledged += request->acknowledge != NULL;
	anchors->limit_unanchored = request->max_unanchored != NULL;
	anchors->limit_revocations = request->max_revocations != NULL;
	return (!request->tsa_certs ||
		stamp_roots_load(request->tsa_certs, &anchors->stamp_roots, err)) &&
	       read_limit("max-unanchored", request->max_unanchored, &anchors->max_unanchored,
			  err) &&
	       read_limit("max-revocations", request->max_revocations, &anchors->max_revocations,
			  err) &&
	       (request->no_pin || anchors_add_pin(anchors, request->path, err));
}

static bool check_options(const struct verify_request *request, bool is_proof, struct err *err)
{
	const char *stray = request->tsa_certs ? "tsa-certs" : "max-revocations";

	if (is_proof && (request->ask || request->tsa_certs || request->max_revocations))
		return err_set(err, ERR_USAGE, "--%s does not go with a proof",
			       request->ask ? "ask" : stray);
	return is_proof || !request->payload ||
	       err_set(err, ERR_USAGE, "--payload is for a proof file, and %s is none",
		       request->path);
}

bool verify_request_run(const struct verify_request *request, verify_path_fn *check,
			struct verify_result *ret, struct err *err)
{
	if (!request->path)
		return err_set(
			err, ERR_USAGE,
			"name a bundle, a proof or a log's folder; there is no home folder to look in");
	bool is_proof = proofs_recognise(request->path);

	if (!verify_request_anchors(request, &ret->anchors, err))
		return false;
	/* An argument that names nothing is mistyped, unless a log is pinned there. */
	if (request->path_is_argument && !ret->anchors.pinned && access(request->path, F_OK) != 0)
		return err_errno(err, "cannot open %s", request->path);
	if (!check_options(request, is_proof, err) ||
	    !(is_proof ? proofs_check(request->path, &ret->anchors, request->payload, &ret->proof,
				      &ret->report, err)
		       : check(request, &ret->anchors, &ret->report, err)))
		return false;
	ret->verdict = report_verdict(&ret->report, &ret->anchors);
	if (request->json) {
		buf_add_byte(&ret->json, '{');
		report_put_members(&ret->report, &ret->anchors, &ret->json);
	} else {
		report_headline(&ret->report, &ret->anchors, &ret->headline);
		report_details(&ret->report, &ret->anchors, FOR_OWNER, &ret->details);
	}
	return true;
}

int verify_result_status(const struct verify_result *result)
{
	return result->verdict == VERDICT_INTACT ? 0 : result->verdict == VERDICT_TAMPERED ? 1 : 3;
}

void verify_result_free(struct verify_result *result)
{
	buf_free(&result->headline);
	buf_free(&result->details);
	buf_free(&result->json);
	report_free(&result->report);
	proofs_free(&result->proof);
	anchors_free(&result->anchors);
}

void verify_request_free(struct verify_request *request)
{
	free(request->trust.items);
	free(request->checkpoints.items);
}
