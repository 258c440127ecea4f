TEST_PACKAGES += systemtap-sdt-dev binutils default-jdk-headless ruby perl python3 redis-server \
	redis-tools
