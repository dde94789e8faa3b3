/* The one table of keys. It drives input, the help view, the hint line and the manual. */
#pragma once

#include "schema/base/buf.h"

enum action {
	ACTION_NONE,
	ACTION_UP,
	ACTION_DOWN,
	ACTION_LEFT,
	ACTION_RIGHT,
	ACTION_PAGE_UP,
	ACTION_PAGE_DOWN,
	ACTION_HALF_UP,
	ACTION_HALF_DOWN,
	ACTION_FIRST,
	ACTION_LAST,
	ACTION_LIST_UP,
	ACTION_LIST_DOWN,
	ACTION_OPEN,
	ACTION_BACK,
	ACTION_CANCEL,
	ACTION_QUIT,
	ACTION_SUSPEND,
	ACTION_REDRAW,
	ACTION_HELP,
	ACTION_FOCUS,
	ACTION_ZOOM,
	ACTION_WRAP,
	ACTION_FIND,
	ACTION_NEXT_HIT,
	ACTION_PREVIOUS_HIT,
	ACTION_NEXT_ERROR,
	ACTION_PREVIOUS_ERROR,
	ACTION_FILTER,
	ACTION_GO,
	ACTION_FOLLOW,
	ACTION_CHAIN,
	ACTION_CHECK,
	ACTION_RAW,
	ACTION_HEX,
	ACTION_REPLAY,
	ACTION_SORT,
	ACTION_PARTNER,
	ACTION_FOLD,
	ACTION_FOLD_ALL,
	ACTION_BOOKKEEPING,
	ACTION_PLAY,
	ACTION_SLOWER,
	ACTION_FASTER,
};

/* Where a key works: a bit for each kind of view. */
enum scope {
	IN_SESSIONS = 1 << 0,
	IN_TIMELINE = 1 << 1,
	IN_REPLAY = 1 << 2,
	IN_CHAIN = 1 << 3,
	IN_RECORDS = 1 << 4,
	IN_BYTES = 1 << 5,
	IN_HELP = 1 << 6,
	IN_ALL = (1 << 7) - 1,
};

struct binding {
	enum action action;
	unsigned scopes;
	int keys[3];
	const char *help;
	const char *hint; /* a word for the hint line, if it earns a place there */
};

/* ACTION_NONE ends it. The first row that fits a key wins. */
extern const struct binding bindings[];

enum action keys_action(int key, enum scope scope);
/* Append the names of at most `most` of its keys: "j, Down". */
void keys_name(const struct binding *binding, size_t most, struct buf *out);
/* Append the names of the views that it works in, or "all". */
void keys_name_scopes(unsigned scopes, struct buf *out);
/* Append the whole table as Markdown. */
void keys_manual(struct buf *out);
