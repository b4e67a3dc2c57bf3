# What the imaging scripts share, beside source.bash.
# shellcheck source=pipelines/source.bash
. "$(dirname "$0")/source.bash"

# Sets `width` and `height` from a SIZE such as 640x480.
# shellcheck disable=SC2034
parse_size() {
  [[ $1 =~ ^([1-9][0-9]{0,6})x([1-9][0-9]{0,6})$ ]] || fail "\"$1\" is not a size such as 640x480"
  width=${BASH_REMATCH[1]} height=${BASH_REMATCH[2]}
}

# Refuses what avdec_tiff gets wrong with no error, by the tags on the first page of FILE. Its byte ORDER is big or little.
check_tiff() {
  local numbers=(od -An -v --endian="$2") page count tag value
  page=$("${numbers[@]}" -tu4 -j4 -N4 -- "$1")
  count=$("${numbers[@]}" -tu2 -j$((page)) -N2 -- "$1" 2>/dev/null) || true
  [[ $page && $count ]] || fail "\"$1\" is cut short"
  while read -r tag _ _ _ value _; do
    case $tag=$value in
    262=0) fail "\"$1\" has an inverting lookup table, which avdec_tiff applies: save it without" ;;
    277=[2-9]) fail "\"$1\" is not plain grey" ;;
    322=*) fail "\"$1\" is in tiles, which avdec_tiff can't read: save it in strips" ;;
    esac
  done < <("${numbers[@]}" -tu2 -w12 -j$((page + 2)) -N$((count * 12)) -- "$1")
  if (($("${numbers[@]}" -tu4 -j$((page + 2 + count * 12)) -N4 -- "$1") + 0)); then
    echo "\"$1\" has several pages, and only the first is read" >&2
  fi
}

check_png() { (($(od -An -tu1 -j25 -N1 -- "$1") + 0 == 0)) || fail "\"$1\" is not plain grey"; }

# Sets `type` and `decoder` for a grey TIFF or PNG FILE, to a decoder that keeps 16 bits.
choose_decoder() {
  [[ -f $1 ]] || fail "There is no file \"$1\""
  case $(od -An -tx1 -N4 -- "$1") in
  ' 89 50 4e 47') type=image/png decoder=pngdec && check_png "$1" ;;
  ' 49 49 2a 00') type=image/tiff decoder=avdec_tiff && check_tiff "$1" little ;;
  ' 4d 4d 00 2a') type=image/tiff decoder=avdec_tiff && check_tiff "$1" big ;;
  *) fail "\"$1\" is neither PNG nor classic TIFF" ;;
  esac
}

# Sets the array `source` to the elements that give the one frame of a TIFF or PNG FILE. avdec_tiff needs the whole
# file in one buffer, which multifilesrc gives.
# shellcheck disable=SC2034
still_source() {
  local type decoder
  choose_decoder "$1"
  source=(multifilesrc "$(property location "${1//%/%%}")" num-buffers=1 "caps=$type,framerate=1/1" ! "$decoder")
}

# The same for numbered files, such as frame-%03d.png, that count from 0 or 1 and are RATE a second.
# shellcheck disable=SC2034
sequence_source() {
  local type decoder first start
  [[ $1 =~ ^[^%]*%[0-9]*d[^%]*$ ]] || fail "\"$1\" needs one number in it, as in frame-%03d.png"
  for start in 0 1; do
    # shellcheck disable=SC2059 # The pattern is a format.
    printf -v first -- "${1//\\/\\\\}" "$start"
    [[ ! -e $first ]] || break
  done
  choose_decoder "$first"
  source=(multifilesrc "$(property location "$1")" "index=$start" "caps=$type,framerate=$2/1" ! "$decoder")
}
