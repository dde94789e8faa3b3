/* Where each value in a step came from and where it went, drawn as a path for each. */
#include "replay/search/origin.h"
#include "tui/views/hit_list.h"

/* A trail's heading, or one of its sightings: first those in the session, then those elsewhere. */
struct trail_row {
	size_t trail;
	size_t sighting; /* from 1; 0 for the heading */
};

struct origin_view {
	struct hit_list hits;
	struct place asked;

	struct origin origin;
	LIST(struct trail_row) rows;
};

static struct origin_view *origin_of(struct view *view)
{
	return (struct origin_view *)view;
}

static const struct trail *trail_at(const struct origin_view *self, struct trail_row entry)
{
	return &self->origin.trails.items[entry.trail];
}

/* A heading stands for the first sighting. NULL if its trail has none. */
static const struct sighting *sighting_at(const struct origin_view *self, struct trail_row entry)
{
	const struct trail *trail = trail_at(self, entry);
	size_t at = entry.sighting - (entry.sighting > 0);

	if (at < trail->here.list.len)
		return &trail->here.list.items[at];
	return entry.sighting ? &trail->elsewhere.list.items[at - trail->here.list.len] : NULL;
}

static struct place place_of(const struct origin_view *self, struct trail_row entry)
{
	const struct sighting *sighting = sighting_at(self, entry);
	if (!sighting)
		return self->asked;
	return (struct place){&self->hits.view.ui->logs[sighting->log], sighting->hit.session,
			      sighting->hit.step};
}

static struct place place(struct view *view)
{
	struct origin_view *self = origin_of(view);

	return view->rows ? place_of(self, self->rows.items[view->cursor]) : (struct place){0};
}

static void close_origin(struct view *view)
{
	struct origin_view *self = origin_of(view);

	free(self->rows.items);
	origin_free(&self->origin);
	hit_list_close(&self->hits);
}

/* List the rows again, with the selection on the one that it was on. */
static void arrange(struct origin_view *self)
{
	struct view *view = &self->hits.view;
	struct trail_row selected =
		view->rows ? self->rows.items[view->cursor] : (struct trail_row){0};

	self->rows.len = 0;
	for (struct trail_row entry = {0}; entry.trail < self->origin.trails.len; entry.trail++) {
		const struct trail *trail = trail_at(self, entry);

		for (entry.sighting = 0;
		     entry.sighting <= trail->here.list.len + trail->elsewhere.list.len;
		     entry.sighting++) {
			if (entry.trail == selected.trail && entry.sighting == selected.sighting)
				view->cursor = self->rows.len;
			*LIST_PUSH(&self->rows) = entry;
		}
	}
	hit_list_grow(&self->hits, self->rows.len);
}

static void start_over(struct view *view)
{
	struct origin_view *self = origin_of(view);
	const struct step *step = hit_list_step(&self->hits, self->asked);

	hit_list_empty(&self->hits);
	origin_free(&self->origin);
	self->origin.reveal = view->ui->reveal;
	self->origin.log = self->asked.log->number;
	struct err err;

	self->origin.sweep.catalog = self->asked.log->catalog;
	if (step && !origin_start(&self->origin, &self->hits.timeline, step, &err))
		ui_error(view->ui, &err);
	hit_list_begin_sweep(&self->hits, self->asked.log, &self->origin.sweep);
	if (!self->origin.trails.len)
		self->hits.sweeping = NULL;
	arrange(self);
}

static bool advance(struct view *view, struct err *err)
{
	struct origin *origin = &origin_of(view)->origin;
	const struct log *log = origin_of(view)->hits.sweeping;

	if (origin->log != log->number)
		origin_enter(origin, log->catalog, origin->sweep.filter);
	origin->log = log->number;
	return origin_advance(origin, err);
}

static int work(struct view *view)
{
	struct origin_view *self = origin_of(view);

	if (!self->hits.sweeping)
		return WAIT_IDLE;
	int wait = hit_list_sweep(&self->hits, &self->origin.sweep, advance);

	/* Rows stay where they are once the user has chosen one. */
	if (!self->hits.sweeping && !view->moved)
		origin_rank(&self->origin);
	arrange(self);
	return wait;
}

static void draw_heading(const struct trail *trail, struct screen_line *out)
{
	uint64_t unlisted = trail->here.total + trail->elsewhere.total - trail->here.list.len -
			    trail->elsewhere.list.len;
	bool roomy = cells_left(out) >= 60;

	if (unlisted && roomy)
		draw_right(out, STYLE_QUIET, "; %s unlisted", text_rounded(unlisted).text);
	if (trail->other_sessions && roomy)
		draw_right(out, STYLE_WARNING, "; in %s",
			   text_amount(trail->other_sessions, "other run").text);
	draw_right(out, trail->source >= SOURCE_TOOL ? STYLE_WARNING : STYLE_PLAIN, " from %s",
		   source_words(trail->source));
	draw_printf(out, trail->kind == VALUE_SECRET ? STYLE_FAILURE : STYLE_MODEL, "%s ",
		    value_kind_name(trail->kind));
	draw_with_path(out, STYLE_STRONG, trail->value);
}

