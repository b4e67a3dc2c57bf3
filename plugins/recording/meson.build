recording_sources = files(
  'backlog.c',
  'clip.c',
  'clipsink.c',
  'container.c',
  'control.c',
  'gate.c',
  'headers.c',
  'inputs.c',
  'judge.c',
  'location.c',
  'marks.c',
  'output.c',
  'patience.c',
  'samples.c',
  'timeline.c',
  'worker.c',
)
recording_dependencies = []
