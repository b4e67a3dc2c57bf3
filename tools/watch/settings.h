/* What the user has said about one camera or file. */
#pragma once

#include <gst/gst.h>

#include "address.h"

typedef struct {
  char *name;
  Address address;
  GstStructure *values; /* checked, and of the right type, by key */
  char *problem;        /* why it can't be watched, or NULL */
} Settings;

/* With no values and no address. `name` may be NULL. */
Settings *settings_new(const char *name);
void settings_free(Settings *settings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Settings, settings_free)

/* Sets a property of the detector or of the gate, or one of the program's own keys. The error names the key.
 */
gboolean settings_set(Settings *settings, const char *key, const char *text, GError **error);

/* Takes from `defaults` the values that it lacks. */
void settings_inherit(Settings *settings, const Settings *defaults);

/* The value of a key that is set, as settings_set() takes it. */
char *settings_get_text(const Settings *settings, const char *key);

double settings_get_seconds(const Settings *settings, const char *key);

/* Gives a detector or a gate the values that are its properties. */
void settings_apply(const Settings *settings, GstElement *element);
