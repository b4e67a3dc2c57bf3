/* An RTSP camera on 127.0.0.1 that shows the scene as H.264, from frame 0 for each client. It prints its port
 * once it listens. Its options make it misbehave, from the frame that they name. */
#include <gst/app/gstappsrc.h>
#include <gst/rtsp-server/rtsp-server.h>
#include <stdio.h>
#include <sys/prctl.h>

#include "scene.h"

static int port, stall_at = G_MAXINT, resize_at = G_MAXINT, break_at = G_MAXINT;
static char *password;
static gboolean has_audio, is_off, hangs_up;

typedef struct {
  int n_painted, n_coded;
} Client;

static void paint(GstAppSrc *source, guint length, gpointer data) {
  int number = ((Client *)data)->n_painted++, scale = number >= resize_at ? 2 : 1;
  if (number >= stall_at) return;
  g_autoptr(GstCaps) caps = gst_caps_new_simple(
      "video/x-raw", "format", G_TYPE_STRING, "I420", "width", G_TYPE_INT, SCENE_WIDTH * scale, "height",
      G_TYPE_INT, SCENE_HEIGHT * scale, "framerate", GST_TYPE_FRACTION, SCENE_RATE, 1, NULL);
  gsize size = SCENE_WIDTH * SCENE_HEIGHT * scale * scale * 3 / 2;
  guint8 *pixels = g_malloc(size);
  scene_paint(pixels, scale, number);
  GstBuffer *frame = gst_buffer_new_wrapped(pixels, size);
  GST_BUFFER_DURATION(frame) = GST_SECOND / SCENE_RATE;
  GST_BUFFER_PTS(frame) = number * GST_BUFFER_DURATION(frame);
  gst_app_src_set_caps(source, caps);
  gst_app_src_push_buffer(source, frame);
}

/* Noise takes the place of each unit's contents, so that the packets still arrive. */
static GstPadProbeReturn damage(GstPad *pad, GstPadProbeInfo *info, gpointer data) {
  int number = ((Client *)data)->n_coded++;
  if (number < break_at) return GST_PAD_PROBE_OK;
  GstBuffer *frame = info->data = gst_buffer_make_writable(info->data);
  g_autoptr(GRand) noise = g_rand_new_with_seed(number);
  GstMapInfo map;
  g_assert_true(gst_buffer_map(frame, &map, GST_MAP_WRITE));
  for (gsize at = 0, end; at < map.size; at = end) {
    end = at + 4 + GST_READ_UINT32_BE(map.data + at);
    for (at += 5; at < end; at++) map.data[at] = g_rand_int_range(noise, 1, 256);
  }
  gst_buffer_unmap(frame, &map);
  return GST_PAD_PROBE_OK;
}

static void on_media(GstRTSPMediaFactory *factory, GstRTSPMedia *media, gpointer unused) {
  g_autoptr(GstElement) bin = gst_rtsp_media_get_element(media),
                        source = gst_bin_get_by_name(GST_BIN(bin), "scene"),
                        encoder = gst_bin_get_by_name(GST_BIN(bin), "encoder");
  g_autoptr(GstPad) coded = gst_element_get_static_pad(encoder, "src");
  Client *client = g_new0(Client, 1);
  gst_app_src_set_callbacks(GST_APP_SRC(source), &(GstAppSrcCallbacks){.need_data = paint}, client, g_free);
  gst_pad_add_probe(coded, GST_PAD_PROBE_TYPE_BUFFER, damage, client, NULL);
}

static gboolean hang_up(gpointer client) {
  gst_rtsp_client_close(client);
  return G_SOURCE_REMOVE;
}

static void on_play(GstRTSPClient *client, GstRTSPContext *context, gpointer unused) {
  g_timeout_add_full(G_PRIORITY_DEFAULT, 1000 / SCENE_RATE, hang_up, g_object_ref(client), g_object_unref);
}

static void on_client(GstRTSPServer *server, GstRTSPClient *client, gpointer unused) {
  g_signal_connect(client, "play-request", G_CALLBACK(on_play), NULL);
}

