# `make` builds. `make demo` and `make test` first install any Debian package that they lack.

BUILD ?= build
CFLAGS ?= -O2 -g
PYTHON ?= /usr/bin/python3
JOBS ?= $(shell nproc)

WARNINGS := -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wformat=2 -Wvla -Wundef -Wcast-qual \
	-Wstrict-prototypes -Wmissing-prototypes -Wold-style-definition -Wwrite-strings \
	-Wno-overlength-strings
LANGUAGE := -std=c11 -D_GNU_SOURCE -I. -I$(BUILD)/generated
MACHINE := $(shell $(CC) -dumpmachine)
BRANCH_GUARD := $(if $(filter x86_64-%,$(MACHINE)),-fcf-protection) \
	$(if $(filter aarch64-%,$(MACHINE)),-mbranch-protection=standard)
# Sanitizers do their own checking of the calls that fortifying would replace.
HARDENING = -fPIE -fstack-protector-strong -fstack-clash-protection $(BRANCH_GUARD) \
	$(if $(SANITIZE),,-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2)
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(WERROR) $(HARDENING) $(CPPFLAGS) $(CFLAGS) $(SANITIZE) \
	-pthread -MMD -MP
LINK = $(CC) $(CFLAGS) $(SANITIZE) -pie -Wl,-z,relro,-z,now,-z,noexecstack,--as-needed $(LDFLAGS) -pthread

VERIFIER_LIBS := -lsqlite3 -lsodium -lzstd -lcrypto
LIBS := $(VERIFIER_LIBS) -lncursesw -ltinfo -lmicrohttpd -lnats -lcurl -larchive -lz -lpcre2-8 \
	-lunistring -lseccomp -lm

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

MAINS := tui/cli/main.c tui/cli/hook_main.c tui/cli/verify_main.c
product = $(sort $(shell find schema logd replay tui -name '$(1)'))
SOURCES := $(call product,*.c)
# What an auditor reads. docs/format.md gives the order, and tests/tamper/test_audit_scope.py holds
# the list to checking alone.
VERIFIER_SOURCES := tui/cli/verify_main.c schema/sql.c schema/codec/json_write.c \
	$(patsubst %,schema/base/%.c,arena base buf decode err file map slice text timestamp utf8) \
	$(patsubst %,schema/proof/%.c,authority block fields hash key note ranges record \
		stamp statement terms tlog_policy tlog_proof tree trust) \
	$(patsubst %,logd/store/%.c,blocks db db_file layout nodes pin store) \
	$(patsubst %,replay/verify/%.c,affected anchors attested attested_log bundle \
		bundle_rules bundle_wording omissions orders proof_wording proofs report \
		report_json request salvaged verify wording)
# Each file in these folders is one entry of a table, which the build writes.
LISTED := tui/commands schema/adapters replay/export/formats
EMBEDDED := $(filter-out tui/browser/%, \
	$(foreach kind,sql rules prices prompt css html js,$(call product,*.$(kind))))
GENERATED := $(addprefix $(BUILD)/generated/,$(LISTED:=.list) $(EMBEDDED:=.inc))

