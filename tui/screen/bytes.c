/* One stored record: raw, with its proof, or as exact bytes in hex. */
#include "tui/screen/views.h"

struct bytes {
	struct view view;
	struct record record;
	enum step_proof proof;
	struct buf payload;
	size_t per_row;
};

static struct bytes *bytes_of(struct view *view)
{
	return (struct bytes *)view;
}

static void title(struct view *view, struct buf *out)
{
	buf_add_str(out, view->ops->draw_row ? "hex" : "raw");
}

static void close_bytes(struct view *view)
{
	buf_free(&bytes_of(view)->payload);
}

static struct shown_record record(struct view *view)
{
	return (struct shown_record){&bytes_of(view)->record, bytes_of(view)->proof};
}

static void detail(struct view *view, struct page *page)
{
	page_record(page, record(view));
}

/* Each byte takes four cells, and the offset and the gaps thirteen. */
static int fit_rows(struct view *view)
{
	struct bytes *bytes = bytes_of(view);
	size_t offset = view->cursor * bytes->per_row;
	size_t per_row = 32;

	while (per_row > 4 && 4 * per_row + per_row / 8 + 13 > terminal_width())
		per_row /= 2;
	if (per_row != bytes->per_row) {
		bytes->per_row = per_row;
		view->cursor = offset / per_row;
		view_changed(view, (bytes->payload.len + per_row - 1) / per_row);
	}
	return WAIT_IDLE;
}

static void draw_row(struct view *view, size_t row, struct pen *pen)
{
	struct bytes *bytes = bytes_of(view);
	struct slice shown =
		slice_head(slice_from(bytes->record.payload, row * bytes->per_row), bytes->per_row);
	struct slice needle = pen->needle;

	pen->needle = (struct slice){0};
	pen_printf(pen, STYLE_QUIET, "%08zx", row * bytes->per_row);
	for (size_t i = 0; i < bytes->per_row; i++) {
		pen_take(pen, i % 8 ? 1 : 2);
		if (i >= shown.len)
			pen_take(pen, 2);
		else
			pen_printf(pen,
				   shown.ptr[i] < ' ' || shown.ptr[i] > '~' ? STYLE_WARNING
									    : STYLE_PLAIN,
				   "%02x", shown.ptr[i]);
	}
	pen_str(pen, STYLE_QUIET, sign(" │", " |"));
	pen->needle = needle;
	pen->around = bytes->record.payload;
	for (size_t i = 0; i < shown.len; i++) {
		if (shown.ptr[i] < ' ' || shown.ptr[i] > '~')
			pen_repeat(pen, STYLE_WARNING, ".", 1);
		else
			pen_text(pen, STYLE_PLAIN, slice_of(shown.ptr + i, 1));
	}
}

static bool row_matches(struct view *view, size_t row, struct slice needle)
{
	struct bytes *bytes = bytes_of(view);
	struct slice rest = slice_from(bytes->record.payload, row * bytes->per_row);

	return needle_find(slice_head(rest, bytes->per_row + needle.len - 1), needle) !=
	       SLICE_NOT_FOUND;
}

static const char *empty(struct view *view)
{
	return bytes_of(view)->record.erased ? "The payload was erased." : "The payload is empty.";
}

static void draw_status(struct view *view, struct pen *pen)
{
	pen_printf(pen, STYLE_PLAIN, "%s bytes", text_count(bytes_of(view)->payload.len).text);
}

static const struct view_ops raw_ops = {
	.scope = IN_BYTES,
	.title = title,
	.close = close_bytes,
	.detail = detail,
	.draw_status = draw_status,
	.record = record,
};

static const struct view_ops hex_ops = {
	.scope = IN_BYTES,
	.title = title,
	.close = close_bytes,
	.draw_row = draw_row,
	.empty = empty,
	.draw_status = draw_status,
	.work = fit_rows,
	.record = record,
	.item_matches = row_matches,
};

void bytes_open(struct ui *ui, struct shown_record shown, bool hex)
{
	struct bytes *bytes = view_new(ui, hex ? &hex_ops : &raw_ops, sizeof(*bytes));

	buf_add(&bytes->payload, shown.record->payload);
	bytes->record = *shown.record;
	bytes->record.payload = buf_slice(&bytes->payload);
	bytes->proof = shown.proof;
	/* The two forms replace each other. */
	if (ui_top(ui)->ops->scope == IN_BYTES)
		ui_pop(ui);
	ui_push(ui, &bytes->view);
}
