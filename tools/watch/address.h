/* Where a camera is, and how to speak of that without giving away its password. */
#pragma once

#include <glib.h>

typedef struct {
  char *text;            /* the URI as it was given, password and all; NULL for a file */
  char *uri;             /* with no user or password before the host; NULL for a file */
  char *path;            /* NULL for a camera */
  char *user, *password; /* unescaped, or NULL */
  char *label;           /* a name for it that is safe to print */
} Address;

/* Fills an empty address from a URI, or from a path that is relative to `folder`. The error does not quote
 * `text`. */
gboolean address_parse(Address *address, const char *text, const char *folder, GError **error);
void address_clear(Address *address);

/* A copy of `text` in valid UTF-8, without the parts of any URI or header in it that can hold a password. */
char *hide_passwords(const char *text);
