#include <png.h>

#include "formats.h"

typedef struct {
  FILE *file;
  GError **error;
  png_structp png;
  png_infop info;
  guint8 *row;
  GpuflowPicture *picture;
} Reader;

/* The pixels of one pass over the picture. Only an interlaced file has several. */
typedef struct {
  guint32 left, top, step_x, step_y;
} Pass;

static void on_error(png_structp png, const char *message) {
  Reader *reader = png_get_error_ptr(png);
  if (feof(reader->file))
    gpuflow_picture_refuse(reader->error, "it is cut short");
  else
    gpuflow_picture_refuse(reader->error, "it is damaged (%s)", message);
  png_longjmp(png, 1);
}

static void on_warning(png_structp png, const char *message) {}

/* ImageJ saves 8-bit data with all 256 colours of its lookup table, and there the indices are the data. A
 * shorter palette comes from an optimiser, which numbers the values that occur in any order. Returns the
 * channels. */
static guint32 choose_palette(Reader *reader) {
  png_colorp palette = NULL;
  int count = 0;
  png_get_PLTE(reader->png, reader->info, &palette, &count);
  if (count == PNG_MAX_PALETTE_LENGTH) return 1;
  png_set_palette_to_rgb(reader->png);
  for (int i = 0; i < count; i++)
    if (palette[i].red != palette[i].green || palette[i].red != palette[i].blue) return 3;
  return 1;
}

static void read_pass(Reader *reader, Pass pass) {
  GpuflowPicture *picture = reader->picture;
  guint bytes = png_get_bit_depth(reader->png, reader->info) / 8;
  guint pixel_bytes = bytes * png_get_channels(reader->png, reader->info);
  if (pass.left >= picture->width) return;
  for (guint32 y = pass.top; y < picture->height; y += pass.step_y) {
    png_read_row(reader->png, reader->row, NULL);
    for (gsize channel = 0; channel < picture->channels; channel++) {
      const guint8 *from = reader->row + channel * bytes;
      float *to = picture->samples + (channel * picture->height + y) * picture->width;
      for (guint32 x = pass.left; x < picture->width; x += pass.step_x, from += pixel_bytes)
        to[x] = bytes == 2 ? from[0] << 8 | from[1] : from[0];
    }
  }
}

/* libpng jumps out of this on an error, so `reader` owns all that it allocates. */
static gboolean decode(Reader *reader) {
  png_structp png = reader->png;
  png_infop info = reader->info;
  png_init_io(png, reader->file);
  png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1); /* skips text, gamma and profiles */
  png_read_info(png, info);

  int type = png_get_color_type(png, info);
  guint32 channels = type == PNG_COLOR_TYPE_PALETTE ? choose_palette(reader)
                     : type & PNG_COLOR_MASK_COLOR  ? 3
                                                    : 1;
  reader->picture = gpuflow_picture_new(png_get_image_width(png, info), png_get_image_height(png, info),
                                        channels, reader->error);
  if (!reader->picture) return FALSE;
  png_set_packing(png);
  png_read_update_info(png, info);
  reader->row = gpuflow_picture_allocate(png_get_rowbytes(png, info), reader->error);
  if (!reader->row) return FALSE;

  if (png_get_interlace_type(png, info) == PNG_INTERLACE_NONE)
    read_pass(reader, (Pass){0, 0, 1, 1});
  else
    for (int i = 0; i < PNG_INTERLACE_ADAM7_PASSES; i++)
      read_pass(reader, (Pass){PNG_PASS_START_COL(i), PNG_PASS_START_ROW(i), PNG_PASS_COL_OFFSET(i),
                               PNG_PASS_ROW_OFFSET(i)});
  png_read_end(png, NULL);
  return TRUE;
}

static gboolean try_to_decode(Reader *reader) {
  if (setjmp(png_jmpbuf(reader->png))) return FALSE;
  return decode(reader);
}

GpuflowPicture *gpuflow_picture_read_png(FILE *file, GError **error) {
  Reader reader = {.file = file, .error = error};
  reader.png = png_create_read_struct(PNG_LIBPNG_VER_STRING, &reader, on_error, on_warning);
  reader.info = png_create_info_struct(reader.png);
  if (!reader.info)
    g_set_error(error, GPUFLOW_ERROR, GPUFLOW_ERROR_NO_MEMORY, "libpng can't start");
  else if (!try_to_decode(&reader))
    g_clear_pointer(&reader.picture, gpuflow_picture_free);
  png_destroy_read_struct(&reader.png, &reader.info, NULL);
  g_free(reader.row);
  return reader.picture;
}
