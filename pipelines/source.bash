# What the scripts here share. Each argument of gst-launch-1.0 is one word, whatever spaces it holds.

# Sets the array `source` to the elements that give raw video from a FILE or a URI, or with neither from a generated
# scene of ten seconds: colour bars, one corner of which is noise, and balls that cross them from 2 to 5 s and from 7 s.
# shellcheck disable=SC2034
video_source() {
  if (($# == 0)); then
    local size=width=640,height=360,framerate=30/1 ball=(videotestsrc num-buffers=90 pattern=ball background-color=0)
    source=(
      videotestsrc num-buffers=300 ! "video/x-raw,format=I420,$size" ! scene.sink_0
      "${ball[@]}" timestamp-offset=2000000000 foreground-color=0xffe0d0a0 ! "video/x-raw,format=AYUV,$size" ! scene.sink_1
      "${ball[@]}" timestamp-offset=7000000000 foreground-color=0xffe0d0a0 ! "video/x-raw,format=AYUV,$size" ! scene.sink_2
      "${ball[@]}" timestamp-offset=7000000000 foreground-color=0xff60a0e0 ! "video/x-raw,format=AYUV,$size" !
      videoflip video-direction=180 ! scene.sink_3
      compositor name=scene background=black sink_0::alpha=0.45 ! videoconvert ! 'video/x-raw,format=I420'
    )
  elif [[ $1 == *://* ]]; then
    source=(uridecodebin "$(property uri "$1")" ! videoconvert)
  else
    source=(filesrc "$(property location "$1")" ! decodebin ! videoconvert)
  fi
}

# Sets the array `source` to the elements that give the samples of a FILE or a URI, such as a WAV file, as they are.
# shellcheck disable=SC2034
signal_source() {
  if [[ $1 == *://* ]]; then
    source=(uridecodebin "$(property uri "$1")" ! audioconvert)
  elif [[ $(head -c 12 -- "$1" | tr -cd '[:upper:]') == R*WAVE ]]; then
    source=(filesrc "$(property location "$1")" ! wavparse) # audioconvert takes no more than 64 channels
  else
    source=(filesrc "$(property location "$1")" ! decodebin ! audioconvert)
  fi
}

# NAME=VALUE for gst-launch-1.0, with any character in VALUE.
property() {
  local value=${2//\\/\\\\}
  printf '%s="%s"' "$1" "${value//\"/\\\"}"
}

fail() {
  echo "$*" >&2
  exit 1
}

# Fails if OUTPUT is one of the INPUTs.
keep_inputs() {
  local input
  for input in "${@:2}"; do
    [[ ! ${input#file://} -ef $1 ]] || fail "\"$1\" is an input too: choose another name"
  done
}

# Becomes gst-launch-1.0. That waits for ever if an error comes before its main loop runs, so it is ended once it has printed one,
# with the signal that the shell does not remark on.
launch() {
  local pid=$BASHPID line
  # fdsink goes back to the start of a file, over what earlier commands wrote there, unless the file is in append mode.
  [[ ! -f /dev/stdout ]] || dd oflag=append conv=notrunc count=0 status=none
  LANGUAGE=en exec gst-launch-1.0 -q "$@" 2> >(
    trap '' INT
    while IFS= read -r line; do
      printf '%s\n' "$line" >&2
      [[ $line != "ERROR: pipeline doesn't want to preroll." ]] || kill -PIPE "$pid" 2>/dev/null || true
    done
  )
}

# Runs the ELEMENTs into OUTPUT, which is replaced only if they succeed: filesink empties its file before the first error.
write_whole() {
  partial=$1.partial-$$
  trap 'rm -f -- "$partial"' EXIT
  (launch "${@:2}" ! filesink "$(property location "$partial")") || exit 1
  [[ -s $partial ]] || fail "Nothing could be decoded, so \"$1\" is not written"
  mv -T -- "$partial" "$1"
}

# The same for ELEMENTs that Ctrl-C may end. A new file is written in place, so it keeps what a live source gave before it failed.
write_stream() {
  [[ -f $1 ]] || launch -e "${@:2}" ! filesink "$(property location "$1")"
  write_whole "$1" -e "${@:2}"
}

# The same for ELEMENTs that give raw video, as WebM.
write_video() {
  write_stream "$@" ! videoconvert ! 'video/x-raw,format=I420,colorimetry=bt601,chroma-site=jpeg' ! \
    vp8enc deadline=1 cpu-used=8 target-bitrate=4000000 ! webmmux
}

# Becomes a pipeline that prints the events in `source`, and saves each to FOLDER with so many SECONDS on each side. The PROPERTYs are
# the detector's.
record_bursts() {
  mkdir -p -- "$1"
  launch -e "${source[@]}" ! tee name=signal \
    signal. ! gate.sink \
    signal. ! queue ! gpuupload ! gpuchangedetect method=energy "${@:3}" ! gpuevents ! tee name=events \
    events. ! gate.control \
    events. ! fdsink sync=false async=false \
    gpugate name=gate "pre-roll=$2" "post-roll=$2" ! gpuclipsink "$(property location "${1//%/%%}/burst-%03d.wav")"
}
