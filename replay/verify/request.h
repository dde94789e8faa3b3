/* One run of `tracewax verify` or `tracewax-verify`, from its options to its words or JSON. */
#pragma once

#include "replay/verify/proofs.h"

struct path_list {
	const char **items;
	size_t len, cap;
};

/* The options as they were typed; NULL where one was not given. */
struct verify_request {
	const char *path;
	bool path_is_argument; /* and not from --log or the default */
	bool json, no_pin, ask;
	struct path_list trust, checkpoints;
	const char *policy, *tsa_certs, *payload, *max_unanchored, *max_revocations, *acknowledge;
	void (*warn)(const char *text);
};

/* Start one as {0}. */
struct verify_result {
	struct anchors anchors;
	struct report report;
	struct proof_facts proof;
	enum verdict verdict;
	struct buf headline, details; /* as report_headline and report_details write them */
	struct buf json;	      /* in their place: an object without its closing brace */
};

/* Checks the log or bundle that the request names. */
typedef bool verify_path_fn(const struct verify_request *request, struct anchors *anchors,
			    struct report *report, struct err *err);

/* Read the files that the request names, and the policy and the pin of its log. */
MUST_USE bool verify_request_anchors(const struct verify_request *request, struct anchors *anchors,
				     struct err *err);
/* Check a proof, or else call `check`. False if there is no verdict. */
MUST_USE bool verify_request_run(const struct verify_request *request, verify_path_fn *check,
				 struct verify_result *ret, struct err *err);
/* The exit status: 0 for intact, 1 for tampered and 3 for the other two. */
int verify_result_status(const struct verify_result *result);
void verify_result_free(struct verify_result *result);
void verify_request_free(struct verify_request *request);
