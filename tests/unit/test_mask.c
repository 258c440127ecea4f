#include <string.h>

#include "profile/mask.h"
#include "unit.h"

/* In these tables "¦" parts the arguments, and «» mark what must be hidden. */
static const char *const with_secrets[] = {
	"app¦--password=«x»¦--port=5",
	"app¦--password¦«two words»¦file",
	"app¦--password=«it's a; b=c»¦file",
	"app¦--password¦«-x7Gq»",
	"app¦-password¦«x»¦-storepass¦«y»",
	"app¦--PassWord=«x»¦--API-KEY¦«y1y»¦--clientSecret=«z»",
	"app¦--auth-token=«x»¦--secret-access-key¦«y»¦--key=«0123abcd»¦--pass¦«hunter»",
	"app¦ADMINPASS=«abc»¦--rootpw¦«abc»¦LICENSEKEY=«abc»¦/password:«x»",
	"app¦--key=«/9j4AAQSkZJRg+»",
	"env¦PASSWORD=«a b»¦PGPASSWORD=«x»¦MYSQL_PWD=«yy»¦db_password_2=«z»¦app",
	"env¦SECRET_KEY_BASE=«x»¦STRIPE_KEY=«abc»¦GITHUB_TOKEN=«dGVzdA==»¦app",
	"java¦-Dfoo.password=«x»¦-Dpass=«abc»¦-Djavax.net.ssl.keyStorePassword=«y»¦-jar¦a.jar",
	"docker¦run¦-e¦DB_PASS=«abc»¦--env=TOKEN=«a b»¦-p¦80:80¦image",
	"/usr/bin/mysql¦-uroot¦-p«se cret!»¦shop",
	"sudo¦mysqldump¦-e¦select 1; select 2¦-p«x»",
	"redis-cli¦-h¦db¦-a¦«x»¦ping",
	"redis-server¦--requirepass¦«x»",
	"curl¦-u¦bob:«x:y»¦-ubob:«x»¦--user=bob:«x»¦-fsSLu¦bob:«x»¦-u¦«key:»",
	"sshpass¦-p¦«x»¦ssh¦-p¦22¦host",
	"docker¦login¦-u¦bob¦-p¦«x»",
	"smbclient¦-U¦bob%«x»",
	"openssl¦rsa¦-passin¦pass:«abc»",
	"curl¦-H¦Authorization: Bearer «x.y.z»¦-H¦authorization:Basic «eA==»¦url",
	"curl¦-H¦X-Api-Key: «abc»¦-H¦Cookie: «a=b; c=d»¦-H¦Accept: text/html",
	"curl¦-d¦{\"user\": \"bob\", \"password\": \"«a \\\" b»\", \"key\":\"«abc»\"}",
	"curl¦-d¦user=bob&password=«x»&next=1",
	"psql¦postgres://bob:«x»@db:5432/shop¦redis://:«p@ss»@db¦amqp://bob:«a/b#c»@db/",
	"git¦clone¦https://«0123456789abcdef01234567»@example.org/a.git",
	"app¦--url=https://h/p?a=1&token=«x»&b=2¦https://h?api_key=«abc»#top",
	"app¦--token-url=https://bob:«x»@h/¦jdbc:mysql://h/db?user=bob&password=«x»",
	"app¦bob:«x»@tcp(db:3306)/shop",
	"app¦host=db password=«x» dbname=shop¦host=db password = '«a b»' port=1",
	"app¦Server=db;User Id=sa;Password=«a b»;Initial Catalog=shop¦Uid=sa;Pwd={«a;b»};",
	"app¦jdbc:sqlserver://h:1433;user=a@b;password=«x»",
	"mysql¦-e¦create user a identified by '«x y»'",
	"app¦«ghp_0123456789abcdefghij»",
	"sh¦-c¦PASSWORD=«x» ./app --token «y» -v; mysql -p«z» && mkdir -pv d",
	"bash¦-ec¦app --password '«a b»' --secret=\"«c d»\" --token=«e\\ f» next",
	"sh¦-c¦app '--password=«a b»' --password=«a'b c'd» --token='«a'\\''b»' next",
	"sh¦-c¦curl -H 'Authorization: Bearer «x»' -u \"bob:«a b»\" 'http://h?token=«y»' | wc",
	"sh¦-c¦curl -d \"{\\\"password\\\":\\\"«x»\\\"}\" url",
	"sh¦-c¦psql 'host=db password=«x»' -f a.sql",
	"ssh¦host¦sh -c 'TOKEN=«x» app'",
	"python3¦-c¦connect(user='bob', password='«x»')",
	"worker: app --password «x» --token=«y» [idle]",
	"curl -H Authorization: Bearer «x» url",
	"app¦--password=«пароль»¦ü",
};

