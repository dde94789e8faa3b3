/*
 * An adapter reads one format. It files a payload under a session when that arrives, and turns
 * stored records into events whenever they are read. It does no I/O, reads no clock, and gives
 * the same answer every time: verification compares its counts with those stored.
 */
#pragma once

#include "schema/base/map.h"
#include "schema/event/event.h"
#include "schema/proof/record.h"

/* Where a payload belongs. Either may be missing. */
struct filing {
	struct json session;
	struct json id; /* makes sending it again safe */
};

/* The id's text, or nothing where it is missing or null. */
struct slice filing_id(const struct filing *filing, struct arena *arena);

/* One adapter's pass over one session. */
struct reading {
	struct arena *arena; /* for whatever emitted events point to */
	bool counting;	     /* only a tally is wanted, so texts and extras may be left out */
	struct map memory;   /* the adapter's own notes from record to record */
	struct deriver *deriver;
};

/* Takes the records that an adapter cuts. `session`, unless empty, overrides the record's own. */
struct splitter {
	void (*take)(struct splitter *splitter, struct slice payload, struct slice session);
	struct slice file_name; /* for formats that name no session */
	void *context;
};

struct adapter {
	const char *name;
	const char *summary;
	uint16_t number; /* stored in every record: never change or reuse one */
	/* Each record reads the same whatever came before it, so counts can be added up. */
	bool stands_alone;
	/* A file is one session, and a record that names none belongs to that of its neighbours. */
	bool one_session;

	/* Optional: whether a JSON value from near the start of a file is in this format. */
	bool (*detect)(struct json value);
	unsigned vagueness; /* of the adapters that say yes, the least vague wins */
	/*
	 * Optional: cut one value or request body into records. If it cannot, it fails before
	 * giving any, and the whole is stored as one record.
	 */
	bool (*split)(struct slice whole, struct splitter *splitter, struct err *err);
	/* False, with the cause, if the payload is unreadable. It is stored all the same. */
	bool (*file)(struct slice payload, struct arena *arena, struct filing *ret,
		     struct err *err);

	/*
	 * Give one of these two. `read` streams: the payload lasts for the call only, and failure
	 * shows the record as unparsed. `read_all` gets the session's records of this format
	 * together, sets each event's `record`, and calls reading_unparsed itself.
	 */
	bool (*read)(struct reading *reading, const struct record *record, struct err *err);
	void (*read_all)(struct reading *reading, const struct record *records, size_t count);
	/* Optional: relate all of the session's events to each other. Must change no count. */
	void (*link)(struct reading *reading, struct event *events, size_t count);
};

void reading_emit(struct reading *reading, const struct event *event);
void reading_unparsed(struct reading *reading, const struct record *record, const char *cause);
/* Show the session under a name that its records give, in place of the one it was filed under. */
void reading_name_session(struct reading *reading, struct slice name);

/* Every file NAME.c in schema/formats defines `adapter_NAME`. NULL ends the list. */
extern const struct adapter *const adapters[];

const struct adapter *adapter_by_name(struct slice name);
const struct adapter *adapter_by_number(uint16_t number);
const struct adapter *adapter_detect(struct json value);
/* "unknown" for a format from a later release. */
const char *adapter_name(uint16_t number);
/* "events, claude-code" */
void adapter_list_names(struct buf *out);
