/* Many streams, disturbed at random, lose nothing and leave nothing behind.
 *
 *   [GPUFLOW_SOAK_SECONDS=1800] build/tests/endurance/soak [--seed=SEED]
 */

#include "stream.h"
#include "usage.h"

enum {
  N_STREAMS = 64,
  N_VARIANTS = 3,
  N_BUFFERS = 16,
  WARM_ROUNDS = 6,
  ROUNDS = 12,
  LONGEST_STALL_US = 10000
};

typedef enum { SOURCE_STALL, SINK_STALL, NEW_CAPS, SEEK, RESTART, REBUILD, N_DISTURBANCES } Disturbance;

static const char *const disturbance_names[] = {"source stalls", "sink stalls", "new caps",
                                                "seeks",         "restarts",    "rebuilds"};

typedef struct {
  const Pipeline *pipeline;
  Script **scripts;
  Stream *stream;
  guint variant;
  gboolean never_stops; /* so that what a pipeline hoards until it stops adds up */
} Player;

static Player players[N_STREAMS];
static guint64 n_disturbances[N_DISTURBANCES], n_dropped;

static guint pick(guint count) { return g_test_rand_int_range(0, (gint32)count); }

/* Returns the number of buffers that it gives. */
static guint play_another(Player *player) {
  player->variant = (player->variant + 1 + pick(N_VARIANTS - 1)) % N_VARIANTS;
  stream_play(player->stream, player->scripts[player->variant]);
  return player->scripts[player->variant]->outputs->len;
}

/* In the middle of a script, which then starts again: with the same caps, only the cut restarts the state. */
static void cut(Player *player, Disturbance how) {
  const guint n_before = pick(N_BUFFERS / 2);
  stream_stall(player->stream, AT_SINK, n_before, pick(LONGEST_STALL_US / 10));
  stream_wait(player->stream, play_another(player) - n_before - 1);
  n_dropped += how == SEEK ? stream_seek(player->stream) : stream_stop(player->stream);
  if (how == RESTART) stream_start(player->stream);
  if (how == REBUILD) {
    stream_free(player->stream);
    player->stream = stream_new(player->pipeline);
  }
  stream_play(player->stream, player->scripts[player->variant]);
}

static void disturb(Player *player) {
  const Disturbance how = pick(player->never_stops ? RESTART : N_DISTURBANCES);
  n_disturbances[how]++;
  if (how >= SEEK) {
    cut(player, how);
    return;
  }
  if (how == NEW_CAPS)
    play_another(player);
  else
    stream_stall(player->stream, how == SINK_STALL ? AT_SINK : AT_SOURCE, pick(N_BUFFERS / 2),
                 pick(LONGEST_STALL_US));
  play_another(player);
}

static void run_round(void) {
  for (guint i = 0; i < N_STREAMS; i++) disturb(&players[i]);
  for (guint i = 0; i < N_STREAMS; i++) stream_wait(players[i].stream, 0);
}

static void run_for(guint n_rounds, double seconds) {
  for (guint i = 0; i < n_rounds; i++) run_round();
  for (g_test_timer_start(); g_test_timer_elapsed() < seconds;) run_round();
}

typedef struct {
  Usage playing, freed;
} Figures;

/* Builds the pipelines, runs them, and frees them. */
static Figures run_streams(guint n_rounds, double seconds) {
  for (Player *player = players; player < players + N_STREAMS; player++)
    player->stream = stream_new(player->pipeline);
  run_for(n_rounds, seconds);
  for (Player *player = players; player < players + N_STREAMS; player++) {
    stream_seek(player->stream);
    stream_play(player->stream, player->scripts[player->variant = 0]);
    stream_wait(player->stream, 0);
    stream_seek(player->stream);
    stream_freeze(player->stream); /* which threads it has, and their scratch memory, depend on timing */
  }
  Figures figures = {.playing = usage_measure()};
  for (Player *player = players; player < players + N_STREAMS; player++) stream_free(player->stream);
  figures.freed = usage_measure();
  return figures;
}

static void compare(const char *when, Resource resource, const Usage *warm, const Usage *last) {
  const gint64 before = warm->of[resource], after = last->of[resource];
  if (resource == DEVICE_MEMORY && !on_gpu()) return;
  /* A memory checker has a malloc of its own, and keeps what is freed. */
  if (resource <= RESIDENT && g_getenv("GPUFLOW_EXACT_MEMORY")) return;
  const double growth = 100.0 * (double)(after - before) / (double)before;
  g_test_message("%s, %s: %" G_GINT64_FORMAT " to %" G_GINT64_FORMAT ", %+.2f%%", resource_names[resource],
                 when, before, after, growth);
  if (growth >= 1) g_test_fail_printf("%s, %s: grew by %.2f%%", resource_names[resource], when, growth);
}

static void test_soak(void) {
  const char *setting = g_getenv("GPUFLOW_SOAK_SECONDS");
  const double seconds = setting ? g_ascii_strtod(setting, NULL) : 0;
  Script *scripts[N_PIPELINES][N_VARIANTS];
  for (guint i = 0; i < N_PIPELINES; i++)
    for (guint j = 0; j < N_VARIANTS; j++) scripts[i][j] = script_new(&pipelines[i], j, N_BUFFERS);
  for (guint i = 0; i < N_STREAMS; i++)
    players[i] =
        (Player){&pipelines[i % N_PIPELINES], scripts[i % N_PIPELINES], .never_stops = i < N_PIPELINES};

  const Figures warm = run_streams(WARM_ROUNDS, seconds / 5);
  g_test_message("Warmed up");
  const Figures last = run_streams(ROUNDS, seconds * 4 / 5);

  g_test_message("%" G_GUINT64_FORMAT " buffers and %" G_GUINT64_FORMAT " reports right, %" G_GUINT64_FORMAT
                 " buffers dropped by seeks and stops",
                 count_right_buffers(), count_right_reports(), n_dropped);
  for (guint i = 0; i < N_DISTURBANCES; i++)
    g_test_message("%" G_GUINT64_FORMAT " %s", n_disturbances[i], disturbance_names[i]);
  for (Resource i = 0; i < N_RESOURCES; i++) compare("pipelines freed", i, &warm.freed, &last.freed);
  /* A GPU keeps a graph for each plan, slot and depth of batch, and a short run has not met them all. */
  if (!on_gpu() || seconds > 0) {
    compare("pipelines playing", HEAP, &warm.playing, &last.playing);
    compare("pipelines playing", DEVICE_MEMORY, &warm.playing, &last.playing);
  }
  for (guint i = 0; i < N_PIPELINES; i++)
    for (guint j = 0; j < N_VARIANTS; j++) script_free(scripts[i][j]);
}

int main(int argc, char **argv) {
  usage_init(argv);
  rig_init_in_folder(&argc, &argv);
  g_test_add_func("/soak/streams", test_soak);
  return g_test_run();
}
