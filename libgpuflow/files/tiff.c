/* A TIFF file as a stack of pages, and their mean. */
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tiff-page.h"

/* libtiff reads through this, because it forgives some reads past the end: a cut stack would pass for a
 * shorter one. */
typedef struct {
  int descriptor;
  guint64 size, position;
  guint64 shift; /* added to each position, to reach the images that have no page of their own */
  gboolean is_cut;
  char cause[200]; /* libtiff's first complaint about the page */
} Source;

typedef struct {
  TIFF *tiff;
  Source source;
  GpuflowTiffPage first;
  guint64 images;  /* how many ImageJ says there are, or 0 */
  guint64 colours; /* 3 where ImageJ has saved red, green and blue as pages in turn, else 1 */
  guint64 added;
  double *sums;
  GpuflowPicture *picture;
} Stack;

static tmsize_t source_read(thandle_t handle, void *to, tmsize_t size) {
  Source *source = handle;
  tmsize_t done = 0;
  while (done < size) {
    ssize_t count = source->position >= source->size ? 0
                                                     : pread(source->descriptor, (char *)to + done,
                                                             size - done, source->position + source->shift);
    if (count < 0 && errno == EINTR) continue;
    if (count == 0) source->is_cut = TRUE;
    if (count <= 0) break;
    done += count;
    source->position += count;
  }
  return done;
}

static toff_t source_seek(thandle_t handle, toff_t offset, int whence) {
  Source *source = handle;
  return source->position = offset + (whence == SEEK_CUR   ? source->position
                                      : whence == SEEK_END ? source->size
                                                           : 0);
}

static toff_t source_size(thandle_t handle) { return ((Source *)handle)->size; }
static tmsize_t source_write(thandle_t handle, void *from, tmsize_t size) { return -1; }
static int source_close(thandle_t handle) { return 0; }

G_GNUC_PRINTF(4, 0)
static int on_error(TIFF *tiff, void *data, const char *module, const char *format, va_list arguments) {
  Source *source = data;
  if (!*source->cause) g_vsnprintf(source->cause, sizeof source->cause, format, arguments);
  return TRUE;
}

/* Cameras' private tags draw warnings. */
static int on_warning(TIFF *tiff, void *data, const char *module, const char *format, va_list arguments) {
  return TRUE;
}

static TIFF *open_source(Source *source) {
  struct stat status;
  TIFFOpenOptions *options = fstat(source->descriptor, &status) == 0 ? TIFFOpenOptionsAlloc() : NULL;
  if (!options) return NULL;
  source->size = status.st_size;
  TIFFOpenOptionsSetErrorHandlerExtR(options, on_error, source);
  TIFFOpenOptionsSetWarningHandlerExtR(options, on_warning, NULL);
  /* Room for any table or coded block that the file really holds, and for a codec's state. */
  TIFFOpenOptionsSetMaxSingleMemAlloc(options, MIN(8 * source->size + (256 << 20), G_MAXSSIZE));
  TIFF *tiff = TIFFClientOpenExt("TIFF", "rm", source, source_read, source_write, source_seek, source_close,
                                 source_size, NULL, NULL, options);
  TIFFOpenOptionsFree(options);
  return tiff;
}

/* ImageJ describes a stack in lines of KEY=NUMBER. Gives 0 if there is none. */
static guint64 imagej_number(TIFF *tiff, const char *key) {
  const char *text = NULL;
  if (!TIFFGetField(tiff, TIFFTAG_IMAGEDESCRIPTION, &text) || !g_str_has_prefix(text, "ImageJ=")) return 0;
  g_autofree char *start = g_strdup_printf("\n%s=", key);
  const char *line = strstr(text, start);
  return line ? g_ascii_strtoull(line + strlen(start), NULL, 10) : 0;
}

/* With truncate=True, tifffile writes one page for a whole array, which would pass for its first image. */
static gboolean is_truncated_array(TIFF *tiff) {
  const char *text = NULL;
  return TIFFGetField(tiff, TIFFTAG_IMAGEDESCRIPTION, &text) && strstr(text, "\"truncated\": true");
}

static gboolean start_stack(Stack *stack, const GpuflowTiffPage *page, GError **error) {
  if (is_truncated_array(stack->tiff))
    return gpuflow_picture_refuse(error, "its stack has no pages: save it without tifffile's truncate=True");
  stack->first = *page;
  stack->images = imagej_number(stack->tiff, "images");
  stack->colours = stack->images > 1 ? MAX(imagej_number(stack->tiff, "channels"), 1) : 1;
  if (stack->colours != 1 && (stack->colours != 3 || page->channels != 1))
    return gpuflow_picture_refuse(
        error, "it is a hyperstack of %" G_GUINT64_FORMAT " channels: save them as slices or frames",
        stack->colours);
  stack->picture = gpuflow_picture_new(page->width, page->height, page->channels * stack->colours, error);
  if (stack->picture)
    stack->sums =
        gpuflow_picture_allocate((guint64)gpuflow_picture_count(stack->picture) * sizeof(double), error);
  return stack->sums != NULL;
}