static const char *const innocent[] = {
	"",
	"app¦¦--password=¦--password",
	"sort¦--key=2¦--key¦2,2n¦--key=1.3,1.5r¦-k¦3",
	"app¦--keyboard¦us¦--keymap=de¦--monkey=a¦--hotkey=F1¦--bypass=cache¦--author=bob",
	"app¦--password-file¦/etc/pw¦--token-file=t¦--secret-name=db¦PASSWORD_FILE=/run/pw",
	"app¦--password-stdin¦host¦--no-password¦db¦--ask-pass¦play.yml¦--use-token=abc",
	"app¦--max-tokens=100¦--tokenizer¦bert¦--token-ttl=60¦--secretary=bob",
	"app¦--sort-key=price¦--primary-key¦sku¦--public-key=abc¦AWS_ACCESS_KEY_ID=abc",
	"app¦--key¦server.key¦--ssl-key=/etc/ssl/a¦--key-size=2048¦--auth=none¦-pass¦1",
	"psql¦--password¦-h¦db¦--password¦--host=db",
	"env¦PWD=/home/Bob¦OLDPWD=/Srv¦SSH_AUTH_SOCK=/tmp/a¦app",
	"mysql¦-p¦shop¦-P3306¦--port=1",
	"ssh¦-p22¦-a¦git@host¦mkdir¦-p¦a¦ls¦-a¦b",
	"docker¦run¦-u¦1000:1000¦--user=a:b¦app:1@sha256:abc",
	"curl¦-u¦bob¦ssh://git@host:22/a¦http://h:80/a@b?q=1¦http://[::1]:80/@a",
	"gcc¦-DTOKEN¦a.c¦-lsecret¦token.c¦-o¦password¦b.c",
	"grep¦password¦/etc/passwd¦Token::parse",
	"postgres: bob shop 10.0.0.1(5000) idle",
	"cannot write /tmp/token: Permission denied",
};

static char *replaced(const char *pattern, const char *text, const char *replacement)
{
	g_autoptr(GRegex) regex = g_regex_new(pattern, 0, 0, NULL);
	return g_regex_replace_literal(regex, text, -1, 0, replacement, 0, NULL);
}

static void assert_masks(const char *marked)
{
	g_autofree char *line = replaced("«|»", marked, "");
	g_autofree char *expected = replaced("«.*?»", marked, "***");
	g_auto(GStrv) words = g_strsplit(line, "¦", -1);
	g_auto(GStrv) once = mask_command(words), twice = mask_command(once);
	g_autofree char *found = g_strjoinv("¦", once), *again = g_strjoinv("¦", twice);
	assert_string_equal(found, expected);
	assert_string_equal(again, expected);
}

static void secrets_are_hidden_and_nothing_around_them(void **state)
{
	for (size_t i = 0; i < G_N_ELEMENTS(with_secrets); i++)
		assert_masks(with_secrets[i]);
}

static void innocents_are_left_alone(void **state)
{
	for (size_t i = 0; i < G_N_ELEMENTS(innocent); i++)
		assert_masks(innocent[i]);
}

