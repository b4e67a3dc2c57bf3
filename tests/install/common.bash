# Gives the script that sources this a machine to spoil, on which it follows docs/install.md. Whatever it writes to /usr, /etc, /var
# and /srv is in memory and seen by it alone, and it has no network. The checkout is hidden, and /srv/gpuflow is a copy.
set -euo pipefail
if [[ ${1-} != --isolated ]]; then
  if ((EUID != 0)) || ! command -v dpkg >/dev/null || ! unshare -mn true; then
    echo "1..0 # SKIP needs root on Debian or Ubuntu, to mount over /usr"
    exit
  fi
  # Compiling with no optimisation takes a fraction of the time.
  exec unshare -mn env -i PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin HOME=/srv/home TMPDIR=/srv/tmp LC_ALL=C.UTF-8 \
    CFLAGS='-O0 -g0' DEB_BUILD_OPTIONS=noopt DEB_CFLAGS_APPEND=-g0 CCACHE_DISABLE=1 DEBIAN_FRONTEND=noninteractive "$0" --isolated
fi

cd "$(dirname "$0")/../.."
mount -t tmpfs -o mode=755 none /srv
mkdir /srv/{gpuflow,home,kept,tmp}
tar --exclude=./.git --exclude='./build*' --exclude='./*.deb' -c . | tar -C /srv/gpuflow --no-same-owner -x
for folder in usr etc var; do
  mkdir -p /srv/overlay/$folder/{upper,work}
  mount -t overlay -o lowerdir=/$folder,upperdir=/srv/overlay/$folder/upper,workdir=/srv/overlay/$folder/work none /$folder
done
[[ ! -d $PWD ]] || mount -t tmpfs none "$PWD"
cd /srv/gpuflow
cp -r docs examples tests /srv/kept
printf '#!/bin/sh\nexec "$@"\n' >/usr/local/bin/sudo
chmod +x /usr/local/bin/sudo
echo 'APT::Get::Assume-Yes "true"; APT::Install-Recommends "false";' >/etc/apt/apt.conf.d/unattended
has_toolkit=$(command -v nvcc /usr/local/cuda/bin/nvcc || true)
# shellcheck disable=SC2034
libraries=lib/$(cc -print-multiarch)

# Runs each function in a shell that its first failure ends, and prints TAP.
check() {
  local name count=0 status
  echo "1..$#"
  set +e
  for name; do
    (set -ex && "$name") >/srv/log 2>&1
    status=$? # in a condition, -e would be off
    if ((status == 77)); then
      echo "ok $((++count)) $name # SKIP needs the CUDA toolkit"
    elif ((status == 0)); then
      echo "ok $((++count)) $name"
    else
      echo "not ok $((++count)) $name" && sed 's/^/# /' /srv/log
    fi
  done
}

follow() { /srv/kept/tests/manual/page.py /srv/kept/docs/install.md "$1"; }

hide_cuda() {
  local folder
  for folder in /usr/local/cuda*/; do [[ ! -d $folder ]] || mount -t tmpfs none "$folder"; done
  ldconfig -p | awk '/lib(cuda|cufft|nvrtc)/ { print $NF }' | xargs rm -f /usr/bin/nvcc
}

# Leaves the source and its build where nothing looks for them.
put_away() { mv "$1" "$1.away"; }

main_job() {
  cd "$(mktemp -d)"
  follow 'Trying it'
  gst-launch-1.0 -q filesrc location=clips/ball.webm-00000.mkv ! decodebin ! fakesink
}

examples() {
  cd "$(mktemp -d)"
  cp -r /srv/kept/examples .
  follow 'Building against it'
  # shellcheck disable=SC2046
  cc -shared -fPIC -Iexamples/operation examples/operation/posterize.c -o libgstposterize.so $(pkg-config --cflags --libs gpuflow-gst)
  posterizes "$PWD"
}

# The example operation, which is in the plugins of FOLDER, gives multiples of ten.
posterizes() {
  printf '\0\x07\x14\xff' | GST_PLUGIN_PATH=$1:${GST_PLUGIN_PATH-} gst-launch-1.0 -q fdsrc ! \
    video/x-raw,format=GRAY8,width=4,height=1,framerate=1/1 ! gpuupload ! gpuposterize step=10 ! gpudownload ! fdsink |
    od -An -tu1 | xargs | grep -x '0 0 20 250'
}

man_pages() {
  local tool option
  for tool in gpuflow-info gpuflow-watch; do
    MANWIDTH=200 man "$tool" >/srv/page
    "$tool" --help | grep -oP '^ +\K--[\w-]+' >/srv/options
    while read -r option; do grep -e "$option" /srv/page; done </srv/options
  done
}

# A build with the GPU back end says what the machine lacks.
misses_cuda() {
  [[ $has_toolkit ]] || return 77
  gpuflow-info >/srv/info || true
  grep -F "NVIDIA's driver (libcuda.so.1) could not be loaded" /srv/info
  grep 'nvrtc  *not found' /srv/info
}
