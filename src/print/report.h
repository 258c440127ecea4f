/* What every writer of a profile is given. */
#pragma once

#include <stdio.h>

#include "analysis/view.h"

typedef struct {
	const Profile *profile;
	const View *view;
	bool colour;
	int columns; /* of the terminal, or 0 */
} Report;