static void require_password(GstRTSPServer *server, GstRTSPMediaFactory *factory) {
  g_autoptr(GstRTSPAuth) auth = gst_rtsp_auth_new();
  g_autoptr(GstRTSPToken) token =
      gst_rtsp_token_new(GST_RTSP_TOKEN_MEDIA_FACTORY_ROLE, G_TYPE_STRING, "user", NULL);
  g_autofree char *basic = gst_rtsp_auth_make_basic("admin", password);
  gst_rtsp_auth_add_basic(auth, basic, token);
  gst_rtsp_server_set_auth(server, auth);
  gst_rtsp_media_factory_add_role(factory, "user", GST_RTSP_PERM_MEDIA_FACTORY_ACCESS, G_TYPE_BOOLEAN, TRUE,
                                  GST_RTSP_PERM_MEDIA_FACTORY_CONSTRUCT, G_TYPE_BOOLEAN, TRUE, NULL);
}

static int bind_without_listening(void) {
  GSocket *socket = g_socket_new(G_SOCKET_FAMILY_IPV4, G_SOCKET_TYPE_STREAM, G_SOCKET_PROTOCOL_TCP, NULL);
  g_autoptr(GSocketAddress) wanted = g_inet_socket_address_new_from_string("127.0.0.1", 0);
  g_assert_true(g_socket_bind(socket, wanted, FALSE, NULL));
  g_autoptr(GSocketAddress) bound = g_socket_get_local_address(socket, NULL);
  return g_inet_socket_address_get_port(G_INET_SOCKET_ADDRESS(bound));
}

int main(int argc, char **argv) {
  const GOptionEntry options[] = {
      {"port", 0, 0, G_OPTION_ARG_INT, &port, "Listen here, not on any free port", "PORT"},
      {"password", 0, 0, G_OPTION_ARG_FILENAME, &password, "Let in only admin, with this", "TEXT"},
      {"off", 0, 0, G_OPTION_ARG_NONE, &is_off, "Hold a port, and refuse connections to it"},
      {"audio", 0, 0, G_OPTION_ARG_NONE, &has_audio, "Offer sound, as the first stream"},
      {"stall", 0, 0, G_OPTION_ARG_INT, &stall_at, "Stay connected, and send no more", "FRAME"},
      {"resize", 0, 0, G_OPTION_ARG_INT, &resize_at, "Double the width and the height", "FRAME"},
      {"break", 0, 0, G_OPTION_ARG_INT, &break_at, "Send noise for video", "FRAME"},
      {"hang-up", 0, 0, G_OPTION_ARG_NONE, &hangs_up, "Close each connection after a frame or two"},
      {0},
  };
  g_autoptr(GOptionContext) context = g_option_context_new(NULL);
  g_option_context_add_main_entries(context, options, NULL);
  g_assert_true(g_option_context_parse(context, &argc, &argv, NULL));
  prctl(PR_SET_PDEATHSIG, SIGKILL); /* a test that is killed leaves no camera behind */
  gst_init(NULL, NULL);

  g_autofree char *service = g_strdup_printf("%d", port),
                  *launch = g_strdup_printf(
                      "( appsrc name=scene format=time ! x264enc name=encoder tune=zerolatency "
                      "speed-preset=ultrafast threads=1 "
                      "key-int-max=20 pass=quant quantizer=18 ! video/x-h264,stream-format=avc ! "
                      "rtph264pay name=pay%d config-interval=-1 %s )",
                      has_audio, has_audio ? "audiotestsrc ! alawenc ! rtppcmapay name=pay0" : "");
  GstRTSPServer *server =
      g_object_new(GST_TYPE_RTSP_SERVER, "address", "127.0.0.1", "service", service, NULL);
  GstRTSPMediaFactory *factory = gst_rtsp_media_factory_new();
  gst_rtsp_media_factory_set_launch(factory, launch);
  g_signal_connect(factory, "media-configure", G_CALLBACK(on_media), NULL);
  if (hangs_up) g_signal_connect(server, "client-connected", G_CALLBACK(on_client), NULL);
  if (password) require_password(server, factory);
  gst_rtsp_mount_points_add_factory(gst_rtsp_server_get_mount_points(server), "/scene", factory);
  g_assert_true(is_off || gst_rtsp_server_attach(server, NULL));
  printf("%d\n", is_off ? bind_without_listening() : gst_rtsp_server_get_bound_port(server));
  (void)fflush(stdout);
  g_main_loop_run(g_main_loop_new(NULL, FALSE));
}
