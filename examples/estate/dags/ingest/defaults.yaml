tags: [ingest]
catchup: true
end_date: 2026-01-31
