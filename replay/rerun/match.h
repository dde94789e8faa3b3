/* Finding the cue for what the agent sends. The caller holds the re-run's lock. */
#pragma once

#include "replay/rerun/rerun.h"

enum match_outcome {
	MATCH_SERVE,
	MATCH_LIVE,
	MATCH_DIVERGED,
};

/*
 * Different messages may come in any order, and equal ones are taken first to last. `request` is
 * NULL for an MCP message. With MATCH_SERVE `*ret` is the cue, now used.
 */
enum match_outcome match_cue(struct rerun *rerun, struct role *role, const struct request *request,
			     struct json sent, struct cue **ret);
/* The earliest cue before the fork that is still unused, or NULL. */
const struct cue *match_first_unused(const struct script *script);
/* Only the first divergence is kept. */
void match_diverge(struct rerun *rerun, const char *what, const struct cue *cue);
