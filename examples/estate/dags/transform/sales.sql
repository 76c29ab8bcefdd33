DELETE FROM mart_sales;

INSERT INTO mart_sales
SELECT o.day, o.store, COALESCE(p.category, 'unknown'), SUM(o.cents)
FROM raw_orders o
LEFT JOIN raw_products p ON p.sku = o.sku AND p.day = o.day
GROUP BY 1, 2, 3;
