/* The names that samples need from an image. They belong to its label, so they outlast its file
 * and its contents. Questions are noted while sampling, and answered when a report asks or when the
 * file is let go of, whichever comes first. */
#pragma once

#include "image/background.h"
#include "image/question.h"

/* Holds the question, and the image's label, until it has been released as often. */
void kept_names_hold(Image *image, Question question);
void kept_names_release(Image *image, Question question);
/* Holds only the question, for as long as the label lives. */
void kept_names_expect(Image *image, Question question);

/* Valid while the question is held. One that is not held takes an image that is open. */
const Answer *kept_names_answer(Image *image, Question question, const DebugOptions *options);
/* After any answer. */
ImageTraits kept_names_traits(Image *image);

bool kept_names_have_questions(Image *image);
/* Closes the image and its debug files, once the questions have been answered. With a Background
 * that is done there, on a copy, and the image is free to be reopened at once. The options must
 * outlive the work. */
void kept_names_let_go(Image *image, const DebugOptions *options, Background *background);
/* Whether that work is still going on. */
bool kept_names_are_busy(Image *image);
/* Frees what would have made further answers quick. No question may be left. */
void kept_names_shrink(Image *image, Background *background);
