/* For LD_PRELOAD: a machine with four GPUs, whose work the CPU does. cuda:0 has no H.264 decoder, so
 * nvcodec's numbers are not those of the GPUs, and cuda:2 has no memory left. Each decoder aborts if its
 * frames go to another GPU than its own. */
#include <dlfcn.h>
#include <gpuflow/gpuflow.h>
#include <gst/gst.h>

static const char *const gpus[] = {"cuda:0", "cuda:1", "cuda:2", "cuda:3"};
enum { FULL_GPU = 2 };

static GMutex lock;
static GHashTable *names; /* by chain */

static guint get_gpu(gpointer decoder) {
  return GPOINTER_TO_UINT(g_type_get_qdata(G_OBJECT_TYPE(decoder), g_quark_from_static_string("gpu")));
}

static void get_property(GObject *decoder, guint id, GValue *value, GParamSpec *spec) {
  g_value_set_uint(value, get_gpu(decoder));
}

static void init_class(gpointer klass, gpointer unused) {
  static GstStaticPadTemplate sink =
      GST_STATIC_PAD_TEMPLATE("sink", GST_PAD_SINK, GST_PAD_ALWAYS, GST_STATIC_CAPS("video/x-h264"));
  G_OBJECT_CLASS(klass)->get_property = get_property;
  g_object_class_install_property(
      klass, 1, g_param_spec_uint("cuda-device-id", NULL, NULL, 0, G_MAXINT, 0, G_PARAM_READABLE));
  gst_element_class_add_static_pad_template(klass, &sink);
  gst_element_class_set_static_metadata(klass, "Decoder", "Codec/Decoder/Video/Hardware",
                                        "Stands for nvcodec's", "The gpuflow project");
}

static GstPadProbeReturn check_gpu(GstPad *pad, GstPadProbeInfo *info, gpointer decoder) {
  g_autoptr(GstPad) peer = gst_pad_get_peer(pad);
  g_autofree char *device = NULL;
  g_object_get(GST_PAD_PARENT(peer), "device", &device, NULL);
  g_assert_cmpstr(device, ==, gpus[get_gpu(decoder)]);
  return GST_PAD_PROBE_REMOVE;
}

static void init_decoder(GTypeInstance *instance, gpointer klass) {
  GstElement *software = gst_element_factory_make("avdec_h264", NULL);
  gst_bin_add(GST_BIN(instance), software);
  for (const char *const *name = (const char *[]){"sink", "src", NULL}; *name; name++) {
    g_autoptr(GstPad) pad = gst_element_get_static_pad(software, *name);
    gst_element_add_pad(GST_ELEMENT(instance), gst_ghost_pad_new(*name, pad));
  }
  g_autoptr(GstPad) source = gst_element_get_static_pad(GST_ELEMENT(instance), "src");
  gst_pad_add_probe(source, GST_PAD_PROBE_TYPE_BUFFER, check_gpu, instance, NULL);
}

static void add_decoder(const char *name, guint gpu) {
  GType type = g_type_register_static_simple(GST_TYPE_BIN, name, sizeof(GstBinClass), init_class,
                                             sizeof(GstBin), init_decoder, 0);
  g_type_set_qdata(type, g_quark_from_static_string("gpu"), GUINT_TO_POINTER(gpu));
  g_assert_true(gst_element_register(NULL, name, GST_RANK_NONE, type));
}

static void add_decoders(void) {
  add_decoder("nvh264dec", 1);
  add_decoder("nvh264device1dec", 2);
  add_decoder("nvh264device2dec", 3);
  add_decoder("nvh264sldec", 1); /* as in GStreamer 1.22, where it is the better one */
}

GpuflowChain *gpuflow_chain_new(const char *device, GError **error) {
  GpuflowChain *(*real)(const char *, GError **) = dlsym(RTLD_NEXT, "gpuflow_chain_new");
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
  if (!names) names = g_hash_table_new(NULL, NULL), add_decoders();
  const char *name = g_str_equal(device, "cpu") ? "cpu" : g_str_equal(device, "auto") ? gpus[0] : NULL;
  for (guint i = 0; i < G_N_ELEMENTS(gpus); i++)
    if (g_str_equal(device, gpus[i])) name = gpus[i];
  if (!name || name == gpus[FULL_GPU]) {
    g_set_error(error, GPUFLOW_ERROR, name ? GPUFLOW_ERROR_NO_MEMORY : GPUFLOW_ERROR_NO_DEVICE,
                name ? "%s is full" : "There is no %s", device);
    return NULL;
  }
  GpuflowChain *chain = real("cpu", error);
  g_hash_table_insert(names, chain, (gpointer)name);
  return chain;
}

const char *gpuflow_chain_get_device(GpuflowChain *chain) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
  return g_hash_table_lookup(names, chain);
}
