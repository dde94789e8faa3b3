/* The report's bar chart of steps over time. */
#include "replay/export/report/chart.h"

#include "schema/base/text.h"
#include "schema/base/timestamp.h"

#define HOUR (3600 * TIME_SECOND)
/* The plot's place in the picture. */
#define LEFT 56
#define TOP 12
#define WIDTH 660
#define HEIGHT 130
/* With fewer bars than this, the rest of the width stays empty. */
#define SLOTS_LEAST 12

/* Each is a multiple of the one before, and the last lets all of time fit. */
static const struct {
	int64_t span;
	const char *name;
} scales[] = {
	{TIME_SECOND, "second"},
	{5 * TIME_SECOND, "5 seconds"},
	{15 * TIME_SECOND, "15 seconds"},
	{60 * TIME_SECOND, "minute"},
	{300 * TIME_SECOND, "5 minutes"},
	{900 * TIME_SECOND, "15 minutes"},
	{HOUR, "hour"},
	{3 * HOUR, "3 hours"},
	{6 * HOUR, "6 hours"},
	{TIME_DAY, "day"},
	{7 * TIME_DAY, "week"},
	{28 * TIME_DAY, "4 weeks"},
	{364 * TIME_DAY, "52 weeks"},
	{3640 * TIME_DAY, "520 weeks"},
};

static void widen(struct chart *chart)
{
	const struct chart old = *chart;
	int64_t factor = scales[old.scale + 1].span / scales[old.scale].span;

	*chart = (struct chart){old.scale + 1, old.first / factor,
				.end = (old.end - 1) / factor + 1};
	for (int64_t at = old.first; at < old.end; at++) {
		chart->bars[at / factor % CHART_BARS].steps += old.bars[at % CHART_BARS].steps;
		chart->bars[at / factor % CHART_BARS].failed += old.bars[at % CHART_BARS].failed;
	}
}

void chart_add(struct chart *chart, int64_t time, bool failed)
{
	int64_t at = time / scales[chart->scale].span;

	if (time <= TIME_NONE)
		return;
	if (chart->first == chart->end)
		chart->first = chart->end = at;
	while (MAX(chart->end, at + 1) - MIN(chart->first, at) > CHART_BARS) {
		widen(chart);
		at = time / scales[chart->scale].span;
	}
	chart->first = MIN(chart->first, at);
	chart->end = MAX(chart->end, at + 1);
	chart->bars[at % CHART_BARS].steps++;
	chart->bars[at % CHART_BARS].failed += failed;
}

static struct short_text start_of(const struct chart *chart, int64_t at)
{
	int64_t span = scales[chart->scale].span;
	struct short_text text = time_rfc3339(at * span);
	const size_t date = sizeof("2026-03-01") - 1;

	text.text[date] = span >= TIME_DAY ? '\0' : ' ';
	text.text[date + (span >= 60 * TIME_SECOND ? sizeof("09:30") : sizeof("09:30:00"))] = '\0';
	return text;
}

/* A bar that counts anything is never too low to see. */
static void draw_bar(struct buf *out, const char *class, int64_t x, int64_t width, uint64_t count,
		     uint64_t most)
{
	int64_t height = MAX((int64_t)(count * HEIGHT / most), 2);

	if (count)
		buf_printf(out,
			   "<rect class=\"%s\" x=\"%" PRId64 "\" y=\"%" PRId64 "\" width=\"%" PRId64
			   "\" height=\"%" PRId64 "\"/>",
			   class, x, TOP + HEIGHT - height, width, height);
}

static void draw_bars(const struct chart *chart, uint64_t most, struct buf *out)
{
	int64_t count = chart->end - chart->first;
	int64_t slot = WIDTH / MAX(count, SLOTS_LEAST);
	/* A label takes up to a quarter of the width. */
	int64_t stride = WIDTH / 4 / slot + 1;

	for (int64_t i = 0; i < count; i++) {
		const struct bar *bar = &chart->bars[(chart->first + i) % CHART_BARS];
		struct short_text start = start_of(chart, chart->first + i);
		int64_t x = LEFT + i * slot;

		buf_printf(out, "<g><title>%s: %s</title>", start.text,
			   text_amount(bar->steps, "step").text);
		draw_bar(out, "steps", x + 1, slot - 2, bar->steps, most);
		draw_bar(out, "troubled", x + 1, slot - 2, bar->failed, most);
		buf_add_str(out, "</g>\n");
		if (i % stride == 0)
			buf_printf(out,
				   "<path d=\"M%" PRId64 " %dv5\"/><text x=\"%" PRId64
				   "\" y=\"%d\" text-anchor=\"middle\">%s</text>\n",
				   x, TOP + HEIGHT, x, TOP + HEIGHT + 18, start.text);
	}
}

void chart_draw(const struct chart *chart, struct buf *out)
{
	uint64_t most = 0;

	for (size_t i = 0; i < CHART_BARS; i++)
		most = MAX(most, chart->bars[i].steps);
	if (!most) {
		buf_add_str(out, "<p>There is no step to draw.</p>\n");
		return;
	}
	buf_printf(
		out,
		"<figure><svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"Steps over time\">\n"
		"<path d=\"M%d %dh%d\"/><path class=\"rule\" d=\"M%d %dh%d\"/>"
		"<text x=\"%d\" y=\"%d\" text-anchor=\"end\">%s</text><text x=\"%d\" y=\"%d\" text-anchor=\"end\">0</text>\n",
		LEFT + WIDTH + LEFT, TOP + HEIGHT + 24, LEFT, TOP + HEIGHT, WIDTH, LEFT, TOP, WIDTH,
		LEFT - 6, TOP + 4, text_rounded(most).text, LEFT - 6, TOP + HEIGHT + 2);
	draw_bars(chart, most, out);
	buf_printf(
		out,
		"</svg><figcaption>Steps per %s, by the senders' clocks where they gave a time. The dark red part of a bar is errors and denials.</figcaption></figure>\n",
		scales[chart->scale].name);
}
