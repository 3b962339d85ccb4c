# shellcheck shell=bash
# Runs the test suites. Needs env.sh and build.sh.

# run_tests [--cluster] [--sanitize] [PYTEST ARGS]
#
# Arguments for pytest select end-to-end tests, so the unit tests run only when there are none.
run_tests() {
  local preset=release suite=quick argument pytest_args=()
  for argument in "$@"; do
    case $argument in
      --cluster) suite=cluster ;;
      --sanitize) preset=sanitize ;;
      *) pytest_args+=("$argument") ;;
    esac
  done

  cd "$ROOT" || exit
  export PENSTOCK_BIN=$ROOT/build/bin/penstock
  if [[ $preset == sanitize ]]; then
    PENSTOCK_BIN=$ROOT/build/sanitize/bin/penstock
    # A status of their own, so that a sanitizer's report never passes for a failure that a test expects.
    export ASAN_OPTIONS=exitcode=99${ASAN_OPTIONS:+:$ASAN_OPTIONS}
    export UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1:exitcode=99${UBSAN_OPTIONS:+:$UBSAN_OPTIONS}
    export LSAN_OPTIONS="suppressions='$ROOT/tools/leaks.supp':print_suppressions=0"
  fi

  if [[ $suite == quick && ${#pytest_args[@]} == 0 ]]; then
    build "$preset"
    "build/$preset/penstock_unit_tests" --gtest_brief=1
    "build/$preset/penstock_fuzz" 0
  else
    build "$preset" penstock
  fi

  if [[ $suite == cluster ]]; then
    offer_spark
    offer_java
    pytest_args=(-m cluster "${pytest_args[@]}")
  else
    pytest_args=(-m 'not cluster' --numprocesses 2 "${pytest_args[@]}")
  fi
  offer_mysql
  offer_odbc
  offer_s3
  use_env test
  exec python -m pytest "${pytest_args[@]}"
}
