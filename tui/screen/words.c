#include "replay/render/value.h"
#include "schema/adapters/adapter.h"
#include "tui/screen/views.h"

enum style proof_style(enum step_proof proof)
{
	if (proof == STEP_FAILED)
		return STYLE_ALARM;
	return proof == STEP_SIGNED ? STYLE_PLAIN : STYLE_GOOD;
}

struct slice short_name(struct slice name)
{
	static const char form[] = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
	bool uuid = name.len == sizeof(form) - 1;

	for (size_t i = 0; uuid && i < name.len; i++)
		uuid = (name.ptr[i] == '-') == (form[i] == '-');
	return uuid ? slice_head(name, 8) : name;
}

static void add_payload(struct page *page, const struct record *record)
{
	struct json value;
	struct err ignored;

	if (record->erased) {
		page_printf(page, LINE_ASIDE, "The payload was erased; its commitment remains.");
		return;
	}
	if (json_parse(record->payload, &value, &ignored))
		render_json(page, value);
	else
		page_add_text(page, LINE_TEXT, 0, 0, record->payload);
}

void page_record(struct page *page, struct shown_record shown)
{
	const struct record *record = shown.record;

	page_printf(page, LINE_HEADING, "record %" PRIu64 ": %s, %s, %s", record->seq,
		    record->kind == RECORD_EVENT ? adapter_name(record->format)
						 : record_kind_name(record->kind),
		    text_bytes(record->payload.len).text,
		    shown.proof == STEP_FAILED ? "FAILED: its block is not what was signed"
					       : step_proof_name(shown.proof));
	page_tone(page, shown.proof == STEP_FAILED ? TONE_FAILURE : TONE_PLAIN);
	page_printf(page, LINE_FACT, "hash:     %s", hash_hex(record->hash).text);
	page_printf(page, LINE_FACT, "previous: %s", hash_hex(record->prev).text);
	page_printf(page, LINE_FACT, "content:  %s", hash_hex(record->commitment).text);
	page_printf(page, LINE_FACT, "received: %s", time_rfc3339(record->time).text);
	if (record->session)
		page_printf(page, LINE_FACT, "session:  @%" PRIu64 ", place %" PRIu64,
			    record->session, record->index);
	add_payload(page, record);
}

void draw_place(struct view *view, struct pen *pen, const char *noun)
{
	if (view->rows)
		pen_printf(pen, STYLE_PLAIN, "%s %s of %s", noun, text_count(view->cursor + 1).text,
			   text_count(view->rows).text);
}
