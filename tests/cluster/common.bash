# What the tests of gpuflow-cluster share. They take it, and `ray`, from the PATH.
#
# Ray looks outward, and listens on every interface. So the script starts again in a network namespace that has only
# loopback. That has its own processes too, which all end with it.
# shellcheck disable=SC1091,SC2034,SC2154
set -u
if (($$ != 1)); then
  isolate=(unshare --map-root-user --net --pid --fork --kill-child --mount-proc)
  "${isolate[@]}" true || { echo "1..0 # SKIP this machine allows no namespaces" && exit; }
  exec "${isolate[@]}" "$0" "$@"
fi
export PATH=$PATH:/usr/sbin
if ! ip link set lo up || [[ $(ip -brief link show up | cut -d ' ' -f 1) != lo ]]; then
  echo "Bail out! Loopback is not the one interface here"
  exit 1
fi

# shellcheck source=tests/watch/common.bash
. "$(dirname "$0")/../watch/common.bash"
watch=gpuflow-cluster
export RAY_USAGE_STATS_ENABLED=0 RAY_TMPDIR=$scratch HOME=$scratch PYTHONDONTWRITEBYTECODE=1 CUDA_VISIBLE_DEVICES=
unset RAY_ADDRESS G_DEBUG

# serve: a camera for any number of clients. Its URI, which has a password, goes into `uri`.
serve() {
  "$build/tests/watch/camera" --password "$password" >port &
  camera=$!
  expect eventually test -s port
  uri=rtsp://admin:$password@127.0.0.1:$(<port)/scene
}
password=hunter2

# The settings of `scene`, as the start of a key file.
begin_key_file() { printf '%s\n' '[defaults]' "${scene[@]}" method=previous timeout=600 | grep -vx -- --set >"$1"; }

programs() { pgrep -x gpuflow-watch; }
no_program_is_left() { ! pgrep -x -r R,S,D gpuflow-watch; }
