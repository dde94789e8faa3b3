/* A session as a row and as a page. */
#include "replay/render/columns.h"
#include "replay/session/short_names.h"
#include "schema/derive/adapter.h"
#include "tui/views/sessions.h"

#define FINDINGS_SHOWN 5
#define RISK_CELLS 10
#define ROWS_MEASURED 500

static const struct column columns[SESSION_CELLS] = {
	[CELL_LOG] = {"LOG", .most = 16},
	[CELL_SESSION] = {"SESSION", .most = 40, .name = true},
	[CELL_RISK] = {"RISK", .most = RISK_CELLS},
	[CELL_STARTED] = {"STARTED", .rank = 1, .most = 17},
	[CELL_STEPS] = {"STEPS", .rank = 4, .most = 6, .right = true},
	[CELL_TOKENS] = {"TOKENS", .rank = 8, .most = 6, .right = true},
	[CELL_COST] = {"COST", .rank = 2, .most = 12, .right = true},
	[CELL_HARNESS] = {"HARNESS", .rank = 6, .most = 16},
	[CELL_MODEL] = {"MODEL", .rank = 6, .most = 22},
	[CELL_USER] = {"USER", .rank = 5, .most = 14},
	[CELL_PROJECT] = {"PROJECT", .rank = 3, .most = 14},
	[CELL_BRANCH] = {"BRANCH", .rank = 7, .most = 14},
	[CELL_OUTCOME] = {"OUTCOME", .rank = 5, .most = 12},
	[CELL_TITLE] = {"TITLE", .most = 60},
};

void sessions_details(struct view *view, const struct listed *listed, struct arena *arena,
		      struct details *ret)
{
	struct details_masker masker = {.reveal = view->ui->reveal};

	details_masker_learn(&masker, listed_row(listed), listed_scan(listed));
	details_shown(&masker, listed_row(listed), arena, ret);
	details_masker_free(&masker);
}

static struct slice text_cell(struct arena *arena, struct short_text text)
{
	return arena_copy(arena, slice_str(text.text));
}

/* Fills in all but the risk, which has styles of its own. */
static void fill_cells(const struct sessions *sessions, const struct listed *listed,
		       const struct details *details, struct arena *arena, struct slice *cells)
{
	const struct session_row *row = listed_row(listed);
	const struct cost cost = cost_of_session(&sessions->prices, row->profile);
	const uint64_t tokens = add_capped(row->tally.tokens_in, row->tally.tokens_out);
	struct buf name = {0};

	if (sessions->sandboxes && row->sandbox.len) {
		buf_add(&name, row->sandbox);
		buf_add_byte(&name, '/');
	}
	buf_add(&name, short_name(listed->list->log->catalog, session_name(row)));
	cells[CELL_LOG] =
		sessions->view.ui->log_count > 1 ? log_name(listed->list->log) : SLICE("");
	cells[CELL_SESSION] = arena_adopt(arena, &name);
	cells[CELL_STARTED] = text_cell(
		arena, time_local(session_start(row), session_is_timed(row) ? "%F %R" : "%F %R*"));
	cells[CELL_STEPS] =
		row->counted ? text_cell(arena, text_rounded(row->tally.steps)) : SLICE("");
	cells[CELL_TOKENS] = tokens ? text_cell(arena, text_rounded(tokens)) : SLICE("");
	cells[CELL_COST] = text_cell(arena, cost_text(&cost));
	cells[CELL_HARNESS] = details->harness;
	cells[CELL_MODEL] = details_models(details, arena);
	cells[CELL_USER] = details->user;
	cells[CELL_PROJECT] = project_name(details->project);
	cells[CELL_BRANCH] = details->branch;
	cells[CELL_OUTCOME] = details->outcome;
	cells[CELL_TITLE] = details->title;
}

/* The rows are sampled, so that a column stays whichever way they are sorted. */
void sessions_measure(struct sessions *sessions)
{
	struct arena arena = {0};
	bool priced = false;

	memset(sessions->cells, 0, sizeof(sessions->cells));
	for (size_t row = 0; row < sessions->rows.len;
	     row += row < ROWS_MEASURED ? 1 : 1 + sessions->rows.len / ROWS_MEASURED) {
		struct slice cells[SESSION_CELLS] = {0};
		struct details details;

		details_of(listed_row(&sessions->rows.items[row]), &details);
		fill_cells(sessions, &sessions->rows.items[row], &details, &arena, cells);
		for (enum session_cell cell = 0; cell < SESSION_CELLS; cell++)
			column_measure(&columns[cell], cells[cell], &sessions->cells[cell]);
		priced |= cells[CELL_COST].len && !slice_is(cells[CELL_COST], "?");
		arena_reset(&arena);
	}
	if (!priced)
		sessions->cells[CELL_COST] = 0;
	sessions->cells[CELL_RISK] = RISK_CELLS;
	sessions->cells[CELL_TITLE] =
		MAX(sessions->cells[CELL_TITLE], strlen("[to compare] [note]"));
	arena_free(&arena);
}

