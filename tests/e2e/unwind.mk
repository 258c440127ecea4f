TEST_PACKAGES += lld mold musl-tools gcc-multilib golang-go nodejs default-jdk-headless \
	redis-server redis-tools sqlite3 perl libgmp-dev libssl-dev
# Part of binutils until Debian 13.
TEST_PACKAGES += $(if $(wildcard /usr/bin/ld.gold),,binutils-gold)
