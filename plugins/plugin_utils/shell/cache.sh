# shellcheck shell=sh disable=SC3067 # Every sh in use has test -O.
#
# Keeps executables on a host, each named by its SHA-256, in a folder that only their user can write.
# The controller joins these lines with spaces, so each statement ends in a semicolon. Single quotes
# are avoided: each layer of SSH and become would multiply them in the output of -vvv.
#
#   find DIGEST        answers with the cached copy if it is intact
#   store DIGEST PATH  caches PATH and answers with the copy

answer() { printf "virtgo-answer:%s\n" "$1"; exit 0; };
fail() { printf "%s\n" "$1" >&2; exit 1; };

digest() {
  if command -v sha256sum >/dev/null; then sha256sum;
  elif command -v shasum >/dev/null; then shasum -a 256;
  elif command -v openssl >/dev/null; then openssl dgst -sha256 -r;
  else fail "it has none of sha256sum, shasum and openssl to check the copy with.";
  fi;
};
intact() { [ -f "$1" ] && case $(digest <"$1") in "$wanted"*) true ;; *) false ;; esac; };

# Takes the folder as the cache if it is, or can be made, this user's own.
use() { cache=$1; mkdir -p "$cache" 2>/dev/null && [ ! -L "$cache" ] && [ -O "$cache" ] && chmod 700 "$cache" 2>/dev/null; };

umask 077;
wanted=$2;
# Some become methods keep the login user's HOME, which must not gain folders of root's.
{ [ -n "$XDG_CACHE_HOME" ] && use "$XDG_CACHE_HOME/virtgo.kubevirt"; } ||
  { [ -O "$HOME" ] && use "$HOME/.cache/virtgo.kubevirt"; } ||
  use "${TMPDIR:-/tmp}/virtgo.kubevirt-$(id -u)" ||
  fail "neither the home folder nor $cache can be written and kept private. Set XDG_CACHE_HOME in the environment of the task.";
cached=$cache/virtgo_kubevirt-$wanted;

[ -x "$cached" ] && intact "$cached" && answer "$cached";
[ "$1" = find ] && answer "";

find "$cache" -name "virtgo_kubevirt-*" -type f -mtime +30 -exec rm -f {} +;
# Racing tasks each rename a whole copy into place, so none sees half of one.
new=$(mktemp "$cached.XXXXXX") || exit;
discard() { rm -f "$new"; };
trap discard EXIT;
cat "$3" >"$new" && chmod 700 "$new" || exit;
intact "$new" || fail "the copy was damaged on the way.";
[ -x "$new" ] || fail "programs cannot be run from $cache. Set XDG_CACHE_HOME in the environment of the task.";
mv -f "$new" "$cached" && answer "$cached";
