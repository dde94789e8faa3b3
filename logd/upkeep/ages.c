#include "logd/upkeep/ages.h"

#include <stdlib.h>

#include "logd/store/attestations.h"
#include "schema/base/file.h"
#include "schema/base/timestamp.h"
#include "schema/proof/fields.h"

/* Two such spans can be added. */
#define SPAN_MAX (INT64_MAX / 2)
#define COSIGNATURES_MAX 16384

struct witnessed {
	LIST(struct dated_prefix) prefixes;
	int64_t latest; /* the present is no earlier */
};

static int64_t bounded(int64_t span)
{
	return MAX(MIN(span, SPAN_MAX), -SPAN_MAX);
}

/* A record that does not prove is passed over, which can only make others seem younger. */
static bool add_point(struct ages *ages, struct store *store, uint64_t seq, struct err *err)
{
	const struct record *record = NULL;
	struct slice value;

	if (!store_record(store, seq, &record, err))
		return err->kind == ERR_DAMAGED;
	struct slice fields = record->payload;
	struct age_point point = {.seq = seq, .clock = clock_reading_of(record)};

	if (record->kind == RECORD_STOP && !point.clock.has_uptime)
		return true;
	point.confirmed =
		record->kind == RECORD_HANDOVER && fields_next_named(&fields, "confirmed", &value);
	/* A salvaged log's records are older than its record 0. */
	if (!seq && fields_next_named(&fields, "salvaged-identity", &value) &&
	    store_record(store, 1, &record, err))
		point.clock = (struct clock_reading){.time = record->time};
	*LIST_PUSH(&ages->points) = point;
	return true;
}

static bool read_points(struct ages *ages, struct directory *directory, struct err *err)
{
	struct ranges places = {0};
	bool ok = true;

	ranges_add(&places, 0, 1);
	ranges_join(&places, &directory->marks[RECORD_HANDOVER]);
	ranges_join(&places, &directory->marks[RECORD_KEY_REVOKED]);
	ranges_join(&places, &directory->marks[RECORD_STOP]);
	for (uint64_t seq = 0; ok && ranges_next(&places, &seq); seq++)
		ok = add_point(ages, directory->store, seq, err);
	ranges_free(&places);
	return ok;
}

static void end_size(struct witnessed *witnessed, const struct tlog_policy *policy,
		     struct cosignings *cosignings)
{
	const struct dated_prefix prefix = tlog_policy_witnessed(policy, cosignings);

	if (prefix.records) {
		*LIST_PUSH(&witnessed->prefixes) = prefix;
		witnessed->latest = MAX(witnessed->latest, prefix.time);
	}
	cosignings->len = 0;
}

static bool read_cosignatures(struct witnessed *witnessed, struct store *store,
			      const struct tlog_policy *policy, struct err *err)
{
	struct query query = db_query(
		&store->db,
		"SELECT body FROM main.attestations WHERE kind = ? ORDER BY size DESC LIMIT ?");
	struct cosignings cosignings = {0};
	struct checkpoint checkpoint;
	struct err ignored;

	query_text(&query, ATTESTATION_COSIGNATURE);
	query_int(&query, COSIGNATURES_MAX);
	while (query_row(&query)) {
		if (!checkpoint_parse(column_blob(&query, 0), &checkpoint, &ignored) ||
		    !checkpoint_is_from(&checkpoint, &store->trust.identity) ||
		    !store_extends(store, &checkpoint))
			continue;
		if (cosignings.len && cosignings.items[0].size != checkpoint.size)
			end_size(witnessed, policy, &cosignings);
		tlog_policy_read_cosignatures(policy, &checkpoint, &cosignings);
	}
	end_size(witnessed, policy, &cosignings);
	free(cosignings.items);
	return query_finish(&query, err);
}

static bool read_witnessed(struct witnessed *witnessed, struct store *store, struct err *err)
{
	char *path = attestations_own_policy(store->dir);
	struct tlog_policy policy = {0};
	bool ok = !file_exists(path) || (tlog_policy_load(path, &policy, err) &&
					 read_cosignatures(witnessed, store, &policy, err));

	tlog_policy_free(&policy);
	free(path);
	return ok;
}

static int64_t witnessed_age(const struct witnessed *witnessed, uint64_t seq)
{
	int64_t age = 0;

	for (size_t i = 0; i < witnessed->prefixes.len; i++)
		if (witnessed->prefixes.items[i].records > seq)
			age = MAX(age, witnessed->latest - witnessed->prefixes.items[i].time);
	return bounded(age);
}

/* Before a confirmation the clock bridges the restarts. It never outweighs the uptime. */
static void count_back(struct ages *ages, const struct witnessed *witnessed)
{
	const struct age_point *confirmation = NULL;
	int64_t stated = 0;

	for (size_t i = ages->points.len - 1; i-- > 0;) {
		struct age_point *point = &ages->points.items[i];
		struct age_point *next = point + 1;
		int64_t passed = 0;
		const bool counted = clock_uptime_between(&point->clock, &next->clock, &passed);

		if (next->confirmed) {
			stated = next->stated_age = MAX(next->age, next->stated_age);
			confirmation = next;
		}
		point->age = MAX(bounded(next->age + bounded(passed)),
				 witnessed_age(witnessed, point->seq));
		if (!confirmation)
			continue;
		stated = bounded(stated +
				 bounded(counted ? passed : next->clock.time - point->clock.time));
		point->stated_age =
			MIN(stated, confirmation->stated_age +
					    bounded(confirmation->clock.time - point->clock.time));
	}
}

/* No record is older than one before it, whatever a clock that was set back said. */
static void take_stated_ages(struct ages *ages)
{
	int64_t most = SPAN_MAX;

	for (size_t i = 0; i < ages->points.len; i++) {
		struct age_point *point = &ages->points.items[i];

		most = point->confirmed ? point->stated_age : MIN(most, point->stated_age);
		point->age = MAX(point->age, most);
	}
}

bool ages_load(struct ages *ages, struct directory *directory, bool confirmed, struct err *err)
{
	struct witnessed witnessed = {0};

	ages->points.len = 0;
	bool ok = read_points(ages, directory, err) &&
		  read_witnessed(&witnessed, directory->store, err);

	*LIST_PUSH(&ages->points) = (struct age_point){
		.seq = UINT64_MAX, .clock = clock_reading_now(), .confirmed = confirmed};
	count_back(ages, &witnessed);
	take_stated_ages(ages);
	free(witnessed.prefixes.items);
	return ok;
}

/* A writer takes a reading each day, so a receive time can claim less than a day too much. */
int64_t ages_at_least(const struct ages *ages, const struct record *header)
{
	size_t next = 0;

	for (size_t end = ages->points.len - 1; next < end;) {
		const size_t middle = next + (end - next) / 2;

		if (ages->points.items[middle].seq > header->seq)
			end = middle;
		else
			next = middle + 1;
	}
	const struct age_point *after = &ages->points.items[next];

	if (!next || header->time < after[-1].clock.time)
		return after->age;
	return MAX(after->age, after[-1].age - (header->time - after[-1].clock.time));
}

void ages_free(struct ages *ages)
{
	free(ages->points.items);
}
