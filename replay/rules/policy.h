/* What each sandbox or environment may use, and drafting that from runs known to be good. */
#pragma once

#include "replay/rules/act.h"
#include "schema/base/map.h"

enum resource {
	RESOURCE_TOOL,
	RESOURCE_HOST,
	RESOURCE_PATH,
	RESOURCE_CREDENTIAL,
	RESOURCE_NAMESPACE,
	RESOURCES,
};

/* One heading of a policy. */
struct grant {
	bool by_env; /* or else by sandbox */
	struct slice names;
	struct buf allowed[RESOURCES];
};

/* Start one as {0}. */
struct policy {
	bool given;
	LIST(struct grant) grants;
	struct arena arena;
};

MUST_USE bool policy_load(struct policy *policy, const struct scan_options *options,
			  struct err *err);
void policy_free(struct policy *policy);
/* "tools", "hosts", "paths", "credentials" or "namespaces" */
const char *resource_key(enum resource resource);
/* What the fact uses. False if it is nothing that a policy speaks of. */
bool resource_of(const struct rulebook *book, const struct act *act, const struct fact *fact,
		 enum resource *ret, struct slice *ret_name);
bool grant_covers(const struct grant *grant, struct slice sandbox, struct slice env);

/* Start one as {0}. */
struct draft {
	struct policy policy;
	struct map seen;
	uint64_t sessions;
};

/* Allow all that the session used, apart from calls that were refused. */
void draft_learn(struct draft *draft, struct scanner *scanner, const struct timeline *timeline);
void draft_write(const struct draft *draft, struct buf *out);
void draft_free(struct draft *draft);
