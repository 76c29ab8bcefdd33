SELECT COUNT(*) >= {{ params.check.value }} FROM `{{ params.table }}`
