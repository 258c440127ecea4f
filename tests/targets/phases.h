/* Lets a target time its own phases, and print each one's share of the total as JSON. */
#pragma once

#include <string.h>

#include "target.h"

static struct {
	const char *name;
	double seconds;
} phases[8];
static double phase_began;

static inline void begin_phases(void)
{
	phase_began = seconds_now();
}

static inline void end_phase(const char *name)
{
	int i = 0;
	while (phases[i].name && strcmp(phases[i].name, name) != 0)
		i++;
	double now = seconds_now();
	phases[i].name = name;
	phases[i].seconds += now - phase_began;
	phase_began = now;
}

static inline void print_phases(void)
{
	double total = 0;
	for (int i = 0; phases[i].name; i++)
		total += phases[i].seconds;
	for (int i = 0; phases[i].name; i++)
		printf("%c\"%s\": %.3f", i ? ',' : '{', phases[i].name, phases[i].seconds / total);
	puts("}");
}
