# What tools/sanitize and tools/fuzz share.
tools/setup clang-19 libclang-rt-19-dev llvm-19
export G_SLICE=always-malloc UBSAN_OPTIONS=print_stacktrace=1

# configure FOLDER SANITIZERS [FLAG]: the check of functions' types is off, as GLib casts to GDestroyNotify and the like.
configure() {
  [[ -e $1/build.ninja ]] ||
    CC=clang-19 meson setup "$1" -Dcuda=disabled -Doptimization=1 -Ddebug=false -Db_lundef=false -Db_sanitize="$2" \
      -Dc_args="-w -gline-tables-only -fno-sanitize=function -fno-sanitize-recover=all ${3-}" >/dev/null
  ninja -C "$1" --quiet build.ninja >/dev/null
}
