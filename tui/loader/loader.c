#include "tui/loader/loader.h"

#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

void *loader_resolve(struct stub *stub)
{
	void *library = dlopen(stub->library, RTLD_NOW);
	void *target = library ? dlsym(library, stub->name) : NULL;

	if (!target) {
		fprintf(stderr, "tracewax: this needs %s: %s\n", stub->library, dlerror());
		_exit(127);
	}
	stub->target = target;
	return target;
}