static void draw_branch(const struct trail *trail, struct trail_row entry, bool asked,
			struct screen_line *out)
{
	bool last = entry.sighting == trail->here.list.len + trail->elsewhere.list.len;
	bool elsewhere = entry.sighting > trail->here.list.len;

	if (entry.sighting == 1 && !elsewhere) {
		draw_str(out, trail->source >= SOURCE_TOOL ? STYLE_WARNING : STYLE_PLAIN,
			 symbol(" ●   ", " o   "));
		return;
	}
	draw_str(out, STYLE_QUIET, last ? symbol(" ╰", " `") : symbol(" ├", " +"));
	draw_str(out, STYLE_QUIET, elsewhere ? symbol("┄", ".") : symbol("─", "-"));
	draw_str(out, asked ? STYLE_KEY : STYLE_PLAIN,
		 elsewhere ? symbol("▷ ", "> ") : symbol("▶ ", "> "));
}

static void draw_row(struct view *view, size_t row, struct screen_line *out)
{
	struct origin_view *self = origin_of(view);
	struct trail_row entry = self->rows.items[row];
	const struct trail *trail = trail_at(self, entry);
	const struct sighting *sighting = sighting_at(self, entry);
	struct buf text = {0};

	if (!entry.sighting) {
		draw_heading(trail, out);
		return;
	}
	bool elsewhere = entry.sighting > trail->here.list.len;
	bool asked = !elsewhere && sighting->hit.step == self->asked.step;

	draw_branch(trail, entry, asked, out);
	if (elsewhere) {
		add_reference(view->ui, place_of(self, entry), sighting->hit.name, &text);
		draw_upto(out, STYLE_WARNING, buf_slice(&text), cells_left(out) / 2);
		take_cells(out, 1);
	} else {
		draw_printf(out, asked ? STYLE_KEY : STYLE_PLAIN, "%s %zu ",
			    asked ? "THIS" : "step", sighting->hit.step);
	}
	text.len = 0;
	encodings_describe(sighting->encodings, &text);
	hit_list_draw_hit(&sighting->hit, buf_str(&text), out);
	buf_free(&text);
}

static void detail(struct view *view, struct page *page)
{
	struct origin_view *self = origin_of(view);
	const struct sighting *sighting = sighting_at(self, self->rows.items[view->cursor]);

	if (sighting)
		hit_list_add_hit(&self->hits, &sighting->hit, page);
}

static void draw_status(struct view *view, struct screen_line *out)
{
	struct origin_view *self = origin_of(view);
	size_t count = self->origin.trails.len;

	draw_printf(out, STYLE_PLAIN, "%s%zu value%s followed",
		    self->origin.more_values ? "the first " : "", count, plural(count));
	hit_list_draw_sweep(&self->hits, &self->origin.sweep, out);
}

static const char *empty(struct view *view)
{
	(void)view;
	return "That step holds no address, URL, path, command or token. Press S to search for any text.";
}

static bool matches(struct view *view, size_t row, struct target target)
{
	struct origin_view *self = origin_of(view);
	struct trail_row entry = self->rows.items[row];

	return entry.sighting
		       ? hit_contains(&sighting_at(self, entry)->hit, target.text)
		       : needle_find(trail_at(self, entry)->value, target.text) != SLICE_NOT_FOUND;
}

static const struct view_ops ops = {
	.scope = IN_SEARCH,
	.close = close_origin,
	.draw_row = draw_row,
	.empty = empty,
	.detail = detail,
	.draw_status = draw_status,
	.list_percent = 65,
	.work = work,
	.act = hit_list_act,
	.reload = start_over,
	.marked = hit_list_marked,
	.record = hit_list_record,
	.place = place,
	.item_matches = matches,
};

void open_origin_view(struct ui *ui, struct slice argument)
{
	struct place asked = view_place(ui_top(ui));

	(void)argument;
	if (!asked.step) {
		ui_say(ui, "No step is selected.");
		return;
	}
	struct origin_view *self = view_new(ui, &ops, sizeof(*self));

	self->asked = asked;
	buf_printf(&self->hits.view.title, "origin of step %zu", asked.step);
	start_over(&self->hits.view);
	ui_push(ui, &self->hits.view);
}
