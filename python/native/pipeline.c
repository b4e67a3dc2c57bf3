/* A pipeline and its bus. Each message is taken as it is posted, so nothing piles up while Python is away. */
#include <gst/app/gstappsrc.h>
#include <stdatomic.h>
#include <string.h>

#include "core.h"

#define ELEMENT_CAPSULE "gpuflow.element"

enum { MAX_REPORT_BYTES = 16 << 20, MAX_WARNINGS = 100 };

/* What the bus has said. The pipeline's capsule has it as its context. */
typedef struct {
  GWeakRef pipeline;
  GMutex lock;
  GCond has_report, has_ended;
  GQueue reports, warnings; /* of text */
  gsize report_bytes;
  gboolean has_lost_reports;
  char *failure;
  atomic_bool is_stopping; /* an element that is stopped halfway through a buffer may complain */
  gboolean is_over;        /* it has ended, failed or stopped */
} News;

static void free_news(gpointer data) {
  News *news = data;
  g_queue_clear_full(&news->reports, g_free);
  g_queue_clear_full(&news->warnings, g_free);
  g_weak_ref_clear(&news->pipeline);
  g_mutex_clear(&news->lock);
  g_cond_clear(&news->has_report);
  g_cond_clear(&news->has_ended);
  g_free(news->failure);
  g_free(news);
}

/* The first line of the details is a place in GStreamer's source. */
static char *describe(GstMessage *message, void (*parse)(GstMessage *, GError **, char **)) {
  g_autoptr(GError) error = NULL;
  g_autofree char *details = NULL;
  parse(message, &error, &details);
  const char *cause = details ? strchr(details, '\n') : NULL;
  return g_strdup_printf("%s: %s%s", GST_MESSAGE_SRC_NAME(message), error->message, cause ? cause : "");
}

/* With the lock held, as are the next two. */
static void set_over(News *news) {
  news->is_over = TRUE;
  g_cond_broadcast(&news->has_report);
  g_cond_broadcast(&news->has_ended);
}

static char *pop_report(News *news) {
  char *report = g_queue_pop_head(&news->reports);
  if (report) news->report_bytes -= strlen(report);
  return report;
}

static void add_report(News *news, char *report) {
  for (; news->report_bytes > MAX_REPORT_BYTES; news->has_lost_reports = TRUE) g_free(pop_report(news));
  news->report_bytes += strlen(report);
  g_queue_push_tail(&news->reports, report);
  if (news->reports.length == 1) g_cond_broadcast(&news->has_report);
}

static void recalculate_latency(GstElement *pipeline, gpointer unused) {
  gst_bin_recalculate_latency(GST_BIN(pipeline));
}

static GstBusSyncReply take_message(GstBus *bus, GstMessage *message, gpointer data) {
  News *news = data;
  const GstMessageType type = GST_MESSAGE_TYPE(message);
  char *report = gst_gpuflow_report_to_json(message);
  g_mutex_lock(&news->lock);
  if (report) add_report(news, report);
  if (type == GST_MESSAGE_WARNING && news->warnings.length < MAX_WARNINGS)
    g_queue_push_tail(&news->warnings, describe(message, gst_message_parse_warning));
  if (type == GST_MESSAGE_ERROR && !news->failure && !news->is_stopping)
    news->failure = describe(message, gst_message_parse_error);
  if (type == GST_MESSAGE_ERROR || type == GST_MESSAGE_EOS) set_over(news);
  g_mutex_unlock(&news->lock);
  g_autoptr(GstElement) pipeline = type == GST_MESSAGE_LATENCY ? g_weak_ref_get(&news->pipeline) : NULL;
  if (pipeline) gst_element_call_async(pipeline, recalculate_latency, NULL, NULL);
  gst_message_unref(message);
  return GST_BUS_DROP;
}

int to_element(PyObject *object, void *element) {
  return (*(GstElement **)element = PyCapsule_GetPointer(object, ELEMENT_CAPSULE)) != NULL;
}