TEST_SOURCES := $(sort $(wildcard tests/*/*.c))
TEST_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c tests/tools/*.c))

.PHONY: all programs demo test test-agents test-peers test-threads test-programs
.PHONY: tidy lint format clean FORCE
.SECONDARY:
.DELETE_ON_ERROR:

all: programs

programs: $(BUILD)/tracewax $(BUILD)/tracewax-hook $(BUILD)/tracewax-verify

include $(wildcard */*/build.mk) .packaging/install.mk

$(BUILD)/tracewax: $(call objects,tui/cli/main.c) $(BUILD)/internal.a
	$(LINK) -o $@ $^ $(LIBS)

$(BUILD)/tracewax-hook: $(call objects,tui/cli/hook_main.c) $(BUILD)/internal.a
	$(LINK) -o $@ $^ -lcurl -lsodium -lcrypto

$(BUILD)/tracewax-verify: $(call objects,$(VERIFIER_SOURCES))
	$(LINK) -o $@ $^ $(VERIFIER_LIBS)

$(BUILD)/internal.a: $(call objects,$(filter-out $(MAINS),$(SOURCES)))
	@rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/tests/%: $(BUILD)/obj/tests/%.o $(BUILD)/internal.a
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(LIBS) -lcmocka

$(BUILD)/obj/%.o: %.c | $(GENERATED)
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(COMPILE) -c -o $@ $<

# A text file as the initialiser of a C array.
$(BUILD)/generated/%.inc: %
	@mkdir -p $(@D)
	@{ od -An -v -td1 $< | sed 's/[0-9] /&,/g; s/$$/,/'; echo 0; } >$@

$(BUILD)/generated/%.list: FORCE
	@mkdir -p $(@D)
	@printf 'ENTRY(%s)\n' $(basename $(notdir $(sort $(wildcard $*/*.c)))) >$@.new
	@if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi

test-programs: programs $(TEST_PROGRAMS)

demo:
	@.ci/install-packages build demo
	@$(MAKE) -s -j$(JOBS) programs
	@docs/demo/run $(BUILD)

PYTEST = TRACEWAX_BUILD=$(abspath $(BUILD)) $(PYTHON) -m pytest -c tests/pytest.ini -n $(JOBS)
NPM_INSTALL := npm install --silent --no-package-lock --ignore-scripts --no-audit --no-fund

test:
	@.ci/install-packages build demo test
	@$(MAKE) -s -j$(JOBS) test-programs
	@$(PYTEST) tests --ignore=tests/peers --ignore=tests/agents

test-peers:
	@.ci/install-packages build demo test peers
	@$(MAKE) -s -j$(JOBS) test-programs
	@cd tests/peers && $(NPM_INSTALL)
	@$(PYTEST) tests/peers

# The agents phone home, so they get a network with nothing but loopback.
test-agents:
	@.ci/install-packages build demo test peers
	@$(MAKE) -s -j$(JOBS) programs
	@cd tests/agents && $(NPM_INSTALL)
	@bwrap --dev-bind / / --unshare-net --die-with-parent env $(PYTEST) tests/agents

# The tests of code that runs on several threads. THREADED=tests runs them all.
THREADED := tests/cli/test_serve.py tests/recorders/test_proxy.py tests/recorders/test_mcp.py \
	tests/witness/test_witnessed_log.py tests/upkeep/test_retention.py \
	tests/investigate/test_scan.py tests/screens/test_live.py tests/unit \
	tests/screens/test_long_session.py::test_following_keeps_to_the_end

test-threads:
	@$(MAKE) -s -j$(JOBS) test-programs BUILD=build-threads CFLAGS="-O1 -g1" SANITIZE=-fsanitize=thread
	@TRACEWAX_BUILD=$(abspath build-threads) $(PYTHON) -m pytest -c tests/pytest.ini -n $(JOBS) \
		--ignore=tests/peers --ignore=tests/agents $(THREADED)

C_FILES = $(SOURCES) $(TEST_SOURCES) $(call product,*.h) $(wildcard tests/*/*.h)
SCRIPTS = $(shell grep -rlE '^.!/.*sh$$' .ci .packaging docs tests tui --exclude-dir=node_modules)

tidy: $(patsubst %.c,$(BUILD)/tidy/%.ok,$(SOURCES) $(TEST_SOURCES))

lint: tidy
	@clang-format --dry-run --Werror $(C_FILES)
	shellcheck $(SCRIPTS)
	$(PYTHON) -m flake8 --max-line-length=100 --extend-exclude=node_modules tests docs

# Paths explored in each function; the default makes linting many times slower.
ANALYSIS := -Xclang -analyzer-config -Xclang max-nodes=10000

# The object stands in for the headers that the file includes.
$(BUILD)/tidy/%.ok: %.c $(BUILD)/obj/%.o .clang-tidy
	@mkdir -p $(@D)
	@echo "TIDY $<"
	@clang-tidy --quiet $< -- $(LANGUAGE) $(ANALYSIS) >$@ 2>&1 || { cat $@; exit 1; }

format:
	@clang-format -i $(C_FILES)

clean:
	rm -rf $(BUILD)

-include $(patsubst %.c,$(BUILD)/obj/%.d,$(SOURCES) $(TEST_SOURCES))