static char *random_text(GRand *random, const char *const *pieces, int count)
{
	GString *text = g_string_new(NULL);
	for (int left = g_rand_int_range(random, 1, 9); left--;)
		g_string_append(text, pieces[g_rand_int_range(random, 0, count)]);
	return g_string_free(text, FALSE);
}

static void a_planted_secret_never_shows_in_arguments_or_in_a_script(void **state)
{
	static const char *const pieces[] = { "Z", "7", " ", "'", "\"", "\\", "$", "!", "é",
					      "/", ":", "@", ";", "&",	"|",  "#", "*", "-" };
	static const char *const leads[] = { "--password=", "--password¦",     "-Da.token=",
					     "PGPASSWORD=", "mysql¦-p",	       "redis-cli¦-a¦",
					     "curl¦-u¦b:",  "--Client-Secret¦" };
	static const char *const others[] = { "-v", "a.txt", "--key=2", "http://h/", "two words" };
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	for (int round = 0; round < 3000; round++) {
		g_autofree char *middle = random_text(random, pieces, G_N_ELEMENTS(pieces));
		g_autofree char *line = g_strdup_printf("app¦%s¦%sZ%sZ¦last", PICK(random, others),
							PICK(random, leads), middle);
		g_auto(GStrv) words = g_strsplit(line, "¦", -1);
		g_autoptr(GString) script = g_string_new(NULL);
		for (char **word = words; *word; word++) {
			g_autofree char *quoted = g_shell_quote(*word);
			g_string_append_printf(script, " %s", quoted);
		}
		char *const *commands[] = { words, (char *[]){ "sh", "-c", script->str, NULL } };
		for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
			g_auto(GStrv) masked = mask_command(commands[i]);
			g_autofree char *shown = g_strjoinv(" ", masked);
			if (strchr(shown, 'Z') || !strstr(shown, "last"))
				fail_msg("%s became %s", line, shown);
		}
	}
}

static const char *const syntax[] = {
	"--password", "key", "=",     ":", "://", "@", "'", "\"", "\\", " ", "¦",      "-c", "-p",
	"mysql ",     "-u",  "curl ", ";", "&",	  "?", "{", "é",  "/",	"-", "Bearer", "1",  "./",
};

static void any_text_keeps_its_words_and_stays_utf8(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(2);
	for (int round = 0; round < 20000; round++) {
		g_autofree char *line = random_text(random, syntax, G_N_ELEMENTS(syntax));
		g_auto(GStrv) words = g_strsplit(line, "¦", -1), masked = mask_command(words);
		assert_int_equal(g_strv_length(masked), g_strv_length(words));
		for (guint i = 0; words[i]; i++) {
			assert_true(g_utf8_validate(masked[i], -1, NULL));
			assert_true(g_str_equal(masked[i], words[i]) || strstr(masked[i], "***"));
		}
	}
}

/* Were any of these read in quadratic time, the test would not end. */
static void long_repetitions_are_read_to_their_end(void **state)
{
	static const char *const units[] = { "a",      "a://",	  "a:",	 "a:1/",
					     "key=./", "'key=1 ", ";a ", "--key 1 " };
	for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
		g_autoptr(GString) text = g_string_new(NULL);
		while (text->len < 1 << 18)
			g_string_append(text, units[i]);
		g_string_append(text, " --token=Z");
		g_autofree char *masked = mask_text(text->str);
		assert_true(g_str_has_suffix(masked, "***"));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(secrets_are_hidden_and_nothing_around_them),
		cmocka_unit_test(innocents_are_left_alone),
		cmocka_unit_test(a_planted_secret_never_shows_in_arguments_or_in_a_script),
		cmocka_unit_test(any_text_keeps_its_words_and_stays_utf8),
		cmocka_unit_test(long_repetitions_are_read_to_their_end),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
