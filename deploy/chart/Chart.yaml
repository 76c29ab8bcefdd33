apiVersion: v2
name: tradewind
description: A workflow orchestrator that runs Apache Airflow DAG files.
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.27.0-0"
