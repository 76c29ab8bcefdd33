# Sourced from the repository's root by the scripts that need real providers. All that they build is kept in $envs.
envs="${TRADEWIND_TEST_ENVS:-$PWD/.integration}"
unset PYTHONDONTWRITEBYTECODE
uv="$envs/tools/bin/uv"
if [ ! -x "$uv" ]; then
  "${PYTHON:-python3}" -m venv "$envs/tools"
  "$envs/tools/bin/pip" install --quiet --disable-pip-version-check uv==0.14.0 flit-core==4.2.0
fi

# environment NAME ARGUMENTS...: make $envs/NAME hold what `uv pip install ARGUMENTS` names.
environment() {
  local folder="$envs/$1"
  shift
  [ -d "$folder" ] || "$uv" venv --quiet --python "$envs/tools/bin/python" "$folder"
  "$uv" pip install --quiet --python "$folder" "$@"
}

# The providers on Tradewind, without Airflow.
providers_environment() {
  environment providers --no-deps --requirement integration/requirements.txt --editable .
}

# sources PROVIDER...: put Airflow's example DAGs, and these providers' own tests, into $envs/sources.
sources() {
  "$envs/tools/bin/python" integration/survey/fetch.py "$envs/sources" "$@"
}
