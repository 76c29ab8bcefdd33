DELETE FROM orders WHERE day = '{{ ds }}'