static int to_news(PyObject *object, void *news) {
  return (*(News **)news = PyCapsule_GetContext(object)) != NULL;
}

static void free_element(PyObject *capsule) {
  gst_object_unref(PyCapsule_GetPointer(capsule, ELEMENT_CAPSULE));
}

static PyObject *new_element(GstElement *element) {
  PyObject *capsule = PyCapsule_New(element, ELEMENT_CAPSULE, free_element);
  if (capsule) gst_object_ref(element);
  return capsule;
}

GST_PLUGIN_STATIC_DECLARE(gpuflow);

/* The elements are those of the plugin that this module links to, whatever others are installed. */
static GstElement *parse(const char *description, GError **error) {
  static gsize is_registered;
  if (!gst_init_check(NULL, NULL, error)) return NULL;
  if (g_once_init_enter(&is_registered)) {
    GST_PLUGIN_STATIC_REGISTER(gpuflow);
    g_once_init_leave(&is_registered, TRUE);
  }
  GstElement *parsed = gst_parse_launch_full(description, NULL, GST_PARSE_FLAG_FATAL_ERRORS, error);
  if (!parsed || GST_IS_PIPELINE(parsed)) return parsed ? gst_object_ref_sink(parsed) : NULL;
  GstElement *pipeline = gst_object_ref_sink(gst_pipeline_new(NULL));
  gst_bin_add(GST_BIN(pipeline), parsed);
  return pipeline;
}

PyObject *core_parse(PyObject *module, PyObject *args) {
  const char *description;
  if (!PyArg_ParseTuple(args, "s", &description)) return NULL;
  g_autoptr(GError) error = NULL;
  g_autoptr(GstElement) pipeline = NULL;
  WITHOUT_GIL(pipeline = parse(description, &error));
  if (!pipeline) return raise_error(error);
  News *news = g_new0(News, 1);
  g_mutex_init(&news->lock);
  g_cond_init(&news->has_report);
  g_cond_init(&news->has_ended);
  g_weak_ref_init(&news->pipeline, pipeline);
  gst_bus_set_sync_handler(GST_ELEMENT_BUS(pipeline), take_message, news, free_news);
  PyObject *capsule = new_element(pipeline);
  if (capsule) PyCapsule_SetContext(capsule, news);
  return capsule;
}

static void add_element(const GValue *value, gpointer list) {
  GstElement *element = g_value_get_object(value);
  GstElementFactory *factory = gst_element_get_factory(element);
  const gboolean is_sink = GST_OBJECT_FLAG_IS_SET(element, GST_ELEMENT_FLAG_SINK);
  g_autoptr(PyObject) entry =
      Py_BuildValue("NsNN", new_text(GST_OBJECT_NAME(element)), factory ? GST_OBJECT_NAME(factory) : "",
                    PyBool_FromLong(is_sink), new_element(element));
  if (entry) PyList_Append(list, entry);
}

PyObject *core_elements(PyObject *module, PyObject *args) {
  GstBin *pipeline;
  if (!PyArg_ParseTuple(args, "O&", to_element, &pipeline)) return NULL;
  g_autoptr(PyObject) list = PyList_New(0);
  g_autoptr(GstIterator) elements = gst_bin_iterate_recurse(pipeline);
  if (list) gst_iterator_foreach(elements, add_element, list);
  return PyErr_Occurred() ? NULL : g_steal_pointer(&list);
}

PyObject *core_start(PyObject *module, PyObject *args) {
  GstElement *pipeline;
  if (!PyArg_ParseTuple(args, "O&", to_element, &pipeline)) return NULL;
  GstStateChangeReturn result;
  WITHOUT_GIL(result = gst_element_set_state(pipeline, GST_STATE_PLAYING));
  return PyBool_FromLong(result != GST_STATE_CHANGE_FAILURE);
}

