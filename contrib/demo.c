/* A small program for `make demo`. It makes two mistakes, and a profile points at both lines. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { RECORDS = 40, TEXT_BYTES = 45000, RETRY_DELAY_US = 15000 };

static char text[TEXT_BYTES];

__attribute__((noinline)) static int replace_tabs(char *record)
{
	int replaced = 0;
	for (size_t i = 0; i < strlen(record); i++)
		if (record[i] == '\t' || record[i] == ' ') {
			record[i] = ' ';
			replaced++;
		}
	return replaced;
}

__attribute__((noinline)) static int store(int fields)
{
	usleep(RETRY_DELAY_US);
	return fields > 0;
}

int main(void)
{
	int stored = 0;
	for (int record = 0; record < RECORDS; record++) {
		memset(text, '\t', sizeof text - 1);
		stored += store(replace_tabs(text));
	}
	printf("stored %d records\n", stored);
	return 0;
}
