# What the scripts here share. Each argument of gst-launch-1.0 is one word, whatever spaces it holds.

# Sets the array `source` to the elements that give raw video from a FILE or a URI, or with neither from a generated
# scene: a ball that crosses colour bars, one corner of which is noise.
# shellcheck disable=SC2034
video_source() {
  if (($# == 0)); then
    local size=width=640,height=360,framerate=30/1
    source=(
      videotestsrc num-buffers=300 ! "video/x-raw,format=I420,$size" ! scene.
      videotestsrc num-buffers=300 pattern=ball background-color=0 foreground-color=0xff302010 !
      "video/x-raw,format=AYUV,$size" ! scene.
      compositor name=scene ! videoconvert ! 'video/x-raw,format=I420'
    )
  elif [[ $1 == *://* ]]; then
    source=(uridecodebin "$(property uri "$1")" ! videoconvert)
  else
    source=(filesrc "$(property location "$1")" ! decodebin ! videoconvert)
  fi
}

# NAME=VALUE for gst-launch-1.0, with any character in VALUE.
property() {
  local value=${2//\\/\\\\}
  printf '%s="%s"' "$1" "${value//\"/\\\"}"
}
