/* replay TARGET FILE...: runs a target on each file, with any compiler. */
#include <stdio.h>

#include "schema/base/file.h"
#include "tests/fuzz/fuzz.h"

int main(int argc, char **argv)
{
	struct buf input = {0};
	struct err err;

	fuzz_choose(argv[1]);
	for (int i = 2; i < argc; i++) {
		fprintf(stderr, "%s\n", argv[i]);
		input.len = 0;
		EXPECT(file_read(argv[i], RECORD_PAYLOAD_MAX, &input, &err));
		fuzz_run(buf_slice(&input));
	}
	buf_free(&input);
	return 0;
}
