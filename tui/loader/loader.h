/* Loads a library when one of its functions is first called. build.mk says why. */
#pragma once

/* As stubs.S lays it out. */
struct stub {
	void *_Atomic target;
	const char *name, *library;
};

/* Set the target, and give it. Without the library it exits 127, as the dynamic linker would. */
void *loader_resolve(struct stub *stub);
