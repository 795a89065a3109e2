# Tests, lint and benchmarks. Included by Makefile.

BACKEND ?= auto
MEGABYTES ?= 1000
VECTORS ?= ../../shared/vectors

# A peer counts as present if a program that uses it links.
$(BUILD)/peers.flags: FORCE
	@mkdir -p $(@D)
	@try() { printf '#include <%s>\nint main(void) { return (int)%s; }\n' "$$2" "$$3" | \
	  $(CC) $(CPPFLAGS) $(LDFLAGS) -x c - -l$$4 -o $@.probe 2>/dev/null && echo "-D$$1 -l$$4"; }; \
	{ try HAVE_OPENSSL openssl/evp.h 'OpenSSL_version_num()' crypto; \
	  try HAVE_GCRYPT gcrypt.h '*gcry_check_version(0) + GCRY_CIPHER_MODE_GCM_SIV' gcrypt; \
	  try HAVE_IPSEC_MB intel-ipsec-mb.h 'imb_get_version() + IMB_MAX_BURST_SIZE' IPSec_MB; \
	} > $@.new; rm -f $@.probe; $(update)

peer_flags = $(filter $(1),$(shell cat $(BUILD)/peers.flags))
PEERS := $(call objects,peers/*.c)
INCLUDES += -Ipeers
$(PEERS): $(BUILD)/peers.flags
$(PEERS): private INCLUDES += $(call peer_flags,-D%)

$(BUILD)/compare: $(BUILD)/bench/compare.o $(PEERS) $(SUPPORT) $(BUILD)/libaeslab.a
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(call peer_flags,-l%) -pthread -o $@

$(BUILD)/file_speed: $(BUILD)/bench/file_speed.o $(SUPPORT) $(BUILD)/libaeslab.a
	$(CC) $(CFLAGS) $(LDFLAGS) $^ -pthread -o $@

bench: $(BUILD)/compare $(BUILD)/file_speed $(BUILD)/aestool
	@$(BUILD)/compare $(call quote,$(BACKEND))
	@$(BUILD)/file_speed $(BUILD)/aestool $(call quote,$(MEGABYTES))