static void draw_risk(const struct listed *listed, struct screen_line out)
{
	const struct session_row *row = listed_row(listed);
	const struct scanned_session *scanned = listed_scan(listed);
	enum severity worst = scanned ? scanned->findings.worst : SEVERITY_NONE;
	const struct tally *tally = &row->tally;

	if (scanned && scanned->failed)
		draw_str(&out, STYLE_ALARM, "FAILED");
	else if (scanned && worst > SEVERITY_LOW)
		draw_printf(&out, severity_style(worst), "%s %s",
			    text_rounded(scanned->findings.counts[worst]).text,
			    severity_word(worst));
	else if (tally->denials)
		draw_printf(&out, STYLE_WARNING, "%s denied", text_rounded(tally->denials).text);
	else if (tally->errors)
		draw_printf(&out, STYLE_WARNING, "%s error%s", text_rounded(tally->errors).text,
			    plural(tally->errors));
	else if (tally->unparsed)
		draw_printf(&out, STYLE_WARNING, "%s unparsed", text_rounded(tally->unparsed).text);
	else if (scanned && worst)
		draw_printf(&out, STYLE_QUIET, "%s low",
			    text_rounded(scanned->findings.counts[worst]).text);
	else if (tally->erased)
		draw_printf(&out, STYLE_QUIET, "%s erased", text_rounded(tally->erased).text);
	else if (session_lacks_end(row))
		draw_str(&out, STYLE_QUIET, "no end");
}

static void draw_review(const struct listed *listed, struct screen_line *out)
{
	const struct mark_target run = {.session = listed_row(listed)->id};
	const struct judgement *marks = casebook_find(&listed->list->log->casebook, run);
	const struct standing standing = listed_standing(listed);

	if (standing.lapsed)
		draw_str(out, STYLE_WARNING, "[new steps] ");
	draw_marks(listed->list->log, run, standing.verdict, out);
	if (listed_row(listed)->notes > (marks ? marks->wordless : 0))
		draw_str(out, STYLE_USER, "[note] ");
}

static void draw_title(const struct sessions *sessions, const struct listed *entry,
		       struct slice title, struct screen_line *out)
{
	const struct place compared = sessions->view.ui->compared;

	if (compared.log == entry->list->log && compared.session == listed_row(entry)->id)
		draw_str(out, STYLE_KEY, "[to compare] ");
	draw_review(entry, out);
	draw_text(out, STYLE_PLAIN, title);
}

static enum style cell_style(enum session_cell cell)
{
	if (cell == CELL_SESSION)
		return STYLE_STRONG;
	return cell == CELL_LOG || cell == CELL_STARTED ? STYLE_QUIET : STYLE_PLAIN;
}

/* The heading and the rows go through here, so that they line up. A NULL `entry` is the heading. */
static void draw_columns(struct sessions *sessions, const struct listed *entry,
			 struct screen_line *out)
{
	struct slice cells[SESSION_CELLS] = {0};
	size_t widths[SESSION_CELLS];
	struct arena arena = {0};
	struct details details;

	memcpy(widths, sessions->cells, sizeof(widths));
	columns_fit(columns, SESSION_CELLS, cells_left(out), widths);
	if (entry) {
		sessions_details(&sessions->view, entry, &arena, &details);
		fill_cells(sessions, entry, &details, &arena, cells);
	}
	for (enum session_cell cell = 0; cell < SESSION_CELLS; cell++) {
		struct slice text = entry ? cells[cell] : slice_str(columns[cell].heading);
		struct screen_line column = take_cells(out, widths[cell]);

		if (!widths[cell])
			continue;
		if (columns[cell].name) {
			struct buf name = {0};

			text_shorten(&name, text, widths[cell]);
			text = arena_adopt(&arena, &name);
		}
		if (columns[cell].right)
			take_cells(&column, widths[cell] - cells_upto(text, widths[cell]));
		if (entry && cell == CELL_RISK)
			draw_risk(entry, column);
		else if (entry && cell == CELL_TITLE)
			draw_title(sessions, entry, text, &column);
		else
			draw_text(&column, entry ? cell_style(cell) : STYLE_QUIET, text);
		take_cells(out, COLUMN_GAP);
	}
	arena_free(&arena);
}

void sessions_draw_row(struct view *view, size_t row, struct screen_line *out)
{
	draw_columns((struct sessions *)view, sessions_at(view, row), out);
}

void sessions_draw_labels(struct view *view, struct screen_line *out)
{
	draw_columns((struct sessions *)view, NULL, out);
}

