#include "schema/proof/statement.h"

#include "schema/base/text.h"
#include "schema/proof/fields.h"

void statement_count(struct statement *statement, const struct record *record, enum bundle_tag tag)
{
	struct extent *extent = LIST_FIND(&statement->sessions, record->session);

	extent->count++;
	extent->last = record->seq;
	statement->records++;
	statement->events += record->kind == RECORD_EVENT;
	statement->notes += record_kind_is_note(record->kind);
	statement->last = MAX(statement->last, record->seq);
	if (tag != BUNDLE_RECORD)
		ranges_add(tag == BUNDLE_ERASED ? &statement->erased : &statement->withheld,
			   record->seq, record->seq + 1);
}

void statement_format(const struct statement *statement, struct buf *out)
{
	const struct extent *sessions = statement->sessions.items;

	fields_put_count(out, "records", statement->records);
	if (statement->sessions.len)
		buf_printf(out, "range %" PRIu64 "-%" PRIu64 "\n", sessions[0].id, statement->last);
	if (statement->erased.len)
		fields_put_ranges(out, "erased", &statement->erased);
	if (statement->withheld.len)
		fields_put_ranges(out, "withheld", &statement->withheld);
	for (size_t i = 0; i < statement->sessions.len; i++)
		buf_printf(out, "session %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", sessions[i].id,
			   sessions[i].count, sessions[i].last);
}

void statement_describe(const struct statement *statement, struct buf *out)
{
	uint64_t sessions = statement->sessions.len;
	uint64_t others = statement->records -
			  MIN(sessions + statement->events + statement->notes, statement->records);

	buf_add_str(out, text_amount(statement->records, "record").text);
	if (sessions)
		buf_printf(out, " (%s, %s", text_amount(sessions, "session name").text,
			   text_amount(statement->events, "event").text);
	if (statement->notes)
		buf_printf(out, ", %s", text_amount(statement->notes, "note").text);
	if (others)
		buf_printf(out, ", %s other", text_count(others).text);
	buf_add_str(out, sessions ? ")" : "");
}

void statement_free(struct statement *statement)
{
	free(statement->sessions.items);
	ranges_free(&statement->erased);
	ranges_free(&statement->withheld);
	*statement = (struct statement){0};
}
