/* What gst-inspect-1.0 shows of each element, property and choice must say more than its name does. */
#include "../support/rig.h"

/* gst-inspect-1.0 sorts the properties, so a text can't lean on the one before it in the source. */
#define LEANS "^(likewise|ditto|as above|that of|one of a)\\b|\\bthe same way\\b"

static void check_text(const char *owner, const char *name, const char *text) {
  g_auto(GStrv) words = g_str_tokenize_and_fold(text ? text : "", NULL, NULL);
  guint n_new = 0;
  for (char **word = words; *word; word++)
    n_new += !strstr(name, *word) && !g_regex_match_simple("^(an?|the|of|to|gpuflow)$", *word, 0, 0);
  if (n_new && !g_regex_match_simple(LEANS, text, G_REGEX_CASELESS, 0)) return;
  g_test_message("%s, %s: \"%s\" does not explain it", owner, name, text ? text : "");
  g_test_fail();
}

static void check_property(const char *owner, GParamSpec *spec) {
  check_text(owner, spec->name, g_param_spec_get_blurb(spec));
  const GEnumClass *choices = G_IS_PARAM_SPEC_ENUM(spec) ? G_PARAM_SPEC_ENUM(spec)->enum_class : NULL;
  for (guint i = 0; choices && i < choices->n_values; i++)
    check_text(owner, choices->values[i].value_nick, choices->values[i].value_name);
}

static void test_blurbs(void) {
  GList *factories = gst_registry_get_feature_list_by_plugin(gst_registry_get(), "gpuflow");
  g_assert_nonnull(factories);
  for (GList *link = factories; link; link = link->next) {
    const char *name = GST_OBJECT_NAME(link->data);
    g_autoptr(GstElement) element = gst_object_ref_sink(gst_element_factory_create(link->data, NULL));
    check_text("gpuflow", name, gst_element_get_metadata(element, GST_ELEMENT_METADATA_DESCRIPTION));
    guint count;
    g_autofree GParamSpec **specs = g_object_class_list_properties(G_OBJECT_GET_CLASS(element), &count);
    for (guint i = 0; i < count; i++)
      if (g_str_has_prefix(g_type_name(specs[i]->owner_type), "GstGpu")) check_property(name, specs[i]);
  }
  gst_plugin_feature_list_free(factories);
}

int main(int argc, char **argv) {
  rig_init_in_folder(&argc, &argv);
  g_test_add_func("/manual/blurbs", test_blurbs);
  return g_test_run();
}