static void add_counts(struct page *page, const struct tally *tally)
{
	const struct {
		uint64_t count;
		const char *noun;
		bool counts;
	} parts[] = {{tally->tool_calls, "call", true},
		     {tally->errors, "error", true},
		     {tally->denials, "denied", false},
		     {tally->unparsed, "unparsed", false},
		     {tally->erased, "erased", false}};
	struct buf line = {0};

	buf_printf(&line, "holds: %s", text_amount(tally->steps, "step").text);
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		if (parts[i].count)
			buf_printf(&line, ", %s %s%s", text_count(parts[i].count).text,
				   parts[i].noun, parts[i].counts ? plural(parts[i].count) : "");
	if (tally->tokens_in || tally->tokens_out)
		buf_printf(&line, "; tokens %s in, %s out", text_rounded(tally->tokens_in).text,
			   text_rounded(tally->tokens_out).text);
	if (tally->tokens_cached)
		buf_printf(&line, " (%s cached)", text_rounded(tally->tokens_cached).text);
	page_add(page, LINE_FIELD, 0, arena_adopt(&page->arena, &line));
}

static void add_details(struct page *page, const struct details *details, const struct cost *cost)
{
	struct buf line = {0};

	details_describe(details, &line);
	if (line.len)
		page_add_field(page, "run", buf_slice(&line));
	if (cost->priced || cost->tokens_unpriced)
		page_printf(page, LINE_FIELD, "cost: %s%s",
			    cost->priced ? cost_text(cost).text : "unknown",
			    cost->tokens_unpriced ? "; a model has no price" : " at list prices");
	buf_free(&line);
}

static void add_excerpt(struct page *page, const char *heading, enum step_tone tone,
			struct slice text)
{
	if (!text.len)
		return;
	page_add(page, LINE_HEADING, 0, slice_str(heading));
	page_tone(page, tone);
	page_add(page, LINE_TEXT, 0, arena_copy(&page->arena, text));
}

static void add_findings(struct page *page, const struct findings *findings)
{
	size_t shown = 0;

	for (enum severity severity = SEVERITY_HIGH; severity; severity--) {
		for (size_t i = 0; i < findings->list.len; i++) {
			const struct finding *finding = &findings->list.items[i];

			if (finding->severity == severity && shown++ < FINDINGS_SHOWN)
				page_finding(page, finding,
					     (const char *)arena_printf(
						     &page->arena, " at step %zu", finding->step)
						     .ptr,
					     false);
		}
	}
	if (shown > FINDINGS_SHOWN)
		page_printf(page, LINE_ASIDE, "(and %zu more; f lists them)",
			    shown - FINDINGS_SHOWN);
}

static void add_review(struct page *page, const struct listed *listed)
{
	const struct standing standing = listed_standing(listed);
	struct buf tags = {0};

	if (standing.verdict)
		page_printf(page, LINE_FIELD, "verdict: %s, by %.*s",
			    run_verdict_name(standing.verdict), SLICE_FMT(standing.by));
	else if (standing.lapsed)
		page_printf(page, LINE_FIELD, "verdict: none; it grew after it was judged benign");
	casebook_describe(&listed->list->log->casebook,
			  (struct mark_target){.session = listed_row(listed)->id}, RUN_UNJUDGED,
			  &tags);
	if (tags.len)
		page_printf(page, LINE_FIELD, "tags: %s", buf_str(&tags));
	buf_free(&tags);
}

void sessions_detail(struct view *view, struct page *page)
{
	const struct listed *listed = sessions_at(view, view->cursor);
	const struct scanned_session *entry = listed_scan(listed);
	const struct session_row *row = listed_row(listed);
	const struct cost cost = cost_of_session(&((struct sessions *)view)->prices, row->profile);
	struct details details;
	struct buf name = {0};

	sessions_details(view, listed, &page->arena, &details);
	buf_add_str(&name, "session: ");
	buf_add(&name, row->sandbox);
	buf_add_str(&name, row->sandbox.len ? "/" : "");
	buf_add(&name, session_name(row));
	buf_printf(&name, " (@%" PRIu64 ", ", row->id);
	adapter_add_sources(&name, &row->sources);
	buf_add_byte(&name, ')');
	page_add(page, LINE_FIELD, 0, arena_adopt(&page->arena, &name));
	page_printf(page, LINE_FIELD, "%s: %s, for %s%s",
		    session_is_timed(row) ? "started" : "received",
		    time_local(session_start(row), "%Y-%m-%d %H:%M:%S %Z").text,
		    time_duration(session_end(row) - session_start(row)).text,
		    session_lacks_end(row) ? "; no end is recorded" : "");
	if (row->counted)
		add_counts(page, &row->tally);
	add_review(page, listed);
	add_details(page, &details, &cost);
	if (view->ui->log_count > 1)
		page_printf(page, LINE_FIELD, "log: %s", listed->list->log->path);
	if (!entry)
		return;
	if (entry->failed) {
		page_printf(page, LINE_HEADING,
			    "FAILED: some of its steps are not what was signed");
		page_tone(page, TONE_FAILURE);
	}
	add_findings(page, &entry->findings);
	add_excerpt(page, "first prompt", TONE_USER, entry->prompt);
	add_excerpt(page, "last reply", TONE_MODEL, entry->answer);
}
