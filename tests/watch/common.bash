# What the tests of gpuflow-watch share. Each script takes the build folder, and prints TAP.
# shellcheck disable=SC2034
set -uo pipefail
root=$(realpath "$(dirname "$0")/../..") build=$(realpath "$1") only=("${@:2}")
watch=$build/tools/gpuflow-watch
export GPUFLOW_DEVICE=${GPUFLOW_DEVICE:-cpu} G_DEBUG=fatal-criticals
export GIO_USE_PROXY_RESOLVER=dummy # nothing may leave 127.0.0.1
unset GST_DEBUG http_proxy
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# The settings under which the scene (scene.h) has one event in each round, from frame 75 to frame 99 or 100.
numbers='<0,0,1,0,1,0.2,0,0.2>'
scene=(--set "ignore=$numbers" --set hold=0.4 --set pre-roll=1.2 --set post-roll=0.4)

run_case() {
  mkdir "$scratch/$1" && cd "$scratch/$1" || return
  trap 'exec 2>/dev/null; jobs -p | xargs -r kill -KILL' EXIT
  "$1"
}

# Runs the cases, or those named after the build folder. Each has a folder of its own, and they run together, since
# most of their time goes in waiting for a camera.
run_cases() {
  local name count=0
  local -A pids
  ((${#only[@]} == 0)) || set -- "${only[@]}"
  for name; do
    (run_case "$name") >"$scratch/$name.log" 2>&1 &
    pids[$name]=$!
  done
  for name; do
    if wait "${pids[$name]}"; then
      echo "ok $((++count)) $name$(sed -n '1s/^SKIP/ # SKIP/p' "$scratch/$name.log")"
    else
      echo "not ok $((++count)) $name"
      (cd "$scratch/$name" && grep -ahsv '"event":"update"' out err "../$name.log") | tail -n 60 | cut -c -300 |
        sed 's/^/# /'
    fi
  done
  echo "1..$count"
}

# Ends the case as failed. Failures are traced, since `set -e` does not hold in a condition.
expect() { "$@" || { echo "line ${BASH_LINENO[0]}: failed: $*" && exit 1; }; }
no() { ! "$@"; }
exits() {
  "${@:2}"
  local status=$?
  ((status == $1)) || { echo "the status is $status" && false; }
}

# A host with a GPU may lack plugins or programs. Elsewhere tools/check has installed them, so that is a failure,
# but for x265enc, which some builds of GStreamer leave out.
needs() {
  local name
  for name; do
    command -v "$name" >/dev/null || gst-inspect-1.0 --exists "$name" && continue
    echo "SKIP $name is not installed"
    [[ $GPUFLOW_DEVICE != cpu || $name == x265enc ]]
    exit
  done
}

# The limit only keeps a fault from hanging the tests.
eventually() {
  local limit=$((SECONDS + 90))
  until "$@"; do
    ((SECONDS < limit)) || return
    sleep 0.2
  done
}

# The program writes to the files `out` and `err`. `start` leaves it running, and `stop` gives its exit status.
run() { timeout -k 20 120 "$watch" "$@" >out 2>err; }
start() {
  : >out
  "$watch" "$@" >out 2>err &
  watcher=$!
}
is_gone() { ! kill -0 "$1" 2>/dev/null; }
stop() { kill "-$1" "$watcher" && eventually is_gone "$watcher" && wait "$watcher"; }

# lines CAMERA EVENT [PATTERN]; `has` wants one of them or more, and `count` an exact number.
lines() { grep -F "{\"element\":\"$1\"," out | grep -F "\"event\":\"$2\"" | grep -E "${3-}"; }
has() { [[ $(lines "$@") ]]; }
count() { (($(lines "${@:2}" | wc -l) == $1)); }
at_least() { (($(lines "${@:2}" | wc -l) >= $1)); }
field() { sed -E "s/.*\"$1\":\"?([^\",}]*).*/\1/"; }
# Meson brings Python.
is_json() { python3 -m json.tool --json-lines "$1" >/dev/null; }

# film FILE FRAMES [ELEMENTS...]: the scene, by default as H.264 with B-frames in MP4.
film() {
  local file=$1 frames=$2
  shift 2
  (($#)) || set -- x264enc threads=1 speed-preset=veryfast key-int-max=20 pass=quant quantizer=18 ! mp4mux
  "$build/tests/watch/frames" "$frames" |
    gst-launch-1.0 -q fdsrc ! rawvideoparse width=192 height=128 framerate=25/1 ! videoconvert ! "$@" ! \
      filesink location=film.part && mv -- film.part "$file"
}

# The numbers in a clip's frames, as software decodes them.
frame_numbers() {
  cp -- "$1" clip.copy &&
    timeout 60 gst-launch-1.0 -q filesrc location=clip.copy ! decodebin force-sw-decoders=true ! videoconvert ! \
      videoscale ! video/x-raw,format=I420,width=192,height=128 ! fdsink sync=false | "$build/tests/watch/frames"
}

coded_frames() {
  timeout 60 gst-launch-1.0 -v filesrc location=clip.copy ! parsebin ! fakesink silent=false | grep -c 'last-message = chain'
}

# holds CLIP FIRST LAST: it has those frames with none missing, and starts on the keyframe at or before FIRST (they are 20
# apart). Every frame in it decodes.
holds() {
  frame_numbers "$1" >numbers && awk -v first="$2" -v last="$3" -v coded="$(coded_frames)" '
    NR == 1 { from = $1 } NR > 1 && $1 != to + 1 { gaps++ } { to = $1 }
    END {
      print NR " of " coded " frames decode, from " from " to " to ", with " gaps + 0 " gaps"
      exit !(NR && NR == coded && !gaps && from <= first && from > first - 20 && to >= last)
    }' numbers
}

# The first event with its pre-roll and post-roll.
holds_event() { holds "$1" 45 108; }
