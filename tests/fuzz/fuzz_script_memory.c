/* The memory of a Perl, Ruby or Python process. */
#include "../unit/made_up_interpreter.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	explore_made_up_process(data, size);
	return 0;
}
