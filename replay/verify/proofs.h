/* Checks an inclusion or consistency proof, without the log. */
#pragma once

#include "replay/verify/report.h"
#include "schema/proof/tlog_proof.h"

/* What a proof says. It is proved only if the report has no problem. Start one as {0}. */
struct proof_facts {
	struct buf bytes, payload;
	struct tlog_proof file;
	struct record record;
	enum disclosure disclosure;
	struct checkpoint older, newer;
	const char *signer_from; /* NULL if no key was given */
	struct vkey signer;
};

/* Whether the file starts like an inclusion or a consistency proof. */
bool proofs_recognise(const char *path);
/*
 * The file `payload`, unless NULL, is what the record is said to hold. A proof that is malformed or
 * wrong is a problem in the report, which points into `anchors` and `proof`.
 */
MUST_USE bool proofs_check(const char *path, const struct anchors *anchors, const char *payload,
			   struct proof_facts *proof, struct report *report, struct err *err);
void proofs_free(struct proof_facts *proof);
