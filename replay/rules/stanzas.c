#include "replay/rules/stanzas.h"

#include "schema/base/file.h"

static bool is_gap(uint8_t byte)
{
	return byte == ',' || byte <= ' ';
}

bool items_next(struct slice *list, struct slice *ret)
{
	size_t len = 0;

	while (list->len && is_gap(list->ptr[0]))
		*list = slice_from(*list, 1);
	while (len < list->len && !is_gap(list->ptr[len]))
		len++;
	return len && slice_take(list, len, ret);
}

/* Not fnmatch, since the text may hold NUL. */
static bool item_fits(struct slice item, struct slice text)
{
	size_t at = 0;
	size_t after_star = 0;
	size_t resume = 0;

	for (size_t i = 0; i < text.len;) {
		size_t escape = at + 1 < item.len && item.ptr[at] == '\\';

		if (at < item.len && item.ptr[at] == '*') {
			after_star = ++at;
			resume = i;
		} else if (at < item.len &&
			   (item.ptr[at] == '?' || item.ptr[at + escape] == text.ptr[i])) {
			at += 1 + escape;
			i++;
		} else if (after_star) {
			at = after_star;
			i = ++resume;
		} else {
			return false;
		}
	}
	while (at < item.len && item.ptr[at] == '*')
		at++;
	return at == item.len;
}

bool items_match(struct slice list, struct slice text)
{
	for (struct slice item; items_next(&list, &item);)
		if (item_fits(item, text))
			return true;
	return false;
}

void item_add(struct buf *out, struct slice text)
{
	for (size_t i = 0; i < text.len; i++) {
		uint8_t byte = is_gap(text.ptr[i]) || text.ptr[i] > '~' ? '?' : text.ptr[i];

		if (strchr("*?\\#", byte) && byte == text.ptr[i])
			buf_add_byte(out, '\\');
		buf_add_byte(out, byte);
	}
	if (!text.len)
		buf_add_str(out, "-");
}

static bool take_heading(struct slice row, struct arena *arena, struct stanza_line *line,
			 struct err *err)
{
	struct slice inside = slice_from(slice_head(row, row.len - 1), 1);
	struct slice kind;

	if (!slice_ends(row, SLICE("]")) || !items_next(&inside, &kind) || !slice_trim(inside).len)
		return err_set(err, ERR_INPUT, "a heading has the form [KIND NAME]");
	line->kind = arena_copy(arena, kind);
	line->name = arena_copy(arena, slice_trim(inside));
	line->key = line->value = (struct slice){0};
	return true;
}

static bool take_setting(struct slice row, struct slice *rest, size_t *number, struct arena *arena,
			 struct stanza_line *line, struct err *err)
{
	struct buf value = {0};
	struct slice key;

	if (!slice_cut(&row, '=', &key) || !slice_trim(key).len)
		return err_set(err, ERR_INPUT, "expected [KIND NAME] or KEY = VALUE");
	if (!line->kind.len)
		return err_set(err, ERR_INPUT, "a [KIND NAME] heading must come first");
	buf_add(&value, slice_trim(row));
	for (struct slice ahead = *rest; slice_split(&ahead, '\n', &row) && row.len &&
					 (row.ptr[0] == ' ' || row.ptr[0] == '\t');
	     *rest = ahead) {
		++*number;
		if (slice_starts(slice_trim(row), SLICE("#")))
			continue;
		buf_add_str(&value, value.len && slice_trim(row).len ? "\n" : "");
		buf_add(&value, slice_trim(row));
	}
	line->key = arena_copy(arena, slice_trim(key));
	line->value = arena_adopt(arena, &value);
	return true;
}

bool stanzas_parse(const char *file, struct slice text, struct arena *arena, stanza_visitor *visit,
		   void *context, struct err *err)
{
	struct stanza_line line = {0};
	struct slice row;

	for (size_t number = 1; slice_split(&text, '\n', &row); number++) {
		row = slice_trim(row);
		if (!row.len || row.ptr[0] == '#')
			continue;
		line.place = arena_printf(arena, "%s:%zu", file, number);
		if (!(row.ptr[0] == '[' ? take_heading(row, arena, &line, err)
					: take_setting(row, &text, &number, arena, &line, err)) ||
		    !visit(context, &line, err))
			return err_wrap(err, "%.*s", SLICE_FMT(line.place));
	}
	return true;
}

bool stanzas_read(const char *path, struct arena *arena, stanza_visitor *visit, void *context,
		  struct err *err)
{
	struct buf text = {0};
	bool ok = file_read(path, STANZA_FILE_MAX, &text, err) &&
		  stanzas_parse(path, buf_slice(&text), arena, visit, context, err);

	buf_free(&text);
	return ok;
}
