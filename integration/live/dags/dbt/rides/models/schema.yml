version: 2
models:
  - name: station_minutes
    columns:
      - name: station
        data_tests: [unique]
