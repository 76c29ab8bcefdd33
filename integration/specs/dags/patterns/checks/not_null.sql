SELECT COUNTIF({{ params.check.column }} IS NULL) = 0 FROM `{{ params.table }}`
