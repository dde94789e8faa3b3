/* What libFuzzer calls. Most changes of a byte only break JSON, so it changes whole values too. */
#include "schema/base/file.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);

static const char *const odd_values[] = {
	"null",
	"true",
	"false",
	"0",
	"1",
	"-1",
	"0.5",
	"1e999",
	"NaN",
	"4294967296",
	"9223372036854775807",
	"18446744073709551615",
	"\"\"",
	"\"0\"",
	"\"\\u0000\"",
	"\"\\ud800\"",
	"\"\\n\"",
	"\"{}\"",
	"\"[{}]\"",
	"\"2261-12-31T23:59:59Z\"",
	"[]",
	"{}",
	"[{}]",
	"[[]]",
	"[null]",
};

static struct buf dictionary;
static LIST(struct slice) words; /* in their quotes */

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	struct slice word;
	struct err err;

	fuzz_choose(getenv("FUZZ_TARGET"));
	for (int i = 1; i < *argc; i++)
		if (slice_starts(slice_str((*argv)[i]), SLICE("-dict=")))
			EXPECT(file_read((*argv)[i] + strlen("-dict="), MIB, &dictionary, &err));
	for (struct slice rest = buf_slice(&dictionary); slice_split(&rest, '\n', &word);)
		*LIST_PUSH(&words) = word;
	*LIST_PUSH(&words) = SLICE("\"id\"");
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_run(slice_of(data, size));
	return 0;
}

static void add_value(uint64_t *dice, struct slice input, struct buf *out)
{
	size_t choice = dice_roll(dice, 8);

	if (choice < 2) {
		buf_add_str(out, odd_values[dice_roll(dice, COUNT_OF(odd_values))]);
	} else if (choice < 4) {
		buf_add(out, words.items[dice_roll(dice, words.len)]);
	} else if (choice < 6) {
		buf_add(out, dice_pick_value(dice, input, false));
	} else if (choice < 7) {
		buf_add_byte(out, '[');
		add_value(dice, input, out);
		buf_add_byte(out, ']');
	} else {
		json_add_string(out, dice_pick_value(dice, input, false));
	}
}

/* Gives the part of the input that `with` replaces. */
static struct slice choose_change(uint64_t *dice, struct slice input, struct buf *with)
{
	size_t choice = dice_roll(dice, 8);
	struct slice old = choice < 2 ? dice_pick_lines(dice, input)
				      : dice_pick_value(dice, input, choice < 5);

	if (choice == 0) {
		buf_add(with, dice_pick_lines(dice, input));
		old.len = 0;
	} else if (choice == 2) {
		old.len += slice_starts(slice_from(input, (size_t)(old.ptr - input.ptr) + old.len),
					SLICE(","));
	} else if (choice == 3) {
		buf_add(with, old);
		buf_add_byte(with, ',');
		buf_add(with, dice_roll(dice, 2) ? old : dice_pick_value(dice, input, true));
	} else if (choice == 4) {
		buf_add(with, old);
		buf_add_byte(with, ',');
		buf_add(with, words.items[dice_roll(dice, words.len)]);
		buf_add_byte(with, ':');
		add_value(dice, input, with);
	} else if (choice > 4) {
		add_value(dice, input, with);
	}
	return old;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed)
{
	uint64_t dice = seed;
	struct buf with = {0};

	if (!size || !memchr(data, '"', size) || !dice_roll(&dice, 3))
		return LLVMFuzzerMutate(data, size, most);
	struct slice old = choose_change(&dice, slice_of(data, size), &with);
	size_t at = (size_t)(old.ptr - data);

	buf_add(&with, slice_from(slice_of(data, size), at + old.len));
	if (at + with.len && at + with.len <= most) {
		memcpy(data + at, buf_str(&with), with.len);
		size = at + with.len;
	}
	buf_free(&with);
	return size;
}
