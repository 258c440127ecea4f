/* main -> the job that argv[1] names -> a library, for as long as the program lives. */
#include <gmp.h>
#include <openssl/evp.h>
#include <string.h>

#include "target.h"

static volatile bool goes_on = true;

NOINLINE void multiplies(void)
{
	mpz_t product;
	mpz_init(product);
	mpz_fac_ui(product, 15000);
	for (ready(); goes_on;)
		mpz_fac_ui(product, 15000);
}

NOINLINE void encrypts(void)
{
	static unsigned char block[1 << 16], key[32];
	EVP_CIPHER_CTX *cipher = EVP_CIPHER_CTX_new();
	int size;
	for (ready(); goes_on;) {
		EVP_EncryptInit(cipher, EVP_aes_128_gcm(), key, key);
		for (int i = 0; i < 1000; i++)
			EVP_EncryptUpdate(cipher, block, &size, block, sizeof block);
	}
}

static int compare(const void *a, const void *b)
{
	return memcmp(a, b, 3);
}

NOINLINE void sorts(void)
{
	static char words[10000][3];
	for (ready(); goes_on;)
		qsort(words, sizeof words / sizeof *words, sizeof *words, compare);
}

int main(int argc, char **argv)
{
	if (strcmp(argv[1], "multiplies") == 0)
		multiplies();
	else if (strcmp(argv[1], "encrypts") == 0)
		encrypts();
	else
		sorts();
	return 1;
}