PyObject *core_wait_for_start(PyObject *module, PyObject *args) {
  GstElement *pipeline;
  double seconds;
  if (!PyArg_ParseTuple(args, "O&d", to_element, &pipeline, &seconds)) return NULL;
  GstStateChangeReturn result;
  WITHOUT_GIL(result = gst_element_get_state(pipeline, NULL, NULL, (GstClockTime)(seconds * GST_SECOND)));
  return PyBool_FromLong(result != GST_STATE_CHANGE_ASYNC);
}

PyObject *core_stop(PyObject *module, PyObject *args) {
  GstElement *pipeline;
  if (!PyArg_ParseTuple(args, "O&", to_element, &pipeline)) return NULL;
  News *news = PyCapsule_GetContext(PyTuple_GetItem(args, 0));
  news->is_stopping = TRUE;
  WITHOUT_GIL(gst_element_set_state(pipeline, GST_STATE_NULL));
  return_tensors();
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&news->lock);
  set_over(news);
  Py_RETURN_NONE;
}

static void end_sources(GstElement *element);

static void end_child(const GValue *child, gpointer unused) { end_sources(g_value_get_object(child)); }

/* An event would overtake what an appsrc has queued. */
static void end_sources(GstElement *element) {
  if (GST_IS_APP_SRC(element)) {
    gst_app_src_end_of_stream(GST_APP_SRC(element));
  } else if (!GST_OBJECT_PARENT(element) || G_OBJECT_TYPE(element) == GST_TYPE_BIN) {
    g_autoptr(GstIterator) sources = gst_bin_iterate_sources(GST_BIN(element));
    gst_iterator_foreach(sources, end_child, NULL);
  } else {
    gst_element_send_event(element, gst_event_new_eos());
  }
}

PyObject *core_end(PyObject *module, PyObject *args) {
  GstElement *element;
  if (!PyArg_ParseTuple(args, "O&", to_element, &element)) return NULL;
  WITHOUT_GIL(end_sources(element));
  Py_RETURN_NONE;
}

static gboolean wait_for_end(News *news, gint64 deadline) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&news->lock);
  while (!news->is_over && g_get_monotonic_time() < deadline)
    g_cond_wait_until(&news->has_ended, &news->lock, deadline);
  return news->is_over;
}

PyObject *core_wait(PyObject *module, PyObject *args) {
  News *news;
  double seconds;
  if (!PyArg_ParseTuple(args, "O&d", to_news, &news, &seconds)) return NULL;
  gboolean is_over;
  if (seconds > 0)
    WITHOUT_GIL(is_over = wait_for_end(news, deadline_in(seconds)));
  else
    is_over = wait_for_end(news, 0);
  return_tensors();
  return PyBool_FromLong(is_over);
}

static char *take_report(News *news, gint64 deadline, gboolean *is_over) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&news->lock);
  while (!news->reports.length && !news->is_over && g_get_monotonic_time() < deadline)
    g_cond_wait_until(&news->has_report, &news->lock, deadline);
  if (news->has_lost_reports)
    g_queue_push_tail(&news->warnings,
                      g_strdup("Reports came faster than they were read, and the oldest were dropped"));
  news->has_lost_reports = FALSE;
  *is_over = news->is_over;
  return pop_report(news);
}

PyObject *core_take_report(PyObject *module, PyObject *args) {
  News *news;
  double seconds;
  if (!PyArg_ParseTuple(args, "O&d", to_news, &news, &seconds)) return NULL;
  g_autofree char *report = NULL;
  gboolean is_over;
  WITHOUT_GIL(report = take_report(news, deadline_in(seconds), &is_over));
  return_tensors();
  return report ? new_text(report) : PyBool_FromLong(is_over);
}

PyObject *core_take_warning(PyObject *module, PyObject *args) {
  News *news;
  if (!PyArg_ParseTuple(args, "O&", to_news, &news)) return NULL;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&news->lock);
  g_autofree char *warning = g_queue_pop_head(&news->warnings);
  return new_text(warning);
}

PyObject *core_failure(PyObject *module, PyObject *args) {
  News *news;
  if (!PyArg_ParseTuple(args, "O&", to_news, &news)) return NULL;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&news->lock);
  return new_text(news->failure);
}
