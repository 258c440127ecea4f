#include "api/api.h"
#include "profile/mask.h"

static GPrivate last_message = G_PRIVATE_INIT(g_free);

const char *stackshot_error(void)
{
	const char *message = g_private_get(&last_message);
	return message ? message : "";
}

void *api_fail(const GError *error)
{
	g_autofree char *masked = mask_text(error->message);
	g_private_replace(&last_message, printable(masked));
	return NULL;
}

bool api_given(const void *argument, const char *name)
{
	if (!argument && !*stackshot_error())
		g_private_replace(&last_message, g_strdup_printf("the %s is NULL", name));
	return argument;
}
