# Source this in the example's folder, which then holds all that the example writes.
export TRADEWIND_HOME="$PWD"
export TRADEWIND__CORE__DAGS_FOLDER="$PWD/dags"
export AIRFLOW_CONN_WAREHOUSE="{\"conn_type\": \"sqlite\", \"host\": \"$PWD/warehouse.db\"}"
export AIRFLOW_CONN_FILES="{\"conn_type\": \"fs\", \"extra\": {\"path\": \"$PWD\"}}"
