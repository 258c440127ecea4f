/* Streams that go through zlib. Each takes the descriptor over, also when it fails and is NULL. */
#pragma once

#include <stdio.h>

/* What is not compressed is read as it is. Damaged data is the error EBADMSG. */
FILE *gzip_open_to_read(int fd);
FILE *gzip_open_to_write(int fd);
