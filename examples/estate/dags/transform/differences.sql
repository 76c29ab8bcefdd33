-- Days of the mart whose total is not that of their orders, as when a join has multiplied rows.
SELECT day FROM mart_sales m
GROUP BY day
HAVING SUM(cents) IS NOT (SELECT SUM(cents) FROM raw_orders o WHERE o.day = m.day)
