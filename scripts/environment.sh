# Sourced by the other scripts: enters the project's folder and defines the installers.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
unset PYTHONDONTWRITEBYTECODE # or each new kernel would compile all that it imports

find_python() {
  for candidate in "${PYTHON:-python3}" python3.14 python3.13 python3.12 python3.11 python; do
    if "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
      echo "$candidate"
      return
    fi
  done
  echo "Python 3.11 or newer is needed. Install it, or name it in PYTHON." >&2
  return 1
}

# prepare FOLDER ARGUMENTS...: installs into that environment, and sets `bin` to its programs.
prepare() {
  local folder=$PWD/$1 python
  shift
  bin=$folder/bin
  [[ $OSTYPE == msys* || $OSTYPE == cygwin* ]] && bin=$folder/Scripts
  if ! "$bin/uv" --version >/dev/null 2>&1; then
    python=$(find_python)
    "$python" -m venv "$folder"
    "$bin/python" -m pip install --quiet --disable-pip-version-check uv
  fi
  echo "Installing into $folder"
  # The extension and the start-up file are copies, so they are installed anew each time.
  UV_SYSTEM_CERTS=1 "$bin/uv" pip install --quiet --python "$bin/python" \
    --reinstall-package jupyter-kernel-agent "$@"
}

# Succeeds only where system packages can be installed without asking.
install_debian() {
  command -v apt-get >/dev/null && [[ $(id -u) == 0 ]] || return 1
  apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "$@" >/dev/null
}

install_test_programs() {
  local missing=()
  command -v chromium >/dev/null || missing+=(chromium)
  command -v initdb >/dev/null || compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null ||
    missing+=(postgresql)
  ((${#missing[@]} == 0)) || install_debian "${missing[@]}" ||
    echo "Not installed: ${missing[*]}. Playwright has its own Chromium; PostgreSQL tests are skipped."
}
