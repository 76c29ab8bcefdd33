CREATE OR REPLACE TABLE `{{ var.value.project }}.bikes.day_minutes` AS
SELECT day, SUM(minutes) AS minutes FROM `{{ var.value.project }}.bikes.rides`
WHERE TIMESTAMP(day) >= TIMESTAMP("{{ data_interval_start }}")
GROUP BY day
