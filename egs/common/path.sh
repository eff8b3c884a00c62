# shellcheck shell=bash
# Puts this checkout's sertk first on the PATH. Add what your site's jobs need, such as modules.
PATH=$(CDPATH='' cd "$(dirname "${BASH_SOURCE[0]}")/../../bin" && pwd):$PATH
export PATH
