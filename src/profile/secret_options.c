#include "profile/secret_options.h"

#include <string.h>

#include "profile/secret_names.h"

static const SecretOption table[] = {
	{ "mysql mysqldump mysqladmin mysqlimport mysqlcheck mysqlshow mysqlslap mysqlbinlog "
	  "mysqlpump mysqlsh mariadb mariadb-dump mariadb-admin mariadb-import mariadb-check "
	  "mariabackup xtrabackup 7z 7za 7zr rar unrar",
	  "-p", .is_only_attached = true },
	{ "redis-cli redis-benchmark valkey-cli valkey-benchmark keydb-cli", "-a" },
	{ "curl", "-u -U --user --proxy-user", ':', "fgGiIkLnNOqsSv46" },
	{ "http https xh", "-a", ':' },
	{ "smbclient rpcclient", "-U --user", '%' },
	{ "sshpass", "-p", .runs_command = true },
	{ "mongo mongosh mongodump mongorestore mongoexport mongoimport cqlsh mydumper login",
	  "-p" },
	{ "ldapsearch ldapadd ldapmodify ldapdelete ldappasswd ldapwhoami", "-w" },
	{ "sqlcmd bcp ipmitool mosquitto_pub mosquitto_sub zip unzip", "-P" },
	{ "openssl", "-k -K" },
	{ "ssh-keygen", "-N -P" },
};

ProgramSet programs_named(const char *name, size_t length)
{
	ProgramSet programs = 0;
	for (size_t i = 0; i < G_N_ELEMENTS(table); i++)
		if (is_listed(table[i].programs, name, length))
			programs |= 1U << i;
	return programs;
}

/* Only a short option can have its value attached. */
static size_t leading_option(const SecretOption *row, const char *word, size_t length)
{
	if (*word != '-')
		return 0;
	size_t letter = 1 + (row->flags ? strspn(word + 1, row->flags) : 0);
	for (const char *option = row->options; *option;) {
		size_t size = strcspn(option, " ");
		if (option[1] != '-' && letter < length && word[letter] == option[1])
			return letter + 1;
		if (size == length && !memcmp(option, word, size))
			return size;
		option += size + (option[size] == ' ');
	}
	return 0;
}

const SecretOption *take_secret_option(ProgramSet *programs, const char *word, size_t length,
				       size_t *option_length)
{
	for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
		*option_length = *programs & 1U << i ? leading_option(&table[i], word, length) : 0;
		if (!*option_length)
			continue;
		if (table[i].runs_command)
			*programs &= ~(1U << i);
		return &table[i];
	}
	return NULL;
}
