#include "profile/secrets.h"

#include "profile/mask.h"
#include "profile/mask_value.h"

/* Each holds the form that is not in the profile at present. */
typedef struct {
	char ***field;
	char **other;
} MaskedCommand;

typedef struct {
	const char **field;
	const char *other;
} MaskedText;

struct Secrets {
	GPtrArray *commands, *texts;
	bool are_shown;
};

static void masked_command_free(void *command)
{
	g_strfreev(((MaskedCommand *)command)->other);
	g_free(command);
}

void secrets_free(struct Secrets *secrets)
{
	if (!secrets)
		return;
	g_ptr_array_unref(secrets->commands);
	g_ptr_array_unref(secrets->texts);
	g_free(secrets);
}

static void add_command(Profile *profile, char ***field)
{
	MaskedCommand command = { field, mask_command(*field) };
	g_ptr_array_add(profile->secrets->commands, g_memdup2(&command, sizeof command));
}

static void add_masked(Profile *profile, const char **field, const char *masked)
{
	MaskedText text = { field, profile_intern(profile, masked) };
	if (g_strcmp0(text.other, *field))
		g_ptr_array_add(profile->secrets->texts, g_memdup2(&text, sizeof text));
}

static void add_text(Profile *profile, const char **field)
{
	g_autofree char *masked = *field ? mask_text(*field) : NULL;
	add_masked(profile, field, masked);
}

static void add_reading(Profile *profile, Reading *reading)
{
	g_autofree char *masked = mask_value(reading->path, reading->text);
	add_masked(profile, &reading->text, masked);
}

void profile_mask_secrets(Profile *profile)
{
	profile->secrets = g_new(struct Secrets, 1);
	*profile->secrets = (struct Secrets){ g_ptr_array_new_with_free_func(masked_command_free),
					      g_ptr_array_new_with_free_func(g_free), true };
	add_command(profile, &profile->summary.command);
	for_each (ProfileProcess, process, profile->processes)
		add_command(profile, &process->command);
	for_each (ProfileThread, thread, profile->threads)
		add_text(profile, &thread->name);
	for_each (Party, party, profile->parties)
		add_text(profile, &party->name);
	for_each (Title, title, profile->titles)
		add_text(profile, &title->text);
	for_each (Reading, reading, profile->readings)
		if (reading->is_string)
			add_reading(profile, reading);
	for_each (Warning, warning, profile->warnings->all)
		add_text(profile, &warning->message);
	profile_show_secrets(profile, false);
}

void profile_show_secrets(Profile *profile, bool shown)
{
	if (!profile || profile->secrets->are_shown == shown)
		return;
	profile->secrets->are_shown = shown;
	for_each (MaskedCommand, command, profile->secrets->commands) {
		char **present = *command->field;
		*command->field = command->other;
		command->other = present;
	}
	for_each (MaskedText, text, profile->secrets->texts) {
		const char *present = *text->field;
		*text->field = text->other;
		text->other = present;
	}
}
