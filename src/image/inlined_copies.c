#include "image/inlined_copies.h"

#include "image/kept_names.h"

bool function_has_inlined_copies(Image *image, uint64_t address)
{
	return kept_names_answer(image, (Question){ ABOUT_INLINING, address }, NULL)
		->has_inlined_copies;
}
