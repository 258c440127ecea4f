TEST_PACKAGES += systemtap-sdt-dev binutils openjdk-17-jre-headless ruby perl python3 redis-server \
	redis-tools