static gboolean add_image(Stack *stack, const GpuflowTiffPage *page, GError **error) {
  gsize colour = stack->added++ % stack->colours;
  return gpuflow_tiff_page_add(stack->tiff, page, stack->sums + colour * page->width * page->height, error);
}

/* Past 4 GiB, ImageJ writes one page, and the other images straight after its samples. */
static gboolean add_images_without_pages(Stack *stack, GError **error) {
  const GpuflowTiffPage *page = &stack->first;
  guint16 compression = COMPRESSION_NONE;
  TIFFGetField(stack->tiff, TIFFTAG_COMPRESSION, &compression);
  if (compression != COMPRESSION_NONE || page->is_tiled || page->is_planar) return TRUE;
  guint64 bytes = TIFFScanlineSize64(stack->tiff) * page->height;
  if (bytes == 0 || stack->images > stack->source.size / bytes) return TRUE;
  while (stack->added < stack->images) {
    stack->source.shift += bytes;
    if (!add_image(stack, page, error)) return FALSE;
  }
  return TRUE;
}

static gboolean add_page(Stack *stack, GError **error) {
  guint32 kind = 0;
  TIFFGetField(stack->tiff, TIFFTAG_SUBFILETYPE, &kind);
  if (kind & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) return TRUE;

  GpuflowTiffPage page;
  const GpuflowTiffPage *first = &stack->first;
  if (!gpuflow_tiff_page_describe(stack->tiff, &page, error)) return FALSE;
  if (stack->added == 0 && !start_stack(stack, &page, error)) return FALSE;
  guint number = TIFFCurrentDirectory(stack->tiff) + 1;
  if (page.width != first->width || page.height != first->height)
    return gpuflow_picture_refuse(error, "page %u is %ux%u, and those before it are %ux%u", number,
                                  page.width, page.height, first->width, first->height);
  if (page.channels != first->channels || page.bits != first->bits)
    return gpuflow_picture_refuse(error, "page %u is %u-bit %s, and those before it are %u-bit %s", number,
                                  page.bits, page.channels == 1 ? "grey" : "RGB", first->bits,
                                  first->channels == 1 ? "grey" : "RGB");
  if (!add_image(stack, &page, error)) return FALSE;
  return number > 1 || !TIFFLastDirectory(stack->tiff) || add_images_without_pages(stack, error);
}

/* Leaves `error` unset where the source has the cause. */
static gboolean add_pages(Stack *stack, GError **error) {
  for (;;) {
    *stack->source.cause = '\0';
    if (stack->source.is_cut || !add_page(stack, error)) return FALSE;
    if (TIFFLastDirectory(stack->tiff)) break;
    if (!TIFFReadDirectory(stack->tiff)) return FALSE;
  }
  if (stack->added == 0)
    return gpuflow_picture_refuse(error, "it has a thumbnail, and no page at full resolution");
  if (stack->added < stack->images || stack->added % stack->colours)
    return gpuflow_picture_refuse(error, "it is cut short: it should hold %" G_GUINT64_FORMAT " images",
                                  stack->images);
  return !stack->source.is_cut;
}

static void explain(const Source *source, GError **error) {
  g_autofree char *cause = g_utf8_make_valid(*source->cause ? source->cause : "its pages make no sense", -1);
  if (source->is_cut)
    gpuflow_picture_refuse(error, "it is cut short");
  else
    gpuflow_picture_refuse(error, "it is damaged (%s)", cause);
}

GpuflowPicture *gpuflow_picture_read_tiff(FILE *file, GError **error) {
  Stack stack = {.source.descriptor = fileno(file)};
  GError *failure = NULL;
  stack.tiff = open_source(&stack.source);
  if (stack.tiff && add_pages(&stack, &failure)) {
    guint64 frames = stack.added / stack.colours;
    for (gsize i = 0; i < gpuflow_picture_count(stack.picture); i++)
      stack.picture->samples[i] = stack.sums[i] / frames;
  } else {
    if (!failure) explain(&stack.source, &failure);
    g_propagate_error(error, failure);
    g_clear_pointer(&stack.picture, gpuflow_picture_free);
  }
  g_clear_pointer(&stack.tiff, TIFFClose);
  g_free(stack.sums);
  return stack.picture;
}
