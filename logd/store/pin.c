#include "logd/store/pin.h"

#include <stdlib.h>
#include <unistd.h>

#include "schema/base/file.h"
#include "schema/proof/fields.h"

struct pin_place {
	char *log, *folder, *file; /* the last two are NULL for a user with no home */
};

static struct pin_place place_of(const char *dir)
{
	struct pin_place place = {file_absolute(dir),
				  file_xdg_dir("XDG_STATE_HOME", ".local/state"), NULL};

	if (place.folder)
		place.file = mem_printf("%s/%.32s.pin", place.folder,
					hash_hex(hash_of(slice_str(place.log))).text);
	return place;
}

static void place_free(struct pin_place *place)
{
	free(place->log);
	free(place->folder);
	free(place->file);
}

static bool parse_pin(struct slice text, struct pin *pin, struct err *err)
{
	struct arena arena = {0};

	buf_set(&pin->bytes, fields_get(text, "checkpoint", &arena));
	arena_free(&arena);
	pin->found = trust_parse(text, &pin->trust, err) &&
		     (!pin->bytes.len ||
		      checkpoint_parse(buf_slice(&pin->bytes), &pin->checkpoint, err));
	return pin->found;
}

bool pin_load(const char *dir, struct pin *ret, struct err *err)
{
	struct pin_place place = place_of(dir);
	struct buf text = {0};
	bool ok = true;

	pin_free(ret);
	if (place.file && file_exists(place.file) &&
	    (!file_read(place.file, 4 * NOTE_SIZE_MAX, &text, err) ||
	     !parse_pin(buf_slice(&text), ret, err)))
		ok = err_wrap(err,
			      "the pin %s is unreadable (`tracewax trust --forget` removes it)",
			      place.file);
	buf_free(&text);
	place_free(&place);
	return ok;
}

static bool stays(const struct pin *old, const struct trust *trust, struct slice checkpoint)
{
	struct checkpoint newer;
	struct err ignored;

	return old->found && (!trust_equal(&old->trust, trust) ||
			      !checkpoint_parse(checkpoint, &newer, &ignored) ||
			      newer.size <= old->checkpoint.size);
}

static bool save(const char *dir, const struct trust *trust, struct slice checkpoint, bool replace,
		 struct err *err)
{
	struct pin_place place = place_of(dir);
	struct pin old = {0};
	struct buf text = {0};
	int lock = -1;
	bool ok = (place.file ||
		   err_set(err, ERR_SYSTEM, "neither HOME nor XDG_STATE_HOME is set")) &&
		  file_make_dirs(place.folder, 0700, err) && file_lock(place.folder, &lock, err) &&
		  (replace || pin_load(dir, &old, err));

	if (ok && !stays(&old, trust, checkpoint)) {
		trust_format(trust, &text);
		fields_put(&text, "place", slice_str(place.log));
		if (checkpoint.len)
			fields_put(&text, "checkpoint", checkpoint);
		ok = file_replace(place.file, buf_slice(&text), 0600, err);
	}
	if (lock >= 0)
		close(lock);
	pin_free(&old);
	buf_free(&text);
	place_free(&place);
	return ok || err_wrap(err, "the log was not pinned");
}

bool pin_replace(const char *dir, const struct trust *trust, struct slice checkpoint,
		 struct err *err)
{
	return save(dir, trust, checkpoint, true, err);
}

bool pin_advance(const char *dir, const struct trust *trust, struct slice checkpoint,
		 struct err *err)
{
	return save(dir, trust, checkpoint, false, err);
}

bool pin_forget(const char *dir, struct err *err)
{
	struct pin_place place = place_of(dir);
	bool ok = false;

	if (!place.file || !file_exists(place.file))
		err_fill(err, ERR_MISSING, "nothing is pinned for %s", place.log);
	else
		ok = (unlink(place.file) == 0 || err_errno(err, "cannot remove %s", place.file)) &&
		     file_sync_parent(place.file, err);
	place_free(&place);
	return ok;
}

void pin_free(struct pin *pin)
{
	buf_free(&pin->bytes);
	*pin = (struct pin){0};
}
