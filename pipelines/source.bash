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

# Sets the array `sink` to the elements that write raw video to the WebM file OUTPUT, unless that is the INPUT.
# shellcheck disable=SC2034
webm_sink() {
  if [[ $2 -ef $1 || $2 == file://* && ${2#file://} -ef $1 ]]; then
    echo "\"$1\" is the input too: rename that first" >&2
    exit 1
  fi
  sink=(
    videoconvert ! 'video/x-raw,format=I420,colorimetry=bt601,chroma-site=jpeg' !
    vp8enc deadline=1 cpu-used=8 target-bitrate=4000000 ! webmmux ! filesink "$(property location "$1")"
  )
}

# NAME=VALUE for gst-launch-1.0, with any character in VALUE.
property() {
  local value=${2//\\/\\\\}
  printf '%s="%s"' "$1" "${value//\"/\\\"}"
}
